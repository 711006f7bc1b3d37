//! What a path says, and what a folder holds.

use std::fs;
use std::path::{Path, PathBuf};

use crate::{Error, Result};

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// A file's last extension in lower case, or nothing.
pub fn extension(path: impl AsRef<Path>) -> String {
    path.as_ref().extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Whether a file or folder was left by an operating system or a tool.
pub fn is_junk(name: &str) -> bool {
    const JUNK: [&str; 6] =
        ["__macosx", "__pycache__", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin"];
    name.starts_with('.') || JUNK.iter().any(|junk| name.eq_ignore_ascii_case(junk))
}

/// The folder that holds `path`, which is `.` for a bare file name.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// What a folder itself holds, sorted and without junk.
pub fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let listing =
        fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = listing.map_err(Error::io(folder))?;
    paths.retain(|path| !is_junk(&file_name(path)));
    paths.sort();
    Ok(paths)
}
