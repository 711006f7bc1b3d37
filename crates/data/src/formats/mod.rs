//! The container formats. Each reader turns a file into named arrays and decides nothing else.

mod cifar;
mod hdf5;
mod idx;
mod json_lines;
mod npy;
mod pickle;
mod recognise;
mod sheet;
mod stream;
mod table;

use std::io::{BufRead, BufReader, Cursor, Read};
use std::path::Path;

use crate::array::Array;
use crate::error::{Parsed, guarded, refuse};
use crate::{Error, OpenOptions, Progress, Result, limits};
use purr_pictures::files;
use purr_pictures::paths::{extension, file_name, is_junk};
use recognise::{Format, by_signature, recognise};
pub(crate) use recognise::{is_data_file, is_zipped_folder};
pub(crate) use sheet::{FIRST_ROWS, Sheet, is_file_name};
use stream::{BUFFER, Inflating, Reporting, head_of};
pub(crate) use table::{check_stray_text, label_in, number};

/// What the readers of one data set share.
pub(crate) struct Reading<'a> {
    pub options: &'a OpenOptions,
    pub progress: Progress<'a>,
    pub warnings: Vec<String>,
}

pub(crate) fn read_file(path: &Path, reading: &mut Reading) -> Result<Vec<Array>> {
    let file = files::open(path).map_err(Error::io(path))?;
    let on_disk = file.is_on_disk.then_some(path);
    read(&path.display().to_string(), on_disk, file.stream, file.length, reading)
}

/// A file as a table of text, unless it is something else, or a table that lists no pictures.
pub(crate) fn read_sheet(path: &Path) -> Result<Option<Sheet>> {
    // A pipe could not be read again as pixels.
    if !files::is_file(path) {
        return Ok(None);
    }
    let (name, mut file) =
        (path.display().to_string(), files::open(path).map_err(Error::io(path))?);
    let input = Input { name: &name, path: file.is_on_disk.then_some(path), wrappings: 0 };
    guarded(|| input.read_sheet(&mut file.stream)).map_err(|flaw| flaw.in_file(&name))
}

/// Reads a file that is built into the program.
pub(crate) fn read_embedded(name: &str, bytes: &[u8], reading: &mut Reading) -> Result<Vec<Array>> {
    read(name, None, bytes, bytes.len() as u64, reading)
}

fn read(
    name: &str,
    path: Option<&Path>,
    stream: impl Read,
    length: u64,
    reading: &mut Reading,
) -> Result<Vec<Array>> {
    let what = format!("Reading {}", file_name(Path::new(name)));
    let progress = reading.progress;
    let mut stream = Reporting::new(stream, |done| progress(&what, done, length));
    let input = Input { name, path, wrappings: 0 };
    let arrays = guarded(|| input.read(&mut stream, reading)).map_err(|flaw| flaw.in_file(name))?;
    progress(&what, length, length);
    Ok(arrays)
}

/// A file, or a member of an archive.
struct Input<'a> {
    name: &'a str,
    /// Where it is on disk, for the formats that are not read from start to end.
    path: Option<&'a Path>,
    wrappings: usize,
}

impl Input<'_> {
    fn read(&self, stream: &mut dyn Read, reading: &mut Reading) -> Parsed<Vec<Array>> {
        if self.wrappings > limits::WRAPPINGS {
            refuse!("is packed more than the limit of {} times over; unpack it", limits::WRAPPINGS);
        }
        let head = head_of(stream)?;
        let format = self.format(&head)?;
        let transposed = recognise::transposed(format, self.name, &head);
        let mut stream = BufReader::with_capacity(BUFFER, Cursor::new(head).chain(stream));
        let stream: &mut dyn BufRead = &mut stream;

        let mut arrays = match (format, self.path) {
            (Format::Hdf5, Some(path)) => hdf5::read(path)?,
            (Format::Zip, Some(path)) => npy::read_archive(path)?,
            (Format::Hdf5 | Format::Zip, None) => {
                refuse!("is an HDF5, npz or zip file inside an archive; unpack it")
            }
            (Format::Gzip, _) => {
                self.inner(self.name).read(&mut Inflating::new(stream), reading)?
            }
            (Format::Tar, _) => self.read_members(stream, reading)?,
            (Format::Npy, _) => npy::read(stream)?,
            (Format::Pickle, _) => pickle::read(stream)?,
            (Format::Idx, path) => idx::read(stream, path)?,
            (Format::Cifar10, _) => cifar::read_ten(stream)?,
            (Format::Cifar100, _) => {
                cifar::read_hundred(stream, reading.options.labels.as_deref())?
            }
            (Format::CifarNames, _) => cifar::read_names(self.name, stream)?,
            (Format::Table, _) => table::read(self.name, stream, reading)?,
        };
        for array in arrays.iter_mut().filter(|array| array.file.is_empty()) {
            array.file = self.name.into();
            array.transposed = transposed;
        }
        Ok(arrays)
    }

    fn format(&self, head: &[u8]) -> Parsed<Format> {
        match self.path {
            Some(path)
                if by_signature(self.name, head).is_none() && hdf5::follows_a_user_block(path) =>
            {
                Ok(Format::Hdf5)
            }
            _ => recognise(self.name, head),
        }
    }

    fn read_sheet(&self, stream: &mut dyn Read) -> Parsed<Option<Sheet>> {
        let head = head_of(stream)?;
        let format = self.format(&head)?;
        let mut stream = BufReader::new(Cursor::new(head).chain(stream));
        match format {
            Format::Gzip if self.wrappings == 0 => {
                self.inner(self.name).read_sheet(&mut Inflating::new(stream))
            }
            Format::Table if extension(self.name.trim_end_matches(".gz")) == "jsonl" => {
                json_lines::read(&mut stream).map(Some)
            }
            Format::Table => table::read_list(self.name, &mut stream),
            Format::Zip if extension(self.name) == "xlsx" => {
                refuse!("is an Excel workbook; save it as CSV")
            }
            _ => Ok(None),
        }
    }

    fn inner<'a>(&self, name: &'a str) -> Input<'a> {
        Input { name, path: None, wrappings: self.wrappings + 1 }
    }

    /// Reads the data files in a tar archive, as if they lay in a folder.
    fn read_members(&self, stream: &mut dyn BufRead, reading: &mut Reading) -> Parsed<Vec<Array>> {
        let mut arrays = Vec::new();
        for member in tar::Archive::new(&mut *stream).entries()? {
            let mut member = member?;
            let name = file_name(&member.path()?);
            let head = head_of(&mut member)?;
            if !is_junk(&name) && recognise::is_data(&name, &head) {
                let name = format!("{}/{name}", self.name);
                arrays
                    .extend(self.inner(&name).read(&mut Cursor::new(head).chain(member), reading)?);
                limits::check_container(0, arrays.len())?;
            }
        }
        // Only at its very end does gzip notice damage.
        std::io::copy(stream, &mut std::io::sink())?;
        if arrays.is_empty() {
            refuse!(
                "is an archive with no arrays in it; if it holds pictures, unpack it and give the folder"
            );
        }
        Ok(arrays)
    }
}
