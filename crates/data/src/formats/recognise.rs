//! Telling what a file is from its first bytes.

use std::fs::File;
use std::path::Path;

use crate::error::{Flaw, Parsed, refuse};
use crate::names::{extension, file_name};

/// How many bytes are enough to tell.
pub(super) const HEAD: usize = 1024;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    Hdf5,
    Zip,
    Gzip,
    Tar,
    Npy,
    Pickle,
    Idx,
    Cifar,
    CifarNames,
    Table,
}

const BINARY_EXTENSIONS: [&str; 7] = ["h5", "hdf5", "hdf", "npz", "npy", "pkl", "pickle"];

/// Formats that people bring and that are not read, with what to do instead.
const OTHERS: [(&[u8], &str); 9] = [
    (b"BZh9", "a bzip2 archive; unpack it"),
    (b"\xfd7zXZ", "an xz archive; unpack it"),
    (b"7z\xbc\xaf", "a 7z archive; unpack it"),
    (b"Rar!", "a RAR archive; unpack it"),
    (b"\x28\xb5\x2f\xfd", "a Zstandard archive; unpack it"),
    (b"PAR1", "a Parquet file; save it as CSV or npz"),
    (b"MATLAB 5", "a MATLAB file; save its arrays as npz"),
    (b"\xd0\xcf\x11\xe0", "an Excel workbook; save it as CSV"),
    (b"%PDF", "a PDF document; save its pictures as PNG or JPEG"),
];

pub(super) fn by_signature(name: &str, head: &[u8]) -> Option<Format> {
    let name = file_name(Path::new(name));
    let has = |offset: usize, signature: &[u8]| {
        head.get(offset..).is_some_and(|rest| rest.starts_with(signature))
    };
    Some(match head {
        [0x1f, 0x8b, 8, ..] => Format::Gzip,
        // CIFAR's files have no signature, and begin with a label.
        [0..10, ..] if name.ends_with(".bin") && name.contains("_batch") => Format::Cifar,
        [_, ..] if name == "batches.meta.txt" => Format::CifarNames,
        _ if has(0, b"\x89HDF") || has(512, b"\x89HDF\r\n") => Format::Hdf5,
        _ if has(0, b"\x93NUMPY") => Format::Npy,
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Format::Zip,
        [0x80, 2..=5, ..] => Format::Pickle,
        [0, 0, 0x08 | 0x09 | 0x0b..=0x0e, 1..=8, ..] => Format::Idx,
        _ if has(257, b"ustar\0") || has(257, b"ustar  \0") => Format::Tar,
        _ => return None,
    })
}

pub(super) fn recognise(name: &str, head: &[u8]) -> Parsed<Format> {
    if let Some(format) = by_signature(name, head) {
        return Ok(format);
    }
    if let Some(flaw) = impostor(head) {
        return Err(flaw);
    }
    let is_utf16 = matches!(head, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
    let is_text = is_utf16 || !head.iter().any(|byte| matches!(byte, 0..9 | 14..26));
    let ending = extension(name.trim_end_matches(".gz"));
    match (is_text, ending.as_str()) {
        (_, "pkl" | "pickle") if matches!(head[0], b'(' | b'c' | b'}' | b']') => {
            refuse!(
                "is a pickle of protocol 0 or 1; save it again with protocol=4, or with numpy.savez"
            )
        }
        (true, ending) if BINARY_EXTENSIONS.contains(&ending) => {
            let text = String::from_utf8_lossy(head);
            let start: String = text.lines().next().unwrap_or_default().chars().take(60).collect();
            refuse!("is not a .{ending} file but text that begins {start:?}; download it again")
        }
        (true, _) => Ok(Format::Table),
        (false, _) => refuse!(
            "is damaged, or in a format that is not read; give HDF5, npz, npy, pickle, IDX, CSV or a folder of pictures"
        ),
    }
}

/// Recognises what people get in place of the file that they wanted.
pub(crate) fn impostor(head: &[u8]) -> Option<Flaw> {
    let text = String::from_utf8_lossy(head).to_lowercase();
    let text =
        text.trim_start_matches(|letter: char| letter.is_whitespace() || letter == '\u{feff}');
    let problem = if head.is_empty() {
        "is empty; download or save it again".into()
    } else if head.iter().all(|&byte| byte == 0) {
        "begins with nothing but zeros, as a half-downloaded file does; download it again".into()
    } else if text.starts_with("version https://git-lfs") {
        "is a Git LFS pointer, not the file itself; run `git lfs pull`, or download the file".into()
    } else if text.starts_with('<')
        && ["<!doctype html", "<html", "<head", "<body"].iter().any(|tag| text.contains(tag))
    {
        "is an HTML page, not the file itself; download the raw file rather than the page that shows it".into()
    } else {
        format!("is {}", OTHERS.iter().find(|(signature, _)| head.starts_with(signature))?.1)
    };
    Some(Flaw(problem))
}

/// Whether a file among others is meant as data. A damaged one is, so that it gets named.
pub(super) fn is_data(name: &str, head: &[u8]) -> bool {
    let ending = extension(name.trim_end_matches(".gz"));
    let by_name = BINARY_EXTENSIONS.contains(&ending.as_str())
        || matches!(ending.as_str(), "csv" | "tsv")
        || name.contains("-ubyte");
    by_name
        || by_signature(name, head)
            .is_some_and(|format| !matches!(format, Format::Zip | Format::Gzip))
}

pub(crate) fn is_data_file(path: &Path) -> bool {
    let head =
        || File::open(path).and_then(|mut file| super::head_of(&mut file)).unwrap_or_default();
    path.is_file() && is_data(&file_name(path), &head())
}
