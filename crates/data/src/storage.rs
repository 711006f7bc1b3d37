//! Where files are kept between runs, and how they are written.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use tempfile::NamedTempFile;

use crate::{Error, Result};

/// The folder for downloads and cached features: `PURR_CACHE`, else `purr` in the user's cache
/// folder. It may not exist yet.
pub fn cache_folder() -> Result<PathBuf> {
    path_setting("PURR_CACHE").or_else(|| Some(dirs::cache_dir()?.join("purr"))).ok_or_else(|| {
        Error::Unavailable("this user has no cache folder; set PURR_CACHE to one".into())
    })
}

/// An environment variable, unless it is unset or empty.
pub(crate) fn setting(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

pub(crate) fn path_setting(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// Writes a file whole or not at all, creating its folder. An earlier file survives a failure.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut draft = Draft::of(path)?;
    draft.write(bytes)?;
    draft.publish()
}

/// A file being written beside its final place. Dropping it removes it.
pub(crate) struct Draft<'a> {
    file: NamedTempFile,
    path: &'a Path,
}

impl<'a> Draft<'a> {
    pub fn of(path: &'a Path) -> Result<Self> {
        let folder = folder_of(path);
        fs::create_dir_all(folder).map_err(Error::io(folder))?;
        // Opened by us, since the library's own temporary files are private to their owner.
        let file = tempfile::Builder::new()
            .suffix(".part")
            .make_in(folder, |draft| fs::File::create_new(draft))
            .map_err(Error::io(path))?;
        Ok(Self { file, path })
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.as_file_mut().write_all(bytes).map_err(Error::io(self.path))
    }

    pub fn publish(self) -> Result<()> {
        let failed = Error::io(self.path);
        self.file.as_file().sync_all().map_err(&failed)?;
        self.file.persist(self.path).map_err(|refusal| failed(refusal.error))?;
        Ok(())
    }
}

/// The folder that holds `path`, which is `.` for a bare file name.
pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
