//! The table of tags that describes a TIFF file's first picture.
//!
//! The `tiff` crate reads tags only of files that it can decode, and cannot change them.

use std::io::{Read, Seek, SeekFrom};

use tiff::tags::{Tag, Type};

use crate::flaw::{Flaw, Parsed};

pub(super) struct Directory {
    is_big_endian: bool,
    /// The bytes in an offset: 4, or 8 in BigTIFF.
    word: usize,
    start: u64,
    /// Each has a tag and a type of two bytes, then a count and a value of one word.
    entries: Vec<u8>,
}

impl Directory {
    pub fn read(file: &mut (impl Read + Seek)) -> Parsed<Self> {
        let mut signature = [0; 4];
        file.rewind()?;
        file.read_exact(&mut signature)?;
        let (word, count_size) = if signature.contains(&b'+') { (8, 8) } else { (4, 2) };
        let is_big_endian = signature[0] == b'M';
        let mut directory = Self { is_big_endian, word, start: 0, entries: Vec::new() };

        let mut bytes_at = |place: u64, length: usize| {
            let mut bytes = vec![0; length];
            file.seek(SeekFrom::Start(place)).map_err(|_| Flaw::truncated())?;
            file.read_exact(&mut bytes)?;
            Parsed::Ok(bytes)
        };
        let place = directory.number(&bytes_at(word as u64, word)?);
        let count = u16::try_from(directory.number(&bytes_at(place, count_size)?))
            .map_err(|_| Flaw::damaged("it has too many tags"))?;
        directory.start = place + count_size as u64;
        directory.entries = bytes_at(directory.start, usize::from(count) * directory.entry_size())?;
        Ok(directory)
    }

    pub fn has(&self, tag: Tag) -> bool {
        self.place_of(tag).is_some()
    }

    /// The value of a tag that is one whole number.
    pub fn value(&self, tag: Tag) -> Option<u64> {
        let entry = &self.entries[self.place_of(tag)?..];
        let is_short = self.number(&entry[2..4]) == u64::from(Type::SHORT.to_u16());
        Some(self.number(&entry[4 + self.word..][..if is_short { 2 } else { 4 }]))
    }

    /// Makes a tag say `value` in `file`, if it is there.
    pub fn overwrite(&self, file: &mut [u8], tag: Tag, value: u32) {
        let Some(place) = self.place_of(tag) else { return };
        let (kind, size) =
            if value <= u16::MAX.into() { (Type::SHORT, 2) } else { (Type::LONG, 4) };
        let fields = [(kind.to_u16().into(), 2), (1, self.word), (value.into(), size)];
        let fields = fields.map(|(number, size)| self.bytes(number, size)).concat();
        file[self.start as usize + place + 2..][..fields.len()].copy_from_slice(&fields);
    }

    fn place_of(&self, tag: Tag) -> Option<usize> {
        let mut places = (0..self.entries.len()).step_by(self.entry_size());
        places.rfind(|&place| self.number(&self.entries[place..][..2]) == u64::from(tag.to_u16()))
    }

    fn entry_size(&self) -> usize {
        4 + 2 * self.word
    }

    fn number(&self, bytes: &[u8]) -> u64 {
        let append = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
        match self.is_big_endian {
            true => bytes.iter().fold(0, append),
            false => bytes.iter().rev().fold(0, append),
        }
    }

    fn bytes(&self, number: u64, size: usize) -> Vec<u8> {
        match self.is_big_endian {
            true => number.to_be_bytes()[8 - size..].to_vec(),
            false => number.to_le_bytes()[..size].to_vec(),
        }
    }
}
