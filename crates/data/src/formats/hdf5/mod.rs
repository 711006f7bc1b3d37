//! HDF5, through a pure-Rust library or, with the feature `libhdf5`, the reference one.

#[cfg_attr(feature = "libhdf5", path = "libhdf5.rs")]
#[cfg_attr(not(feature = "libhdf5"), path = "pure.rs")]
mod library;

use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

// Cargo cannot leave a dependency out for a feature.
#[cfg(feature = "libhdf5")]
use hdf5_pure as _;

use crate::array::{Array, Data, Numbers, check_text_memory};
use crate::error::Parsed;
use crate::limits;
use library::{Dataset, File};

/// How an array is stored.
struct Storage {
    shape: Vec<usize>,
    element_bytes: usize,
    is_text: bool,
}

/// The format lets a file open with anything at all, of 512 bytes times a power of two.
pub(super) fn follows_a_user_block(path: &Path) -> bool {
    let search = || -> std::io::Result<bool> {
        let (mut file, mut signature) = (std::fs::File::open(path)?, [0; 8]);
        for power in 9..40 {
            file.seek(SeekFrom::Start(1 << power))?;
            file.read_exact(&mut signature)?;
            if signature == *b"\x89HDF\r\n\x1a\n" {
                return Ok(true);
            }
        }
        Ok(false)
    };
    // A pipe cannot be opened a second time.
    path.is_file() && search().unwrap_or(false)
}

/// Lists the arrays in every group. Each is read only when it is wanted.
pub(super) fn read(path: &Path) -> Parsed<Vec<Array>> {
    let file = File::open(path)?;
    let mut arrays = Vec::new();
    let mut groups = vec![(String::new(), 0)];
    let mut members = 0;
    while let Some((group, depth)) = groups.pop() {
        let (datasets, subgroups) = file.members(&format!("/{group}"))?;
        members += datasets.len() + subgroups.len();
        limits::check_container(depth, members)?;
        let within = |name: &String| format!("{group}/{name}").trim_start_matches('/').to_owned();
        groups.extend(subgroups.iter().map(|name| (within(name), depth + 1)));
        for name in datasets.iter().map(within) {
            let dataset = file.dataset(&name)?;
            let storage = dataset.storage()?;
            arrays.push(Array::lazy(&name, storage.shape.clone(), storage.is_text, move || {
                read_data(&dataset, &storage)
            }));
        }
    }
    arrays.sort_by(|one, other| one.name.cmp(&other.name));
    Ok(arrays)
}

fn read_data(dataset: &Dataset, storage: &Storage) -> Parsed<Data> {
    let count = limits::element_count(&storage.shape, storage.element_bytes)?;
    if storage.is_text {
        check_text_memory(count, storage.element_bytes)?;
        dataset.texts().map(Data::Texts)
    } else if count == 0 {
        Ok(Data::Numbers(Numbers::default()))
    } else {
        dataset.numbers(&storage.shape)
    }
}
