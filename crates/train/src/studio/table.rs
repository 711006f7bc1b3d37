//! The labels on disk: a plain table in the folder, and beside it the classes that have no row yet.

use std::collections::{HashMap, HashSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use purr_pictures::write_atomically;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::album::{Album, Split};
use super::error::{Error, Result};
use super::labels::Labels;

const NOTE: &str = ".purr-studio.json";
/// The last column is there only if some picture is not for training.
const HEADER: [&str; 3] = ["image", "label", "split"];
/// Of the note and the table together.
const VERSION: u32 = 1;
/// A spreadsheet runs a cell that starts with one of these.
const FORMULA_SIGNS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

#[derive(Default, Serialize, Deserialize)]
struct Note {
    format_version: u32,
    classes: Vec<String>,
}

pub struct Table {
    path: PathBuf,
    /// What the file held when it was last read or written here.
    contents: Option<Vec<u8>>,
    /// The rows whose pictures are not in the folder now. They may come back.
    absent: Vec<Row>,
}

#[derive(Clone, Deserialize)]
struct Row {
    image: String,
    label: Option<String>,
    #[serde(default)]
    split: Split,
}

impl Table {
    /// With its labels, if there is a table already. The `album` then takes its splits.
    pub fn open(album: &mut Album) -> Result<(Self, Option<Labels>)> {
        let path = album.root.join(purr_data::STUDIO_TABLE);
        let mut table = Self { contents: read_if_there(&path)?, path, absent: Vec::new() };
        let Some(contents) = &table.contents else { return Ok((table, None)) };

        let classes = read_note(&album.root.join(NOTE))?.classes;
        let mut labels = Labels { classes, of_picture: vec![None; album.len()] };
        let places: HashMap<_, _> = (0..album.len()).map(|at| (album.name(at), at)).collect();
        for row in rows_in(contents).map_err(foreign(&table.path))? {
            let Some(&picture) = places.get(&row.image) else {
                table.absent.push(row);
                continue;
            };
            album.splits[picture] = row.split;
            labels.of_picture[picture] = row.label.map(|class| labels.admit(&class));
        }
        Ok((table, Some(labels)))
    }

    pub fn write(&mut self, album: &Album, labels: &Labels) -> Result<()> {
        if read_if_there(&self.path)? != self.contents {
            return Err(Error::ChangedMeanwhile(self.path.clone()));
        }
        let row = |picture: usize| {
            let label = labels.of_picture[picture].map(|at| labels.classes[at as usize].clone());
            let split = album.splits[picture];
            (label.is_some() || split != Split::Train).then(|| Row {
                image: album.name(picture),
                label,
                split,
            })
        };
        let mut rows: Vec<_> = (0..album.len()).filter_map(row).collect();
        let present: HashSet<_> = rows.iter().map(|row| row.image.clone()).collect();
        rows.extend(self.absent.iter().filter(|row| !present.contains(&row.image)).cloned());

        // The note goes first: a crash between the two then loses no label.
        let note = Note { format_version: VERSION, classes: labels.classes.clone() };
        write_atomically(&self.path.with_file_name(NOTE), json!(note).to_string().as_bytes())?;
        let contents = written(&rows).expect("a table can be written to memory");
        write_atomically(&self.path, &contents)?;
        self.contents = Some(contents);
        Ok(())
    }
}

fn written(rows: &[Row]) -> csv::Result<Vec<u8>> {
    let as_lists = could_be_misread(rows.iter().filter_map(|row| row.label.as_deref()).collect());
    let has_splits = rows.iter().any(|row| row.split != Split::Train);
    let mut contents = Vec::new();
    let mut table = csv::Writer::from_writer(&mut contents);
    table.write_record(&HEADER[..2 + usize::from(has_splits)])?;
    for Row { image, label, split } in rows {
        let image = if image.starts_with(FORMULA_SIGNS) { &format!("./{image}") } else { image };
        let label =
            label.clone().map(|name| if as_lists { json!([name]).to_string() } else { name });
        match has_splits {
            true => table.serialize((image, label, split))?,
            false => table.serialize((image, label))?,
        }
    }
    table.flush()?;
    drop(table);
    Ok(contents)
}

/// Whether some would pass for a formula, or for several labels. `["one name"]` never does.
fn could_be_misread(classes: HashSet<&str>) -> bool {
    let is_odd =
        |class: &&str| class.starts_with(FORMULA_SIGNS) || class.contains(['|', ';', ',', '[']);
    let words: HashSet<_> = classes.iter().flat_map(|class| class.split(' ')).collect();
    let are_numbers = words.iter().all(|word| word.parse::<u32>().is_ok());
    let may_be_lists = classes.len() > words.len() || (are_numbers && classes != words);
    may_be_lists || classes.iter().any(is_odd)
}

fn rows_in(contents: &[u8]) -> std::result::Result<Vec<Row>, String> {
    let mut table = csv::Reader::from_reader(contents);
    let header: Vec<_> = table.headers().into_iter().flatten().collect();
    if header != HEADER && header != HEADER[..2] {
        return Err("its header is not image,label".into());
    }
    let unlisted = |cell: String| serde_json::from_str(&cell).map_or(cell, |[name]: [_; 1]| name);
    let plain = |row: Row| Row {
        image: row.image.trim_start_matches("./").into(),
        label: row.label.map(unlisted),
        ..row
    };
    let rows: csv::Result<_> = table.deserialize().map(|row| row.map(plain)).collect();
    rows.map_err(|cause| cause.to_string())
}

fn read_note(path: &Path) -> Result<Note> {
    let Some(contents) = read_if_there(path)? else { return Ok(Note::default()) };
    match serde_json::from_slice(&contents) {
        Ok(note @ Note { format_version: ..=VERSION, .. }) => Ok(note),
        Ok(_) => Err(foreign(path)("it is from a newer purr".into())),
        Err(cause) => Err(foreign(path)(cause.to_string())),
    }
}

fn read_if_there(path: &Path) -> Result<Option<Vec<u8>>> {
    match std::fs::read(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        read => Ok(Some(read.map_err(purr_pictures::Error::io(path))?)),
    }
}

fn foreign(path: &Path) -> impl Fn(String) -> Error {
    move |problem| Error::ForeignFile { path: path.into(), problem }
}
