//! Writing files atomically.

use std::fs;
use std::io::Write;
use std::path::Path;

use tempfile::NamedTempFile;

use crate::paths::folder_of;
use crate::{Error, Result};

/// Writes a file whole or not at all, creating its folder. An earlier file survives a failure.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut draft = Draft::of(path)?;
    draft.write(bytes)?;
    draft.publish()
}

/// A file being written beside its final place. Dropping it removes it.
pub struct Draft<'a> {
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
