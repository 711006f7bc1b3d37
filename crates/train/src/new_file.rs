//! Adding a file to a folder without replacing any.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use purr_pictures::{Error, Result};

/// In bytes. It leaves room for a number and an extension within a file system's 255.
const LONGEST_NAME: usize = 200;

/// Writes `contents` whole or not at all, as `name`, or else `name-2` and so on. A file that
/// already has those contents is taken as written, unless `is_spoken_for` says it is another's.
pub fn write_new(
    folder: &Path,
    name: &Path,
    contents: &[u8],
    is_spoken_for: impl Fn(&Path) -> bool,
) -> Result<PathBuf> {
    let failed = Error::io(folder);
    fs::create_dir_all(folder).map_err(&failed)?;
    let mut draft = tempfile::Builder::new()
        .suffix(".part")
        .make_in(folder, |draft| File::create_new(draft))
        .map_err(&failed)?;
    draft.write_all(contents).and_then(|()| draft.as_file().sync_all()).map_err(&failed)?;

    let stem = plain_name(&name.file_stem().unwrap_or_default().to_string_lossy());
    let extension = name.extension().map(|text| plain_name(&text.to_string_lossy()));
    for number in 1.. {
        let mut path = folder.join(numbered(&stem, number));
        path.add_extension(extension.as_deref().unwrap_or_default());
        match draft.persist_noclobber(&path) {
            Ok(_) => return Ok(path),
            Err(taken) if taken.error.kind() == ErrorKind::AlreadyExists => draft = taken.file,
            Err(refusal) => return Err(Error::io(&path)(refusal.error)),
        }
        if !is_spoken_for(&path) && fs::read(&path).is_ok_and(|there| there == contents) {
            return Ok(path);
        }
    }
    unreachable!("some number is free")
}

pub fn numbered(name: &str, number: usize) -> String {
    if number == 1 { name.into() } else { format!("{name}-{number}") }
}

/// `text` as one visible step of a path, on any system.
pub fn plain_name(text: &str) -> String {
    let is_reserved = |letter: char| letter.is_control() || r#"/\:*?"<>|"#.contains(letter);
    let name = text[..text.floor_char_boundary(LONGEST_NAME)].replace(is_reserved, "_");
    match name.trim_matches(['.', ' ']) {
        "" => "_".into(),
        name => name.into(),
    }
}
