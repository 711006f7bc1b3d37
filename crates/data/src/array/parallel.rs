//! Reading numbers on every core, from a source that can be entered anywhere.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use rayon::prelude::*;

use super::element::Widener;
use super::numbers::{BLOCK, DIVISORS, WHAT, narrow};
use super::{Element, Numbers};
use crate::error::{Flaw, Parsed};
use purr_pictures::memory::zeros;

/// The elements that one thread takes at a time.
const SHARE: usize = 256 * BLOCK;

/// Reads `count` numbers that lie in one piece in a file, from the byte `start`.
pub(crate) fn read_from_file(
    element: Element,
    count: usize,
    path: &Path,
    start: u64,
) -> Parsed<Numbers> {
    read_parallel(element, count, |offset| {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(start.saturating_add(offset))).map(|_| file)
    })
}

/// Reads `count` numbers. `open_at` gives a stream that starts at some byte of them.
pub(super) fn read_parallel<R: Read>(
    element: Element,
    count: usize,
    open_at: impl Fn(u64) -> io::Result<R> + Sync,
) -> Parsed<Numbers> {
    let open = |share: usize| open_at((share * SHARE * element.bytes) as u64);
    let mut bytes = zeros(count, WHAT)?;
    if element.is_byte() {
        let shares = bytes.par_chunks_mut(SHARE).enumerate();
        shares.try_for_each(|(share, out)| open(share)?.read_exact(out))?;
        return Ok(Numbers::whole(bytes));
    }

    let shares = Shares { element, widen: element.widener()?, open };
    // A wrong divisor nearly always fails within the first block.
    for divisor in DIVISORS {
        if shares.fill(&mut bytes, |block, out| narrow(block, divisor, out))? {
            return Ok(Numbers::Bytes { bytes, divisor });
        }
    }
    drop(bytes);
    let mut floats = zeros(count, WHAT)?;
    shares.fill(&mut floats, |block, out| {
        out.copy_from_slice(block);
        true
    })?;
    Ok(Numbers::Floats(floats))
}

struct Shares<F> {
    element: Element,
    widen: Widener,
    open: F,
}

impl<R: Read, F: Fn(usize) -> io::Result<R> + Sync> Shares<F> {
    /// Has `store` put each block of numbers in its place in `out`, until it refuses one. Says
    /// whether it took them all.
    fn fill<T: Send>(
        &self,
        out: &mut [T],
        store: impl Fn(&[f32], &mut [T]) -> bool + Sync,
    ) -> Parsed<bool> {
        const BLOCKS_PER_READ: usize = 4;
        let fill_share = |share: usize, out: &mut [T]| -> io::Result<bool> {
            let mut stream = (self.open)(share)?;
            let length = out.len().min(BLOCKS_PER_READ * BLOCK);
            let (mut raw, mut block) = (vec![0; length * self.element.bytes], vec![0.0; length]);
            for out in out.chunks_mut(length) {
                let raw = &mut raw[..out.len() * self.element.bytes];
                stream.read_exact(raw)?;
                (self.widen)(raw, self.element.big_endian, &mut block);
                if !store(&block[..out.len()], out) {
                    return Ok(false);
                }
            }
            Ok(true)
        };
        let outcomes =
            out.par_chunks_mut(SHARE).enumerate().map(|(share, out)| fill_share(share, out));
        outcomes
            .find_any(|outcome| !matches!(outcome, Ok(true)))
            .unwrap_or(Ok(true))
            .map_err(Flaw::from)
    }
}
