//! IDX, the format of the original MNIST files: two zeros, a type, the number of dimensions, each
//! dimension, and the elements, all big-endian.

use std::io::BufRead;
use std::path::Path;

use super::stream::{expect_end, read_array};
use crate::array::{Array, Data, Element, Kind, read_from_file};
use crate::error::Parsed;
use crate::limits;

/// `path` is where `stream` lies on disk, if it is not packed.
pub(super) fn read(stream: &mut dyn BufRead, path: Option<&Path>) -> Parsed<Vec<Array>> {
    let [_, _, code, dimensions] = read_array(stream)?;
    let (kind, bytes) = match code {
        0x08 => (Kind::Unsigned, 1),
        0x09 => (Kind::Signed, 1),
        0x0b => (Kind::Signed, 2),
        0x0c => (Kind::Signed, 4),
        0x0d => (Kind::Float, 4),
        0x0e => (Kind::Float, 8),
        _ => return Err(Element::unsupported(code)),
    };
    let mut shape = Vec::new();
    for _ in 0..dimensions {
        shape.push(u32::from_be_bytes(read_array(stream)?) as usize);
    }
    let element = Element { kind, bytes, big_endian: true };
    let (count, start) = (limits::element_count(&shape, bytes)?, 4 + 4 * u64::from(dimensions));
    let is_whole = |path: &&Path| {
        path.metadata().is_ok_and(|file| file.len() == start + (count * bytes) as u64)
    };
    let data = match path.filter(is_whole) {
        Some(path) => Data::Numbers(read_from_file(element, count, path, start)?),
        None => {
            element.read(&shape, &mut *stream).and_then(|data| expect_end(stream).map(|()| data))?
        }
    };
    Ok(vec![Array::new("", shape, data)])
}
