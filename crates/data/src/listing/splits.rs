//! From labelled tables to splits, with an account of all that is left out.

use std::collections::{BTreeMap, HashSet};

use super::labels::{Labelled, Meanings};
use super::shelf::{Shelf, part_of_folder};
use crate::classes::{Found, Labels, class_name};
use crate::error::counted;
use crate::formats::{check_stray_text, number};
use crate::names::Part;
use crate::{Error, Result};
use purr_pictures::paths::{file_name, folder_of};

struct Example<'a> {
    source: &'a Labelled,
    row: usize,
    picture: usize,
    part: Part,
    labels: Vec<&'a str>,
}

/// Whose pictures a table is meant to cover.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    WholeShelf,
    /// A table that was asked for by name says nothing of the other folders beside it.
    OwnFolders,
}

pub(super) fn splits(
    mut tables: Vec<Labelled>,
    shelf: &Shelf,
    reach: Reach,
    warnings: &mut Vec<String>,
) -> Result<Vec<Found>> {
    // Where `labels.csv` lists everything again, `val.csv` says more.
    tables.sort_by_key(|labelled| labelled.table.part.is_none());
    let meanings = Meanings::of(&tables, warnings);
    let examples = examples(&tables, &meanings, shelf, warnings)?;

    let are_tags = examples.iter().any(|example| example.labels.len() != 1);
    if let Some(Example { source, row, .. }) =
        examples.iter().find(|example| example.labels.is_empty())
        && examples.iter().all(|example| example.labels.len() <= 1)
    {
        warnings.push(format!(
            "{}: rows such as line {} have no label, so each class is a yes or no of its own; for one class a picture, remove those rows",
            source.table.path.display(),
            source.table.sheet.line(*row)
        ));
    }
    let mut by_part: BTreeMap<Part, Vec<&Example>> = BTreeMap::new();
    examples.iter().for_each(|example| by_part.entry(example.part).or_default().push(example));
    let mut splits: Vec<Found> = (by_part.into_iter())
        .map(|(part, examples)| Found {
            part,
            pictures: shelf.select(examples.iter().map(|example| example.picture)),
            labels: Some(labels_of(&examples, are_tags)),
        })
        .collect();
    add_unlisted(&mut splits, &tables, shelf, reach, warnings);
    Ok(splits)
}

fn examples<'a>(
    tables: &'a [Labelled],
    meanings: &'a Meanings<'a>,
    shelf: &Shelf,
    warnings: &mut Vec<String>,
) -> Result<Vec<Example<'a>>> {
    let mut examples: Vec<Example> = Vec::new();
    let mut example_of_picture = vec![None; shelf.pictures.len()];
    for source in tables {
        let (table, file) = (&source.table, source.table.path.display());
        let split_column =
            table.split.as_ref().filter(|split| !source.columns.contains(&split.column));
        let mut unplaced = Vec::new();
        let (mut unlabelled, mut repeated, mut text_lines) = (Vec::new(), Vec::new(), Vec::new());
        for &(row, picture) in &table.found {
            let Some(labels) = meanings.in_row(source, row).map_err(|flaw| flaw.in_file(&file))?
            else {
                unlabelled.push(table.id(row));
                continue;
            };
            let in_column = split_column.and_then(|split| split.parts[row]);
            if split_column.is_some() && in_column.is_none() {
                unplaced.push(table.id(row));
                continue;
            }
            if labels.iter().any(|label| number(label.as_bytes()).is_none()) {
                text_lines.push(table.sheet.line(row));
            }
            // A folder called "test tube" is no split, if that is the picture's class.
            let of_folder = || match folder_of(&shelf.pictures[picture]) {
                own if labels.contains(&file_name(own).as_str()) => {
                    part_of_folder(shelf.root, folder_of(own))
                }
                _ => shelf.parts[picture],
            };
            let part = in_column.or(table.part).or_else(of_folder).unwrap_or(Part::Train);
            let example = Example { source, row, picture, part, labels };
            match example_of_picture[picture].map(|earlier: usize| &examples[earlier]) {
                Some(earlier) if earlier.labels == example.labels => repeated.push(table.id(row)),
                Some(earlier) => return Err(contradiction(earlier, &example)),
                None => {
                    example_of_picture[picture] = Some(examples.len());
                    examples.push(example);
                }
            }
        }
        if source.flag_headings().is_none() {
            check_stray_text(&text_lines, table.found.len() - unlabelled.len())
                .map_err(|flaw| flaw.in_file(&file))?;
        }
        warnings.extend(table.warnings());
        warnings.extend(counted(&file, "rows with no label", unlabelled));
        warnings.extend(counted(&file, "rows whose split is not train, val or test", unplaced));
        warnings.extend(counted(&file, "rows that list a picture again", repeated));
    }
    if examples.is_empty() {
        let problem = "has no label in any row whose picture is there; fill the labels in";
        return Err(Error::invalid(tables[0].table.path.display(), problem));
    }
    Ok(examples)
}

fn contradiction(earlier: &Example, later: &Example) -> Error {
    let (first, second) = (&earlier.source.table, &later.source.table);
    let problem = format!(
        "line {} labels {} as {:?}, but line {} of {} as {:?}; keep one row for each picture, with all its labels in it",
        second.sheet.line(later.row),
        second.id(later.row),
        later.labels.join(", "),
        first.sheet.line(earlier.row),
        file_name(&first.path),
        earlier.labels.join(", ")
    );
    Error::invalid(second.path.display(), problem)
}

/// Classes that head columns keep the columns' order, whether or not a picture has them.
fn labels_of(examples: &[&Example], are_tags: bool) -> Labels {
    let names = examples.iter().flat_map(|example| example.labels.iter().copied());
    let sources = examples.chunk_by(|one, next| std::ptr::eq(one.source, next.source));
    let headings: Option<Vec<_>> = sources.map(|same| same[0].source.flag_headings()).collect();
    let labels = match headings {
        Some(headings) => {
            let mut seen = HashSet::new();
            let classes = headings.into_iter().flatten().map(class_name);
            Labels::among(classes.filter(|class| seen.insert(class.clone())).collect(), names)
        }
        None => Labels::from_names(names),
    };
    let counts = || examples.iter().map(|example| example.labels.len()).collect();
    Labels { tag_counts: are_tags.then(counts), ..labels }
}

/// Names the pictures that no row does. A split with no rows at all is one without labels.
fn add_unlisted(
    splits: &mut Vec<Found>,
    tables: &[Labelled],
    shelf: &Shelf,
    reach: Reach,
    warnings: &mut Vec<String>,
) {
    let mut is_listed = vec![false; shelf.pictures.len()];
    let listed = tables.iter().flat_map(|labelled| &labelled.table.found);
    listed.for_each(|&(_, picture)| is_listed[picture] = true);
    let (listed, mut unlisted): (Vec<usize>, Vec<usize>) =
        (0..is_listed.len()).partition(|&picture| is_listed[picture]);
    if reach == Reach::OwnFolders && !unlisted.is_empty() {
        let folder = |picture: &usize| shelf.pictures[*picture].parent();
        let own: HashSet<_> = listed.iter().map(folder).collect();
        unlisted.retain(|picture| own.contains(&folder(picture)));
    }
    for part in [Part::Validation, Part::Test] {
        let is_in_part = |picture: &usize| shelf.parts[*picture] == Some(part);
        if splits.iter().all(|split| split.part != part) && !listed.iter().any(is_in_part) {
            let own: Vec<usize> = unlisted.extract_if(.., |picture| is_in_part(picture)).collect();
            splits.extend((!own.is_empty()).then(|| Found {
                part,
                pictures: shelf.select(own),
                labels: None,
            }));
        }
    }
    let names = unlisted.iter().map(|&picture| shelf.name(picture));
    warnings.extend(counted(shelf.root.display(), "pictures with no row of labels", names));
}
