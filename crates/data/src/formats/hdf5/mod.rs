//! HDF5, through a pure-Rust library or, with the feature `libhdf5`, the reference one.

#[cfg_attr(feature = "libhdf5", path = "libhdf5.rs")]
#[cfg_attr(not(feature = "libhdf5"), path = "pure.rs")]
mod library;

use std::path::Path;

use rayon::prelude::*;

use crate::array::{Array, Data, Numbers};
use crate::error::Parsed;
use crate::{check_memory, limits};
use library::{Dataset, File};

/// How an array is stored.
struct Storage {
    shape: Vec<usize>,
    element_bytes: usize,
    is_text: bool,
    /// The rows in each chunk, if it is stored in chunks.
    chunk_rows: Option<usize>,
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

/// Reads windows of rows, side by side, so that a wide type never lies in memory whole.
fn read_data(dataset: &Dataset, storage: &Storage) -> Parsed<Data> {
    const WINDOW_BYTES: usize = 1 << 20;
    let count = limits::element_count(&storage.shape, storage.element_bytes)?;
    if storage.is_text {
        check_memory(
            (count * (storage.element_bytes + 2 * size_of::<String>())) as u64,
            "its text",
        )?;
        return dataset.texts().map(Data::Texts);
    }
    let mut data = Data::Numbers(Numbers::default());
    let Some(&rows) = storage.shape.first().filter(|_| count > 0) else {
        return Ok(data);
    };
    let row_bytes = count / rows * storage.element_bytes.max(1);
    let window = match storage.chunk_rows {
        None if storage.element_bytes == 1 => rows,
        chunk_rows => WINDOW_BYTES
            .div_ceil(row_bytes)
            .next_multiple_of(chunk_rows.unwrap_or(1).clamp(1, rows)),
    };
    if window >= rows {
        check_memory((rows * row_bytes) as u64, "its values")?;
        return dataset.rows(0, rows);
    }

    let batch = window * rayon::current_num_threads();
    check_memory((count + 2 * batch.min(rows) * row_bytes) as u64, "its values")?;
    for first in (0..rows).step_by(batch) {
        let starts = (first..rows.min(first + batch)).into_par_iter().step_by(window);
        for part in starts
            .map(|start| dataset.rows(start, window.min(rows - start)))
            .collect::<Parsed<Vec<Data>>>()?
        {
            data.append(&part, count)?;
        }
    }
    Ok(data)
}
