//! Finding picture files, by content.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::paths::extension;
use crate::signature::{head, recognise};
use crate::{Result, files};

/// Whether a file begins as a picture does, whatever its name. DICOM and RAW files count.
pub fn is_picture(path: &Path) -> bool {
    let head = || head(files::open(path)?.stream);
    files::is_file(path) && head().is_ok_and(|head| recognise(&head).is_some())
}

/// Whether a file is meant as a picture, even if it is damaged or in a format that is not read.
pub fn has_picture_extension(path: &Path) -> bool {
    const EXTENSIONS: [&str; 25] = [
        "jpg", "jpeg", "jfif", "png", "webp", "gif", "bmp", "tif", "tiff", "heic", "heif", "hif",
        "avif", "jxl", "jp2", "ppm", "pgm", "pbm", "tga", "psd", "svg", "dng", "cr3", "raf", "dcm",
    ];
    EXTENSIONS.contains(&extension(path).as_str())
}

/// Every picture under a folder or in a zip archive, sorted, without what systems and tools leave
/// there. Damaged and undecodable pictures are included, so that preparing them names them.
pub fn find_pictures(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = files::walk(folder, usize::MAX, |_| true)?;
    let verdicts: Vec<bool> =
        paths.par_iter().map(|path| has_picture_extension(path) || is_picture(path)).collect();
    // In place, since a second list of a million paths would be felt.
    let mut verdicts = verdicts.into_iter();
    paths.retain(|_| verdicts.next() == Some(true));
    Ok(paths)
}
