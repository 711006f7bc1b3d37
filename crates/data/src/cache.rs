//! The parts of the cache folder that can always be made again.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use walkdir::WalkDir;

use crate::{Error, Result, cache_folder};

#[derive(Clone, Copy, Debug)]
pub enum CachePart {
    Features,
    Weights,
}

impl CachePart {
    pub fn folder(self) -> Result<PathBuf> {
        Ok(cache_folder()?.join(match self {
            Self::Features => "features",
            Self::Weights => "weights",
        }))
    }

    pub fn bytes(self) -> Result<u64> {
        let entries = WalkDir::new(self.folder()?).into_iter().flatten();
        let files = entries.filter(|entry| entry.file_type().is_file());
        Ok(files.filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum())
    }

    /// Removes only the subfolders that purr names by a hash, since the user may have pointed the
    /// cache at a folder that has `features` or `weights` of their own.
    pub fn clear(self) -> Result<()> {
        let folder = self.folder()?;
        let entries = match fs::read_dir(&folder) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(()),
            entries => entries.map_err(Error::io(&folder))?,
        };
        for path in entries.flatten().map(|entry| entry.path()).filter(|path| path.is_dir()) {
            let name = path.file_name().unwrap_or_default().as_encoded_bytes();
            if name.iter().rev().take_while(|letter| letter.is_ascii_hexdigit()).count() >= 16 {
                fs::remove_dir_all(&path).map_err(Error::io(&path))?;
            }
        }
        Ok(())
    }
}
