//! Finding picture files, by content.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use image::ImageFormat;
use rayon::prelude::*;
use walkdir::WalkDir;

use crate::paths::{extension, file_name, is_junk};
use crate::{Error, Result};

/// How many bytes tell a picture's format.
pub(crate) const HEAD: u64 = 256;

/// The format that a file's first bytes announce.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Signature {
    Readable(ImageFormat),
    /// A picture that cannot be decoded here, with its format's name.
    Unreadable(&'static str),
}

impl Signature {
    pub fn of(head: &[u8]) -> Option<Self> {
        use ImageFormat::{Bmp, Gif, Jpeg, Png, Tiff, WebP};
        if head.get(4..8) == Some(b"ftyp") {
            let has_brand = |brands: &[&[u8; 4]]| {
                head[8..].as_chunks().0.iter().take(8).any(|brand| brands.contains(&brand))
            };
            if has_brand(&[b"avif", b"avis"]) {
                return Some(Self::Unreadable("AVIF"));
            }
            return has_brand(&[b"heic", b"heix", b"hevc", b"mif1", b"msf1"])
                .then_some(Self::Unreadable("HEIC"));
        }
        match image::guess_format(head).ok()? {
            // Two letters alone could begin any text; the header's own length follows them.
            Bmp if head.get(15..18) != Some(&[0; 3]) => None,
            format @ (Bmp | Gif | Jpeg | Png | Tiff | WebP) => Some(Self::Readable(format)),
            _ => None,
        }
    }
}

/// Whether a file begins as a picture does, whatever its name. HEIC and AVIF count.
pub fn is_picture(path: &Path) -> bool {
    let mut head = Vec::new();
    path.is_file()
        && File::open(path).and_then(|file| file.take(HEAD).read_to_end(&mut head)).is_ok()
        && Signature::of(&head).is_some()
}

/// Whether a file is meant as a picture, even if it is damaged or in a format that is not read.
pub fn has_picture_extension(path: &Path) -> bool {
    const EXTENSIONS: [&str; 24] = [
        "jpg", "jpeg", "jfif", "png", "webp", "gif", "bmp", "tif", "tiff", "heic", "heif", "avif",
        "jxl", "jp2", "ppm", "pgm", "pbm", "tga", "psd", "svg", "dng", "cr3", "raf", "dcm",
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
