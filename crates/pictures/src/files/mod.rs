//! Files and folders, whether on disk or in a zip archive.
//!
//! A path may lead through an archive as through a folder: `photos.zip/cat/1.jpg`. Code that asks
//! here rather than `std::fs` reads both alike. An archive that is met inside a folder is a file.

mod archive;
mod member;

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Cursor, ErrorKind, Read, Seek};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use walkdir::WalkDir;

use crate::flaw::Flaw;
use crate::paths::{file_name, is_junk};
use crate::{Error, Result, check_memory};
use archive::Archive;
pub use archive::is_archive;
pub use member::{INFLATION, most_inflated};

/// A file that is being read from start to end.
pub struct Opened<'a> {
    pub stream: Box<dyn Read + 'a>,
    pub length: u64,
    /// Only then can other libraries open it by its path.
    pub is_on_disk: bool,
}

impl Opened<'_> {
    /// The whole file, given the `start` that has been read already.
    pub(crate) fn finish(mut self, mut start: Vec<u8>) -> io::Result<Vec<u8>> {
        check_memory(self.length, "reading it").map_err(Flaw::from)?;
        start.reserve_exact((self.length as usize).saturating_sub(start.len()));
        self.stream.read_to_end(&mut start)?;
        Ok(start)
    }
}

pub fn open(path: &Path) -> io::Result<Opened<'static>> {
    match File::open(path) {
        Ok(file) => {
            Ok(Opened { length: file.metadata()?.len(), stream: Box::new(file), is_on_disk: true })
        }
        Err(cause) => {
            let place = Place::of(path)?.ok_or(cause)?;
            let member = place.archive.file(&place.name).ok_or_else(not_in_archive)?;
            let stream = Box::new(member.open(place.path)?);
            Ok(Opened { stream, length: member.length, is_on_disk: false })
        }
    }
}

pub(crate) trait Seekable: BufRead + Seek {}

impl<T: BufRead + Seek> Seekable for T {}

/// A compressed file cannot be sought in, so an archive's member is read whole.
pub(crate) fn open_seekable(path: &Path) -> io::Result<Box<dyn Seekable>> {
    Ok(match File::open(path) {
        Ok(file) => Box::new(BufReader::new(file)),
        Err(_) => Box::new(Cursor::new(open(path)?.finish(Vec::new())?)),
    })
}

/// Whether `path` is a folder, or why it is not there.
pub fn is_folder(path: &Path) -> io::Result<bool> {
    fs::metadata(path).map(|found| found.is_dir()).or_else(|cause| {
        let place = Place::of(path)?.ok_or(cause)?;
        match place.archive.file(&place.name) {
            Some(_) => Ok(false),
            None => place.below().map(|_| true),
        }
    })
}

/// Whether `path` is a file that can be read more than once, as a pipe cannot.
pub fn is_file(path: &Path) -> bool {
    fs::metadata(path)
        .map_or_else(|_| matches!(is_folder(path), Ok(false)), |found| found.is_file())
}

/// The absolute path, without links and `..`.
pub fn canonical(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize().or_else(|cause| {
        let place = Place::of(path)?.ok_or(cause)?;
        let archive = place.path.canonicalize()?;
        Ok(archive.components().chain(Path::new(&place.name).components()).collect())
    })
}

/// What a folder itself holds, sorted and without junk.
pub fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let list = || -> io::Result<Vec<PathBuf>> {
        let Some(place) = Place::of(folder)? else {
            return fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect();
        };
        let mut names: Vec<&str> =
            place.below()?.filter_map(|name| name.split('/').next()).collect();
        names.dedup();
        Ok(names.into_iter().map(|name| folder.join(name)).collect())
    };
    let mut paths = list().map_err(Error::io(folder))?;
    paths.retain(|path| !is_junk(&file_name(path)));
    paths.sort();
    paths.dedup();
    Ok(paths)
}

/// The files that are `wanted`, down to `depth` levels under a folder, sorted and without junk.
pub fn walk(folder: &Path, depth: usize, wanted: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    // A copy has none of the spare room that a path gains as it is joined.
    let mut offer = |path: &Path| files.extend(wanted(path).then(|| path.to_owned()));
    match Place::of(folder).map_err(Error::io(folder))? {
        Some(place) => (place.below().map_err(Error::io(folder))?)
            .filter(|name| !name.ends_with('/') && name.matches('/').count() < depth)
            .for_each(|name| offer(&folder.join(name))),
        None => walk_disk(folder, depth, offer)?,
    }
    files.par_sort_unstable();
    Ok(files)
}

fn walk_disk(folder: &Path, depth: usize, mut offer: impl FnMut(&Path)) -> Result<()> {
    let walk = WalkDir::new(folder).follow_links(true).max_depth(depth).into_iter();
    for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_junk(&file_name(entry.path())))
    {
        match entry {
            Ok(entry) if entry.file_type().is_file() => offer(entry.path()),
            Ok(_) => {}
            Err(error) if error.loop_ancestor().is_some() => {}
            Err(error) => match error.path().unwrap_or(folder).to_owned() {
                path if path != folder && is_junk(&file_name(&path)) => {}
                // A link to a file that is gone.
                path if path != folder && path.is_symlink() && !path.exists() => offer(&path),
                path => {
                    let cause = error.into_io_error().unwrap_or(ErrorKind::Other.into());
                    return Err(Error::io(&path)(cause));
                }
            },
        }
    }
    Ok(())
}

/// A path that leads to an archive, or into one.
struct Place<'a> {
    /// The archive's own.
    path: &'a Path,
    archive: Arc<Archive>,
    /// The rest of the way, with `/` between its steps.
    name: String,
}

impl<'a> Place<'a> {
    fn of(whole: &'a Path) -> io::Result<Option<Self>> {
        let on_disk = whole.ancestors().find_map(|path| Some((path, fs::metadata(path).ok()?)));
        let Some((path, file)) = on_disk.filter(|(_, found)| found.is_file()) else {
            return Ok(None);
        };
        let Some(archive) = Archive::at(path, &file)? else { return Ok(None) };
        let mut steps = Vec::new();
        for step in whole.components().skip(path.components().count()) {
            match step {
                Component::ParentDir => _ = steps.pop().ok_or_else(not_in_archive)?,
                step => steps.push(step.as_os_str().to_string_lossy()),
            }
        }
        Ok(Some(Self { path, archive, name: steps.join("/") }))
    }

    /// The names under this folder, each from here on. Those of folders end in `/`.
    fn below(&self) -> io::Result<impl Iterator<Item = &str>> {
        let start = if self.name.is_empty() { String::new() } else { format!("{}/", self.name) };
        match self.archive.starting_with(&start) {
            [] if !start.is_empty() => Err(not_in_archive()),
            members => Ok((members.iter())
                .map(move |member| &member.name[start.len()..])
                .filter(|name| !name.is_empty())),
        }
    }
}

fn not_in_archive() -> io::Error {
    Flaw("is not in the archive; check the path".into()).into()
}
