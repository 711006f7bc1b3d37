//! Small grey versions of pictures.

use purr_models::in_batches;
use purr_pictures::{Framing, Pictures, Pixels, Preparation, Scale, Shape, Values, Watcher};

use crate::Result;
use crate::examples::{Table, TableDraft};

const VALUES_AT_ONCE: usize = 8 << 20;

#[derive(Clone)]
pub struct Thumbnails(pub Table<u8>);

impl Thumbnails {
    /// Smaller pictures, such as two handwritten ones, look like copies when they are not.
    pub const SIDE: usize = 32;
    pub const SHAPE: Shape = Shape { height: Self::SIDE, width: Self::SIDE, channels: 1 };
    /// The bytes of one.
    pub const SIZE: usize = Self::SIDE * Self::SIDE;

    /// Of `count` pictures of this `shape`, which `pixels` gives a few at a time.
    pub fn of(
        count: usize,
        shape: Shape,
        pixels: impl Fn(&[usize]) -> Result<Pixels>,
    ) -> Result<Self> {
        let mut all = TableDraft::new(count, Self::SIZE)?;
        for some in in_batches(count, VALUES_AT_ONCE.div_ceil(shape.len())) {
            all.write(some.start, &Self::shrink(&pixels(&Vec::from_iter(some.clone()))?)?)?;
        }
        Ok(Self(all.finish(0..count)))
    }

    /// Of pictures that have not been prepared.
    pub fn from_pictures(pictures: &Pictures) -> Result<Self> {
        let how = Preparation::new(Self::SHAPE, Framing::Stretch, pictures.scale());
        let how = Preparation { rendering: Some(pictures.survey(Watcher::NONE)?), ..how };
        Self::of(pictures.len(), Self::SHAPE, |some| {
            Ok(pictures.select(some).prepare(&how, &|_, _, _| ())?.whole()?)
        })
    }

    /// The thumbnail of each of these `pixels`, one after another.
    pub fn shrink(pixels: &Pixels) -> Result<Vec<u8>> {
        let pictures = Pictures::from_pixels("the pictures", pixels.clone(), Scale::BYTES);
        let how = Preparation::new(Self::SHAPE, Framing::Stretch, Scale::BYTES);
        Ok(match pictures.prepare(&how, &|_, _, _| ())?.whole()?.values {
            Values::Bytes(bytes) => bytes.to_vec(),
            Values::Floats(floats) => floats.chunks(Self::SIZE).flat_map(stretched).collect(),
        })
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }
}

/// From its darkest value to its brightest, since floats may have any range.
fn stretched(values: &[f32]) -> impl Iterator<Item = u8> {
    let low = values.iter().copied().fold(f32::MAX, f32::min);
    let high = values.iter().copied().fold(f32::MIN, f32::max);
    values.iter().map(move |value| ((value - low) / (high - low) * 255.0) as u8)
}
