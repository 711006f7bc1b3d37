//! Limits on what a file may ask for, all far above real use. `docs/data.md` states them.

use crate::error::{Parsed, refuse};
use purr_pictures::readable_size;

/// Bytes that one array may declare, and that one gzip file may inflate to.
pub const ARRAY_BYTES: u64 = 64_000_000_000;
/// Dimensions of one array.
pub const DIMENSIONS: usize = 8;
/// Arrays and groups in one file.
pub const ARRAYS: usize = 10_000;
/// Depth of HDF5 groups, or of a pickle's lists and dicts.
pub const NESTING: usize = 32;
/// Archives within archives: a `.tar.gz` of gzipped files has three.
pub const WRAPPINGS: usize = 3;
/// Bytes in one line of a table.
pub const LINE_BYTES: usize = 32_000_000;
/// Different keys in one JSON Lines file.
pub const JSON_KEYS: usize = 1000;

/// A length from a file. One too great for this machine is over every limit either way.
pub fn length(declared: u64) -> usize {
    usize::try_from(declared).unwrap_or(usize::MAX)
}

/// The number of elements in an array, if its declared size is within the limits.
pub fn element_count(shape: &[usize], element_bytes: usize) -> Parsed<usize> {
    if shape.len() > DIMENSIONS {
        refuse!(
            "declares an array of {} dimensions, over the limit of {DIMENSIONS}; save pictures as (n, height, width, channels)",
            shape.len()
        );
    }
    // Empty dimensions count as 1 here, so that no product of some of the dimensions overflows.
    let bytes = shape
        .iter()
        .fold(element_bytes.max(1) as u64, |bytes, &side| bytes.saturating_mul(side.max(1) as u64));
    if bytes > ARRAY_BYTES.min(isize::MAX as u64) {
        refuse!(
            "declares an array of shape {shape:?}, over the limit of {}; if the file is not damaged, save a part of it",
            readable_size(ARRAY_BYTES)
        );
    }
    Ok(shape.iter().product())
}

/// Refuses a container that is nested too deeply or has too many members.
pub fn check_container(depth: usize, members: usize) -> Parsed<()> {
    if depth > NESTING {
        refuse!(
            "is nested deeper than the limit of {NESTING} levels, or contains itself; save the arrays side by side"
        );
    }
    if members > ARRAYS {
        refuse!(
            "holds more than the limit of {ARRAYS} arrays and groups; stack the pictures into one array"
        );
    }
    Ok(())
}
