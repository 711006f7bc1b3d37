//! The one road from pictures to a model's input.

use std::io::Cursor;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::{Parsed, refuse};
use crate::memory::zeros;
use crate::picture::{self, Encoded, Sample, View};
use crate::pictures::Source;
use crate::{
    Error, Pictures, Pixels, Progress, Result, Scale, Shape, Values, check_memory, limits,
};

/// How a picture of another size is brought to the model's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fit {
    /// An antialiased resize of the whole picture.
    Stretch,
    /// The same, of the centre square whose side is `kept` times the shorter side.
    Crop { kept: f32 },
    /// A handwritten digit is found and redrawn as MNIST's are. MNIST's own pass unchanged.
    Digit,
}

/// The input that a model expects. It is stored in the model file.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Preparation {
    pub shape: Shape,
    pub fit: Fit,
    pub scale: Scale,
}

/// The pictures that could be read, in order, and the index of each other one with the reason.
#[derive(Debug)]
pub struct Prepared {
    pub pixels: Pixels,
    pub skipped: Vec<(usize, Error)>,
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

impl Preparation {
    /// Refuses data of another kind than the model's. `shape` is `None` for picture files.
    fn accept(&self, shape: Option<Shape>, scale: Scale) -> Parsed<()> {
        let wanted = self.shape;
        let sound_size = (1..=limits::PICTURE_PIXELS).contains(&(wanted.len() as u64));
        let sound_crop = !matches!(self.fit, Fit::Crop { kept } if !(0.01..=1.0).contains(&kept));
        if !(sound_size && sound_crop && matches!(wanted.channels, 1 | 3)) {
            refuse!(
                "cannot be prepared as {wanted} by {:?}; check the model file or the recipe",
                self.fit
            );
        }
        match (scale, self.scale) {
            (Scale::Raw, Scale::Levels { .. }) => refuse!(
                "holds values that are neither 0..1 nor 0..255, but the model expects brightness \
                 in one of those ranges; give it the pictures before they were standardized"
            ),
            (Scale::Levels { .. }, Scale::Raw) => refuse!(
                "holds ordinary pictures, but the model was trained on values that were neither \
                 0..1 nor 0..255; give it arrays scaled in the same way, or train on plain pixels"
            ),
            _ => {}
        }
        let has_table = wanted.is_table_row() || shape.is_some_and(|shape| shape.is_table_row());
        if has_table && shape != Some(wanted) {
            let describe = |shape: Option<Shape>| match shape {
                Some(shape) if shape.is_table_row() => format!("rows of {} numbers", shape.width),
                Some(shape) => format!("{shape} pictures"),
                None => "pictures".into(),
            };
            refuse!(
                "holds {}, but the model takes {}; give it data of the kind that it was made for",
                describe(shape),
                describe(Some(wanted))
            );
        }
        Ok(())
    }

    fn decode(&self, file: &mut dyn Encoded, out: &mut [u8]) -> Parsed<()> {
        picture::decode(file, self, |view| picture::fit(view, self, out))
    }
}

impl Pictures {
    /// Makes a model's input of these pictures, in parallel. An array that already has the
    /// model's shape is not copied, and files are never all held at full size.
    pub fn prepare(&self, how: &Preparation, progress: Progress) -> Result<Prepared> {
        how.accept(self.shape(), self.scale()).map_err(|flaw| flaw.in_file(self.origin()))?;
        match self.source() {
            Source::Files(paths) => self.decode_files(paths, how, progress),
            Source::Array { pixels, .. } if pixels.shape == how.shape => {
                Ok(Prepared { pixels: self.selected(pixels)?, skipped: Vec::new() })
            }
            Source::Array { pixels, .. } => match &pixels.values {
                Values::Bytes(values) => self.fit_array(pixels, values, how, progress),
                Values::Floats(values) => self.fit_array(pixels, values, how, progress),
            },
        }
    }

    fn selected(&self, pixels: &Pixels) -> Result<Pixels> {
        let Some(selection) = self.selection() else {
            return Ok(pixels.clone());
        };
        let value_bytes = if matches!(pixels.values, Values::Bytes(_)) { 1 } else { 4 };
        check_memory((selection.len() * pixels.shape.len() * value_bytes) as u64, &self.origin())?;
        Ok(pixels.select(selection))
    }

    fn decode_files(
        &self,
        paths: &[PathBuf],
        how: &Preparation,
        progress: Progress,
    ) -> Result<Prepared> {
        self.fill(how.shape, progress, |index, out| {
            how.decode(&mut picture::open(&paths[index])?, out)
        })
    }

    fn fit_array<T: Sample>(
        &self,
        pixels: &Pixels,
        values: &[T],
        how: &Preparation,
        progress: Progress,
    ) -> Result<Prepared> {
        self.fill(how.shape, progress, |index, out| {
            picture::fit(
                View { shape: pixels.shape, values: pixels.picture(values, index) },
                how,
                out,
            )
        })
    }

    /// Has `make` write each picture, given its index in the source, and closes the gaps that
    /// failures leave.
    fn fill<T: Sample>(
        &self,
        shape: Shape,
        progress: Progress,
        make: impl Fn(usize, &mut [T]) -> Parsed<()> + Sync,
    ) -> Result<Prepared> {
        let (count, size) = (self.len(), shape.len());
        let mut values =
            zeros(count.saturating_mul(size), &format!("{count} pictures of {shape}"))?;
        let done = AtomicU64::new(0);
        let skipped: Vec<(usize, Error)> = values
            .par_chunks_mut(size)
            .enumerate()
            .with_max_len(1)
            .filter_map(|(index, out)| {
                let made = make(self.original(index), out);
                progress(
                    "Preparing pictures",
                    done.fetch_add(1, Ordering::Relaxed) + 1,
                    count as u64,
                );
                made.err().map(|flaw| (index, flaw.in_file(self.name(index))))
            })
            .collect();

        for (earlier_gaps, (gap, _)) in skipped.iter().enumerate() {
            let next_gap = skipped.get(earlier_gaps + 1).map_or(count, |(index, _)| *index);
            values.copy_within((gap + 1) * size..next_gap * size, (gap - earlier_gaps) * size);
        }
        values.truncate((count - skipped.len()) * size);
        Ok(Prepared { pixels: Pixels { shape, values: T::values(values) }, skipped })
    }
}

/// Makes a model's input of one picture file that is already in memory, such as an upload.
pub fn prepare_encoded(name: &str, file_bytes: &[u8], how: &Preparation) -> Result<Pixels> {
    let prepare = || {
        how.accept(None, Scale::BYTES)?;
        let mut values = zeros(how.shape.len(), "the picture")?;
        how.decode(&mut Cursor::new(file_bytes), &mut values)?;
        Parsed::Ok(Pixels { shape: how.shape, values: Values::Bytes(Arc::new(values)) })
    };
    prepare().map_err(|flaw| flaw.in_file(name))
}
