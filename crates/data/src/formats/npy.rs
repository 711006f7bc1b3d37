//! NumPy's `.npy`, and `.npz`, which is a zip archive of those.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use npyz::{DType, NpyHeader, Order};
use zip::ZipArchive;
use zip::result::ZipError;

use super::pickle;
use super::stream::{BUFFER, expect_end, read_array};
use crate::array::{Array, Data, Element, read_bytes};
use crate::error::{Flaw, Parsed, refuse};
use crate::limits;
use purr_pictures::paths::is_junk;

pub(super) fn read(stream: &mut dyn BufRead) -> Parsed<Vec<Array>> {
    let header = Header::read(stream)?;
    if header.is_pickled() {
        return pickle::read(stream);
    }
    Ok(vec![Array::new("", header.shape.clone(), header.read_data(stream)?)])
}

/// Lists an archive's arrays. Each is inflated only when it is wanted.
pub(super) fn read_archive(path: &Path) -> Parsed<Vec<Array>> {
    let mut archive = open_archive(path)?;
    let mut arrays = Vec::new();
    for index in 0..archive.len() {
        let mut member = archive.by_index(index)?;
        let name = member.name()?.into_owned();
        let Some(name) = name.strip_suffix(".npy").filter(|name| !name.split('/').any(is_junk))
        else {
            continue;
        };
        let header = Header::read(&mut member)?;
        let is_text = header.is_pickled() || header.element().is_ok_and(Element::is_text);
        let path = path.to_owned();
        arrays.push(Array::lazy(name, header.shape, is_text, move || read_member(&path, index)));
        limits::check_container(0, arrays.len())?;
    }
    if arrays.is_empty() {
        refuse!(
            "is a zip archive with no NumPy arrays in it; unpack pictures and give the folder, or save a spreadsheet as CSV"
        );
    }
    Ok(arrays)
}

fn open_archive(path: &Path) -> Parsed<ZipArchive<BufReader<File>>> {
    Ok(ZipArchive::new(BufReader::with_capacity(BUFFER / 8, File::open(path)?))?)
}

fn read_member(path: &Path, index: usize) -> Parsed<Data> {
    let mut archive = open_archive(path)?;
    let mut member = BufReader::with_capacity(BUFFER, archive.by_index(index)?);
    match <[Array; 1]>::try_from(read(&mut member)?) {
        Ok([array]) => array.into_data(),
        Err(_) => Err(Element::unsupported("object")),
    }
}

impl From<ZipError> for Flaw {
    fn from(error: ZipError) -> Self {
        purr_pictures::flaw::Flaw::from(error).into()
    }
}

struct Header {
    shape: Vec<usize>,
    dtype: DType,
    order: Order,
}

impl Header {
    fn read(stream: &mut dyn Read) -> Parsed<Self> {
        // The library allocates what the header declares and recurses at each bracket.
        const LONGEST: usize = 10_000;
        const MOST_BRACKETS: usize = 8;

        let mut raw = read_array::<8>(stream)?.to_vec();
        let length_field = read_bytes(&mut *stream, if raw[6] == 1 { 2 } else { 4 })?;
        let length =
            length_field.iter().rev().fold(0, |length, &byte| length << 8 | usize::from(byte));
        if length > LONGEST {
            return Err(Flaw::damaged(format_args!("its header declares {length} bytes")));
        }
        let text = read_bytes(stream, length)?;
        if text.iter().filter(|byte| b"([{".contains(byte)).count() > MOST_BRACKETS {
            return Err(Element::unsupported("record"));
        }
        raw.extend(length_field);
        raw.extend(without_long_suffixes(text));

        let header = NpyHeader::from_reader(&raw[..])
            .map_err(|_| Flaw::damaged("an array's header cannot be read"))?;
        let shape = header.shape().iter().copied().map(limits::length).collect();
        Ok(Self { shape, dtype: header.dtype(), order: header.order() })
    }

    fn is_pickled(&self) -> bool {
        self.dtype.uses_pickled_array()
    }

    fn element(&self) -> Parsed<Element> {
        match &self.dtype {
            DType::Plain(code) => Element::from_numpy(&code.to_string()),
            _ => Err(Element::unsupported("record")),
        }
    }

    fn read_data(&self, stream: &mut dyn BufRead) -> Parsed<Data> {
        let data = self.element()?.read(&self.shape, &mut *stream)?;
        expect_end(stream)?;
        match self.order {
            Order::C => Ok(data),
            Order::Fortran => data.reordered_from_fortran(&self.shape),
        }
    }
}

/// Python 2 on Windows wrote shapes as `(60000L, 784L)`.
fn without_long_suffixes(mut text: Vec<u8>) -> Vec<u8> {
    for index in 1..text.len() {
        if text[index] == b'L' && text[index - 1].is_ascii_digit() {
            text[index] = b' ';
        }
    }
    text
}
