//! Reading elements from a stream, or from memory.

use std::io::Read;

use purr_pictures::memory::zeros;

use super::numbers::{BLOCK, WHAT};
use super::parallel::read_parallel;
use super::{Data, Element, Numbers};
use crate::error::Parsed;
use crate::{check_memory, limits};

impl Element {
    /// Reads an array of `shape`, converting as it goes.
    pub fn read(self, shape: &[usize], mut stream: impl Read) -> Parsed<Data> {
        let count = limits::element_count(shape, self.bytes)?;
        if self.is_byte() {
            return Ok(Data::Numbers(Numbers::whole(read_bytes(stream, count)?)));
        }
        if self.is_text() {
            let raw = read_bytes(stream, count * self.bytes)?;
            check_text_memory(count, self.bytes)?;
            return raw
                .chunks_exact(self.bytes.max(1))
                .map(|text| self.text(text))
                .collect::<Parsed<_>>()
                .map(Data::Texts);
        }

        let widen = self.widener()?;
        let mut numbers = Numbers::default();
        let mut raw = vec![0; count.min(BLOCK) * self.bytes];
        let mut block = vec![0.0; count.min(BLOCK)];
        for start in (0..count).step_by(BLOCK) {
            let length = BLOCK.min(count - start);
            let raw = &mut raw[..length * self.bytes];
            stream.read_exact(raw)?;
            widen(raw, self.big_endian, &mut block[..length]);
            numbers.push(&block[..length], count)?;
        }
        Ok(Data::Numbers(numbers))
    }

    /// Like [`Self::read`], for elements in memory: on every core, and with no copy of bytes.
    pub fn convert(self, raw: Vec<u8>) -> Parsed<Data> {
        let count = raw.len() / self.bytes.max(1);
        if self.is_byte() {
            Ok(Data::Numbers(Numbers::whole(raw)))
        } else if count <= BLOCK || self.is_text() {
            self.read(&[count], &raw[..])
        } else {
            read_parallel(self, count, |start| Ok(&raw[start as usize..])).map(Data::Numbers)
        }
    }
}

/// Checks that `count` strings of `bytes` each would fit.
pub(crate) fn check_text_memory(count: usize, bytes: usize) -> Parsed<()> {
    Ok(check_memory((count * (bytes + 2 * size_of::<String>())) as u64, "its text")?)
}

/// Reads exactly `count` bytes. Zeroed memory is only promised until it is written, so a damaged
/// length costs no more than the stream really has.
pub(crate) fn read_bytes(mut stream: impl Read, count: usize) -> Parsed<Vec<u8>> {
    let mut bytes = zeros(limits::element_count(&[count], 1)?, WHAT)?;
    stream.read_exact(&mut bytes)?;
    Ok(bytes)
}
