//! Readers that wrap other readers: for progress, and for gzip.

use std::io::{self, BufRead, Read, Take};

use flate2::bufread::MultiGzDecoder;

use crate::error::{Flaw, Parsed};
use crate::limits::ARRAY_BYTES;
use purr_pictures::files::{INFLATION, most_inflated};
use purr_pictures::readable_size;

/// Bytes read at a time: large enough to inflate quickly, small enough to stay in cache.
pub(super) const BUFFER: usize = 256 << 10;

/// Tells `report` how many bytes have been read so far.
pub(super) struct Reporting<R, F> {
    stream: R,
    done: u64,
    report: F,
}

impl<R, F: Fn(u64)> Reporting<R, F> {
    pub fn new(stream: R, report: F) -> Self {
        Self { stream, done: 0, report }
    }
}

impl<R: Read, F: Fn(u64)> Read for Reporting<R, F> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let length = self.stream.read(out)?;
        self.done += length as u64;
        (self.report)(self.done);
        Ok(length)
    }
}

/// Inflates gzip within the limits.
pub(super) struct Inflating<R> {
    /// `Take` is there to count the bytes that go in.
    decoder: MultiGzDecoder<Take<R>>,
    inflated: u64,
}

impl<R: BufRead> Inflating<R> {
    pub fn new(stream: R) -> Self {
        Self { decoder: MultiGzDecoder::new(stream.take(u64::MAX)), inflated: 0 }
    }
}

impl<R: BufRead> Read for Inflating<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let step = out.len().min(16 * BUFFER);
        let length = self.decoder.read(&mut out[..step])?;
        self.inflated += length as u64;
        let compressed = u64::MAX - self.decoder.get_ref().limit();
        if self.inflated > most_inflated(compressed).min(ARRAY_BYTES) {
            return Err(over_limit(format!(
                "inflates past the limit of {INFLATION} times its size or {}; if it is real data, unpack it first",
                readable_size(ARRAY_BYTES)
            )));
        }
        Ok(length)
    }
}

/// An error whose message reaches the user as it is.
pub(super) fn over_limit(message: String) -> io::Error {
    purr_pictures::flaw::Flaw(message).into()
}

pub(super) fn read_array<const N: usize>(stream: &mut (impl Read + ?Sized)) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    stream.read_exact(&mut bytes)?;
    Ok(bytes)
}

/// Checks that nothing follows, which also has gzip and zip verify their checksums.
pub(super) fn expect_end(stream: &mut (impl Read + ?Sized)) -> Parsed<()> {
    match stream.read(&mut [0])? {
        0 => Ok(()),
        _ => Err(Flaw::damaged("it is longer than its header says")),
    }
}

/// Enough of a file's first bytes to tell what it is.
pub(super) fn head_of(stream: &mut dyn Read) -> io::Result<Vec<u8>> {
    const HEAD: usize = 1024;
    let mut head = Vec::with_capacity(HEAD);
    stream.take(HEAD as u64).read_to_end(&mut head)?;
    Ok(head)
}
