//! The one road from pictures to a model's input.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::iter::Either;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_128;

use crate::decode::decode;
use crate::encoded::Files;
use crate::flaw::Parsed;
use crate::frame::{draw_digit, shrink};
use crate::memory::zeros;
use crate::pictures::Content;
use crate::turn::Turn;
use crate::view::{Sample, View};
use crate::{
    Error, Pictures, Pixels, Preparation, Progress, Result, Scale, Shape, Values, Watcher,
    check_memory,
};

/// The pictures that could be read, in order, and the index of each other one with the reason.
#[derive(Debug)]
pub struct Prepared {
    pub pixels: Pixels,
    pub skipped: Vec<(usize, Error)>,
    /// The [fingerprint](Pictures::fingerprints) of the very bytes that each of `pixels` was decoded
    /// from, since a file may change at any time. Arrays cannot, and leave this empty.
    pub decoded: Vec<u128>,
}

impl Prepared {
    /// The pixels, or the first picture's error if any could not be read.
    pub fn whole(self) -> Result<Pixels> {
        self.skipped.into_iter().next().map_or(Ok(self.pixels), |(_, unreadable)| Err(unreadable))
    }

    /// Of one item for each picture that was given, those of the pictures that could be read.
    pub fn readable<T>(&self, items: impl IntoIterator<Item = T>) -> Vec<T> {
        let is_read =
            |index| self.skipped.binary_search_by_key(&index, |skipped| skipped.0).is_err();
        items
            .into_iter()
            .enumerate()
            .filter(|&(index, _)| is_read(index))
            .map(|(_, item)| item)
            .collect()
    }
}

impl Pictures {
    /// Makes a model's input of these pictures, in parallel. An array that already has the
    /// model's shape is not copied, and files are never all held at full size.
    pub fn prepare(&self, how: &Preparation, progress: Progress) -> Result<Prepared> {
        self.prepare_or_stop(how, Watcher { progress, should_stop: &|| false })
    }

    /// The same, for a caller that may want to stop early.
    pub fn prepare_or_stop(&self, how: &Preparation, watcher: Watcher) -> Result<Prepared> {
        how.accept(self.shape(), self.scale()).map_err(|flaw| flaw.in_file(self.origin()))?;
        match self.content() {
            Content::Files(files) => self.decode_files(files, how, watcher),
            Content::Array { pixels, .. } if pixels.shape == how.shape => Ok(Prepared {
                pixels: self.selected(pixels)?,
                skipped: Vec::new(),
                decoded: Vec::new(),
            }),
            Content::Array { pixels, .. } => match &pixels.values {
                Values::Bytes(values) => self.frame_array(pixels, values, how, watcher),
                Values::Floats(values) => self.frame_array(pixels, values, how, watcher),
            },
        }
    }

    /// Gives `each` so many pictures `at_once`, with their indices, and meanwhile prepares the next.
    pub fn prepare_in_rounds<E: From<Error>>(
        &self,
        how: &Preparation,
        at_once: usize,
        watcher: Watcher,
        mut each: impl FnMut(Range<usize>, Prepared) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let quiet = Watcher { progress: &|_, _, _| (), ..watcher };
        let prepare = |start: usize| {
            let round = start..self.len().min(start + at_once);
            let some = (!round.is_empty()).then(|| self.select(&Vec::from_iter(round.clone())))?;
            Some((round, some.prepare_or_stop(how, quiet)))
        };
        let mut next = prepare(0);
        while let Some((round, prepared)) = next.take() {
            let (prepared, end) = (prepared?, round.end);
            rayon::in_place_scope(|scope| {
                if end < self.len() {
                    scope.spawn(|_| next = prepare(end));
                }
                each(round, prepared)
            })?;
        }
        Ok(())
    }

    fn selected(&self, pixels: &Pixels) -> Result<Pixels> {
        let Some(selection) = self.selection() else {
            return Ok(pixels.clone());
        };
        let value_bytes = if matches!(pixels.values, Values::Bytes(_)) { 1 } else { 4 };
        check_memory((selection.len() * pixels.shape.len() * value_bytes) as u64, &self.origin())?;
        Ok(pixels.select(selection))
    }

    fn decode_files(&self, files: &Files, how: &Preparation, watcher: Watcher) -> Result<Prepared> {
        self.fill(how.shape, watcher, |index, out| {
            let bytes = files.get(index).read()?;
            prepare_bytes(&bytes, how, out).map(|()| Some(xxh3_128(&bytes)))
        })
    }

    fn frame_array<T: Sample>(
        &self,
        pixels: &Pixels,
        values: &[T],
        how: &Preparation,
        watcher: Watcher,
    ) -> Result<Prepared> {
        self.fill(how.shape, watcher, |index, out| {
            let view = View { shape: pixels.shape, values: pixels.picture(values, index) };
            let sheet = shrink(view, how, out, &mut Turn::default())?;
            draw_digit(sheet, how.shape, out).map(|()| None)
        })
    }

    /// Has `make` write each picture, given its index in the content, and closes the gaps that
    /// failures leave. It returns the fingerprint of a file that it decoded.
    fn fill<T: Sample>(
        &self,
        shape: Shape,
        watcher: Watcher,
        make: impl Fn(usize, &mut [T]) -> Parsed<Option<u128>> + Sync,
    ) -> Result<Prepared> {
        let (count, size) = (self.len(), shape.len());
        let mut values =
            zeros(count.saturating_mul(size), &format!("{count} pictures of {shape}"))?;
        let done = AtomicU64::new(0);
        let (decoded, skipped): (Vec<_>, Vec<(usize, Error)>) =
            values.par_chunks_mut(size).enumerate().with_max_len(1).partition_map(
                |(index, out)| {
                    if watcher.check().is_err() {
                        return Either::Left(None);
                    }
                    let made = make(self.original(index), out);
                    (watcher.progress)(
                        "Preparing pictures",
                        done.fetch_add(1, Ordering::Relaxed) + 1,
                        count as u64,
                    );
                    match made {
                        Ok(fingerprint) => Either::Left(fingerprint),
                        Err(flaw) => Either::Right((index, flaw.in_file(self.name(index)))),
                    }
                },
            );
        watcher.check()?;

        close_gaps(&mut values, size, &skipped);
        let decoded = decoded.into_iter().flatten().collect();
        Ok(Prepared { pixels: Pixels { shape, values: T::values(values) }, skipped, decoded })
    }
}

/// Takes the rows of the `skipped` pictures out of `values`, which has `width` of them a picture.
pub fn close_gaps<T: Copy>(values: &mut Vec<T>, width: usize, skipped: &[(usize, Error)]) {
    let count = values.len() / width;
    for (earlier_gaps, (gap, _)) in skipped.iter().enumerate() {
        let next_gap = skipped.get(earlier_gaps + 1).map_or(count, |(index, _)| *index);
        values.copy_within((gap + 1) * width..next_gap * width, (gap - earlier_gaps) * width);
    }
    values.truncate((count - skipped.len()) * width);
}

/// Makes a model's input of one picture file that is already in memory, such as an upload.
pub fn prepare_encoded(name: &str, file_bytes: &[u8], how: &Preparation) -> Result<Pixels> {
    let prepare = || {
        how.accept(None, Scale::BYTES)?;
        let mut values = zeros(how.shape.len(), "the picture")?;
        prepare_bytes(file_bytes, how, &mut values)?;
        Parsed::Ok(Pixels { shape: how.shape, values: Values::Bytes(Arc::new(values)) })
    };
    prepare().map_err(|flaw| flaw.in_file(name))
}

fn prepare_bytes(file_bytes: &[u8], how: &Preparation, out: &mut [u8]) -> Parsed<()> {
    let mut turn = Turn::default();
    let sheet = shrink(decode(file_bytes, how, &mut turn)?.view(), how, out, &mut turn)?;
    // The digit is sought in parallel.
    drop(turn);
    draw_digit(sheet, how.shape, out)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use image::{GrayImage, Luma};

    use super::*;
    use crate::Framing;

    #[test]
    fn digits_that_take_turns_never_wait_for_themselves() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("one.png");
        let stroke = |x, y| (48..54).contains(&x) && (20..80).contains(&y);
        GrayImage::from_fn(100, 100, |x, y| Luma([if stroke(x, y) { 10 } else { 240 }]))
            .save(&path)
            .unwrap();
        let shape = Shape { height: 28, width: 28, channels: 1 };
        let how = Preparation::new(shape, Framing::Digit, Scale::BYTES);

        let (sender, receiver) = std::sync::mpsc::channel();
        let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
        pool.spawn(move || {
            let prepare = |count| {
                Pictures::from_files(vec![path.clone(); count]).prepare(&how, &|_, _, _| ())
            };
            let lengths = (0..150).map(|round| prepare(3 + round % 5).unwrap().pixels.len());
            sender.send(lengths.sum::<usize>()).unwrap();
        });
        assert_eq!(receiver.recv_timeout(Duration::from_secs(120)), Ok(750));
    }
}
