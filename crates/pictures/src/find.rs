//! Finding picture files, by content.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use walkdir::WalkDir;

use crate::paths::{extension, file_name, is_junk};
use crate::signature::{head, recognise};
use crate::{Error, Result};

/// Whether a file begins as a picture does, whatever its name. DICOM and RAW files count.
pub fn is_picture(path: &Path) -> bool {
    path.is_file() && File::open(path).and_then(head).is_ok_and(|head| recognise(&head).is_some())
}

/// Whether a file is meant as a picture, even if it is damaged or in a format that is not read.
pub fn has_picture_extension(path: &Path) -> bool {
    const EXTENSIONS: [&str; 25] = [
        "jpg", "jpeg", "jfif", "png", "webp", "gif", "bmp", "tif", "tiff", "heic", "heif", "hif",
        "avif", "jxl", "jp2", "ppm", "pgm", "pbm", "tga", "psd", "svg", "dng", "cr3", "raf", "dcm",
    ];
    EXTENSIONS.contains(&extension(path).as_str())
}

/// Every picture under a folder, sorted, without what systems and tools leave there. Damaged and
/// undecodable pictures are included, so that preparing them names them.
pub fn find_pictures(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    let walk = WalkDir::new(folder).follow_links(true).into_iter();
    for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_junk(&file_name(entry.path())))
    {
        match entry {
            Ok(entry) if entry.file_type().is_file() => files.push(entry.into_path()),
            Ok(_) => {}
            Err(error) if error.loop_ancestor().is_some() => {}
            Err(error) => match error.path().unwrap_or(folder).to_owned() {
                path if path != folder && is_junk(&file_name(&path)) => {}
                // A link to a picture that is gone.
                path if path != folder && path.is_symlink() && !path.exists() => files.push(path),
                path => {
                    return Err(Error::io(&path)(
                        error.into_io_error().unwrap_or(io::ErrorKind::Other.into()),
                    ));
                }
            },
        }
    }
    files.sort();
    Ok(files
        .into_par_iter()
        .filter(|path| has_picture_extension(path) || is_picture(path))
        .collect())
}
