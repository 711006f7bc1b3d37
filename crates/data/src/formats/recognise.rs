//! Telling what a file is from its first bytes.

use std::path::Path;

use purr_pictures::flaw::impostor;
use purr_pictures::{files, has_picture_extension};

use super::stream::head_of;
use crate::Result;
use crate::array::Transposed;
use crate::error::{Parsed, refuse};
use purr_pictures::paths::{extension, file_name};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    Hdf5,
    Zip,
    Gzip,
    Tar,
    Npy,
    Pickle,
    Idx,
    Cifar10,
    Cifar100,
    CifarNames,
    Table,
}

const BINARY_EXTENSIONS: [&str; 7] = ["h5", "hdf5", "hdf", "npz", "npy", "pkl", "pickle"];
const CIFAR_NAME_LISTS: [&str; 3] =
    ["batches.meta.txt", "fine_label_names.txt", "coarse_label_names.txt"];

pub(super) fn by_signature(name: &str, head: &[u8]) -> Option<Format> {
    let name = file_name(Path::new(name));
    let has = |offset: usize, signature: &[u8]| {
        head.get(offset..).is_some_and(|rest| rest.starts_with(signature))
    };
    Some(match head {
        [0x1f, 0x8b, 8, ..] => Format::Gzip,
        // CIFAR's files have no signature, and begin with a label.
        [0..10, ..] if name.ends_with(".bin") && name.contains("_batch") => Format::Cifar10,
        [_, ..] if CIFAR_NAME_LISTS.contains(&name.as_str()) => Format::CifarNames,
        _ if has(0, b"\x89HDF") || has(512, b"\x89HDF\r\n") => Format::Hdf5,
        _ if has(0, b"\x93NUMPY") => Format::Npy,
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Format::Zip,
        [0x80, 2..=5, ..] => Format::Pickle,
        [0, 0, 0x08 | 0x09 | 0x0b..=0x0e, 1..=8, ..] => Format::Idx,
        _ if has(257, b"ustar\0") || has(257, b"ustar  \0") => Format::Tar,
        [0..20, 0..100, ..] if name == "train.bin" || name == "test.bin" => Format::Cifar100,
        _ => return None,
    })
}

pub(super) fn recognise(name: &str, head: &[u8]) -> Parsed<Format> {
    if let Some(format) = by_signature(name, head) {
        return Ok(format);
    }
    if head.starts_with(b"PAR1") {
        refuse!(
            "is a Parquet file, which is not read. If it holds labels or pixels, convert it with `pandas.read_parquet(FILE).to_csv(\"table.csv\", index=False)`. If it holds pictures, as Hugging Face's do, write each row's `image[\"bytes\"]` to a file in a folder named for its label"
        );
    }
    if let Some(flaw) = impostor(head) {
        return Err(flaw.into());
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

/// Whether a file stores its pictures column by column.
pub(super) fn transposed(format: Format, name: &str, head: &[u8]) -> Option<Transposed> {
    const EMNIST_SETS: [&str; 6] = ["balanced", "byclass", "bymerge", "digits", "letters", "mnist"];
    let name = file_name(Path::new(name)).to_lowercase();
    let is_emnist = EMNIST_SETS.iter().any(|set| name.starts_with(&format!("emnist-{set}-")));
    match format {
        Format::Hdf5 if head.starts_with(b"MATLAB 7.3") => Some(Transposed::Matlab),
        Format::Idx | Format::Table if is_emnist => Some(Transposed::Emnist),
        _ => None,
    }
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
    let head = || files::open(path).and_then(|mut file| head_of(&mut file.stream));
    !has_picture_extension(path)
        && files::is_file(path)
        && is_data(&file_name(path), &head().unwrap_or_default())
}

/// Whether a file is a zip archive to be read as a folder. Those of NumPy and Excel are not.
pub(crate) fn is_zipped_folder(path: &Path) -> Result<bool> {
    if !files::is_archive(path) || matches!(extension(path).as_str(), "npz" | "xlsx") {
        return Ok(false);
    }
    let count = |is_wanted: fn(&Path) -> bool| {
        files::walk(path, usize::MAX, is_wanted).map(|found| found.len())
    };
    let arrays = count(|member| extension(member) == "npy")?;
    Ok(arrays == 0 || count(has_picture_extension)? > arrays)
}
