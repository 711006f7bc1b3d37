//! Picture files that a table lists, and the labels that it gives them.
//!
//! ```text
//! Sheet ── header, lookup ──> Table ── columns ──> Labelled ── labels, splits ──> Found
//! ```

mod columns;
mod header;
mod labels;
mod lists;
mod lookup;
mod reader;
mod search;
mod shelf;
mod split_column;
mod splits;
mod table;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::classes::Found;
use crate::formats::{Sheet, read_sheet};
use crate::names::Part;
use crate::{Pictures, Result};
use labels::Labelled;
use reader::Reader;
use shelf::Shelf;
use splits::Reach;
use table::Table;

/// The pictures that a table lists, in its order: what a competition wants answers for.
#[derive(Clone, Debug)]
pub struct PictureList {
    /// The heading of the column that names the pictures, if the table has a header.
    pub id_heading: Option<String>,
    /// The table's other headings, which in a sample submission are those of the answers.
    pub other_headings: Vec<String>,
    /// Each picture's cell, exactly as written.
    pub ids: Vec<String>,
    /// One for each id. A row whose file is missing is left out, and named in the warnings.
    pub pictures: Pictures,
    pub warnings: Vec<String>,
}

impl PictureList {
    /// `None` if `path` is not a table that lists pictures. Its labels, if any, are not read.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        let Some(sheet) = read_sheet(path)? else { return Ok(None) };
        let Some((root, pictures)) = surroundings(path, &sheet)? else { return Ok(None) };
        let shelf = Shelf { usual_part: Part::Test, ..Shelf::new(&root, &pictures) };
        let Some(table) = Reader::new(&shelf).asked_for(path, sheet)? else {
            return Ok(None);
        };
        let (sheet, header) = (&table.sheet, &table.header);
        let mut other_headings =
            if header.is_written { header.headings.clone() } else { Vec::new() };
        Ok(Some(Self {
            id_heading: (header.key < other_headings.len())
                .then(|| other_headings.remove(header.key)),
            other_headings,
            ids: table
                .found
                .iter()
                .map(|&(row, _)| sheet.as_written(row, header.key).into())
                .collect(),
            pictures: shelf.select(table.found.iter().map(|&(_, picture)| picture)),
            warnings: table.warnings(),
        }))
    }
}

/// The splits of the table at `path` and of its `siblings`, if its `sheet` lists pictures.
pub(crate) fn of_table(
    path: &Path,
    sheet: Sheet,
    siblings: &[PathBuf],
    option: Option<&str>,
    warnings: &mut Vec<String>,
) -> Result<Option<Vec<Found>>> {
    let Some((root, pictures)) = surroundings(path, &sheet)? else { return Ok(None) };
    let shelf = Shelf::new(&root, &pictures);
    let mut reader = Reader::new(&shelf);
    let Some(table) = reader.asked_for(path, sheet)? else {
        return Ok(None);
    };
    let unlabelled = Found {
        part: table.part.unwrap_or(Part::Train),
        pictures: shelf.select(table.found.iter().map(|&(_, picture)| picture)),
        labels: None,
    };
    let own_warnings = table.warnings();
    let mut tables = vec![table];
    tables.extend(reader.tables(siblings, warnings)?);
    let labelled = labelled_splits(tables, &shelf, Reach::OwnFolders, option, warnings)?;
    Ok(labelled.or_else(|| {
        warnings.extend(own_warnings);
        Some(vec![unlabelled])
    }))
}

/// The splits that the tables in `root` make of its sorted `pictures`, if any gives them labels.
pub(crate) fn in_folder(
    root: &Path,
    pictures: &Arc<Vec<PathBuf>>,
    option: Option<&str>,
    warnings: &mut Vec<String>,
) -> Result<Option<Vec<Found>>> {
    let paths = search::tables_under(root)?;
    if paths.is_empty() {
        return Ok(None);
    }
    let shelf = Shelf::new(root, pictures);
    let tables = Reader::new(&shelf).tables(&paths, warnings)?;
    let first = tables.first().map(|table| table.path.clone());
    let splits = labelled_splits(tables, &shelf, Reach::WholeShelf, option, warnings)?;
    if let (Some(table), None) = (first, &splits) {
        warnings.push(format!("{} lists the pictures, but gives them no labels", table.display()));
    }
    Ok(splits)
}

/// The pictures around a table. One with no file names may be no list at all, so a folder beside
/// it that cannot be read is no error.
fn surroundings(table: &Path, sheet: &Sheet) -> Result<Option<(PathBuf, Arc<Vec<PathBuf>>)>> {
    match search::pictures_for(table, sheet) {
        Err(_) if sheet.listed_file().is_none() => Ok(None),
        outcome => outcome.map(Some),
    }
}

fn labelled_splits(
    tables: Vec<Table>,
    shelf: &Shelf,
    reach: Reach,
    option: Option<&str>,
    warnings: &mut Vec<String>,
) -> Result<Option<Vec<Found>>> {
    if tables.is_empty() {
        return Ok(None);
    }
    let columns = columns::label_columns(&tables, option, warnings)?;
    let labelled: Vec<Labelled> = (tables.into_iter().zip(columns))
        .filter(|(_, columns)| !columns.is_empty())
        .map(|(table, columns)| Labelled { table, columns })
        .collect();
    (!labelled.is_empty()).then(|| splits::splits(labelled, shelf, reach, warnings)).transpose()
}
