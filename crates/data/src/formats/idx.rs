//! IDX, the format of the original MNIST files: two zeros, a type, the number of dimensions, each
//! dimension, and the elements, all big-endian.

use std::io::BufRead;

use super::stream::{expect_end, read_array};
use crate::array::{Array, Element, Kind};
use crate::error::Parsed;

pub(super) fn read(stream: &mut dyn BufRead) -> Parsed<Vec<Array>> {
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
    let data = Element { kind, bytes, big_endian: true }.read(&shape, &mut *stream)?;
    expect_end(stream)?;
    Ok(vec![Array::new("", shape, data)])
}
