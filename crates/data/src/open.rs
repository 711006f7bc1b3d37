//! From what the user typed to the files to read.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use crate::array::Array;
use crate::classes::{Found, unite};
use crate::dataset::Unknown;
use crate::error::some_of;
use crate::formats::{self, Reading};
use crate::names::{Part, Role, Words};
use crate::{
    Dataset, Error, OpenOptions, Pictures, Progress, Result, assemble, folder, is_picture, listing,
    named_set, named_sets, picture_folder,
};
use purr_pictures::files::{self, entries};
use purr_pictures::paths::{extension, file_name, folder_of};

/// Where the studio keeps a folder's labels. They replace any others that the folder has.
pub const STUDIO_TABLE: &str = "purr-labels.csv";

impl Dataset {
    /// Opens a named set, a file, a folder or a zip archive of one. A name wins over a path: write
    /// `./mnist` for a folder of that name.
    pub fn open(source: &str, options: &OpenOptions, progress: Progress) -> Result<Self> {
        open(source, options, Unknown::Refuse, progress)
    }

    /// Opens data to score a model on, aligned with the model's `classes` as by
    /// [`Self::align_classes`]. Classes that the model lacks are no error: they follow its own in
    /// [`Self::classes`], so a label of `classes.len()` or more is one of them.
    pub fn open_for_model(
        source: &str,
        options: &OpenOptions,
        classes: &[String],
        progress: Progress,
    ) -> Result<Self> {
        let mut dataset = open(source, options, Unknown::Append, progress)?;
        dataset.align(classes, Unknown::Append)?;
        Ok(dataset)
    }
}

fn open(
    source: &str,
    options: &OpenOptions,
    unknown: Unknown,
    progress: Progress,
) -> Result<Dataset> {
    let mut reading = Reading { options, progress, warnings: Vec::new() };
    let (path, set) = (Path::new(source), named_set(source));
    let splits = if let Some(set) = set {
        assemble::splits(source, set.read(&mut reading)?, &mut reading)?
    } else if options.labels.is_none() && has_rows(&path.join(STUDIO_TABLE)) {
        open_file(&path.join(STUDIO_TABLE), &mut reading)?
    } else if is_folder(path)? || formats::is_zipped_folder(path)? {
        open_folder(path, &mut reading)?
    } else if is_picture(path) || purr_pictures::has_picture_extension(path) {
        let pictures = Pictures::from_files(vec![path.to_owned()]);
        vec![Found { part: Part::Train, pictures, labels: None }]
    } else {
        open_file(path, &mut reading)?
    };
    let name = set.map_or_else(|| short_name(path), |set| set.name.clone());
    Ok(Dataset { name, ..unite(splits, unknown, reading.warnings)? })
}

fn has_rows(table: &Path) -> bool {
    File::open(table).is_ok_and(|table| BufReader::new(table).lines().nth(1).is_some())
}

fn is_folder(path: &Path) -> Result<bool> {
    files::is_folder(path).map_err(|cause| match cause.kind() {
        std::io::ErrorKind::NotFound => {
            let names: Vec<&String> = named_sets().iter().map(|set| &set.name).collect();
            let problem = format!("no such file or folder, nor a named set ({})", some_of(&names));
            Error::io(path)(std::io::Error::new(cause.kind(), problem))
        }
        _ => Error::io(path)(cause),
    })
}

fn open_file(path: &Path, reading: &mut Reading) -> Result<Vec<Found>> {
    let Some(sheet) = formats::read_sheet(path)? else { return open_arrays(path, reading) };
    let option = reading.options.labels.as_deref();
    if let Some(splits) =
        listing::of_table(path, sheet, &siblings(path, false), option, &mut reading.warnings)?
    {
        return Ok(splits);
    }
    open_arrays(path, reading).map_err(|mut error| {
        if let Error::Invalid { problem, .. } = &mut error {
            *problem += "\nIf it lists pictures by their ids, put them in its folder or below it";
        }
        error
    })
}

fn open_arrays(path: &Path, reading: &mut Reading) -> Result<Vec<Found>> {
    let mut arrays = formats::read_file(path, reading)?;
    arrays.extend(read_files(&siblings(path, arrays.len() == 1), reading)?);
    assemble::splits(&path.display().to_string(), arrays, reading)
}

fn open_folder(path: &Path, reading: &mut Reading) -> Result<Vec<Found>> {
    let pictures = folder::Tree::read(path)?;
    let files = data_files(path)?;
    let lists_files = |file: &PathBuf| matches!(formats::read_sheet(file), Ok(Some(sheet)) if sheet.listed_file().is_some());
    // A preview may lie beside arrays, and a list of file names beside pictures.
    if pictures.count() > files.len() || files.iter().all(lists_files) {
        let option = reading.options.labels.as_deref();
        return picture_folder::splits(path, pictures, option, &mut reading.warnings);
    }
    assemble::splits(&path.display().to_string(), read_files(&files, reading)?, reading)
}

fn read_files(paths: &[PathBuf], reading: &mut Reading) -> Result<Vec<Array>> {
    let mut arrays = Vec::new();
    for path in paths {
        arrays.extend(formats::read_file(path, reading)?);
    }
    Ok(arrays)
}

/// The data files in a folder, or in its only subfolder, as an unpacked archive leaves them.
fn data_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = entries(folder)?;
    if let [only] = &entries[..]
        && files::is_folder(only).unwrap_or(false)
        && !only.is_symlink()
    {
        return data_files(only);
    }
    let is_also_unpacked =
        |path: &Path| extension(path) == "gz" && files::is_file(&path.with_extension(""));
    Ok(entries
        .into_iter()
        .filter(|path| formats::is_data_file(path) && !is_also_unpacked(path))
        .collect())
}

/// The files that belong with `path`: a training file's test and validation files and, where each
/// file `holds_one_array`, the labels that go with pictures or the reverse.
fn siblings(path: &Path, holds_one_array: bool) -> Vec<PathBuf> {
    let own = Words::of_file(path);
    let belongs = |other: &PathBuf| {
        let words = Words::of_file(other);
        let is_other_part = own.part() == Some(Part::Train) && words.part() > own.part();
        let is_twin = is_other_part && words.without_part() == own.without_part();
        let is_partner = holds_one_array
            && (is_other_part || words.part() == own.part())
            && matches!(
                (own.role(), words.role()),
                (Some(Role::Pixels), Some(Role::Labels)) | (Some(Role::Labels), Some(Role::Pixels))
            )
            && words.without_part().without_role() == own.without_part().without_role();
        (is_twin || is_partner) && ending(other) == ending(path) && files::is_file(other)
    };
    if own.part() != Some(Part::Train) && !holds_one_array {
        return Vec::new();
    }
    // A folder that cannot be listed may still let its files be read.
    let neighbours = entries(folder_of(path)).unwrap_or_default();
    neighbours
        .iter()
        .map(|other| path.with_file_name(other.file_name().unwrap_or_default()))
        .filter(belongs)
        .collect()
}

/// The extension that siblings share. IDX files have none, though some look as if they had.
fn ending(path: &Path) -> String {
    Some(extension(path)).filter(|ending| !ending.starts_with("idx")).unwrap_or_default()
}

/// `train_signs.h5` is `signs`, and `flowers/train` is `flowers`.
fn short_name(path: &Path) -> String {
    let path = files::canonical(path).unwrap_or_else(|_| path.to_owned());
    let words = |path: &Path| match files::is_file(path) {
        true => Words::of_file(path),
        false => Words::of(&file_name(path)),
    };
    [words(&path), words(folder_of(&path))]
        .into_iter()
        .map(|words| words.without_part().joined())
        .find(|name| !name.is_empty())
        .map_or("data".into(), |name| name.chars().take(40).collect())
}
