//! Small grey versions of pictures.

use std::sync::Arc;

use purr_pictures::pixels::select_rows;
use purr_pictures::{Framing, Pictures, Pixels, Preparation, Scale, Shape, Values, Watcher};

use crate::Result;

/// Clones share the values.
#[derive(Clone, Default)]
pub struct Thumbnails(pub Arc<Vec<u8>>);

impl Thumbnails {
    /// Smaller pictures, such as two handwritten ones, look like copies when they are not.
    pub const SIDE: usize = 32;
    pub const SHAPE: Shape = Shape { height: Self::SIDE, width: Self::SIDE, channels: 1 };
    /// The bytes of one.
    pub const SIZE: usize = Self::SIDE * Self::SIDE;

    pub fn of(pixels: &Pixels) -> Result<Self> {
        Self::from_pictures(&Pictures::from_pixels("the pictures", pixels.clone(), Scale::BYTES))
    }

    pub fn from_pictures(pictures: &Pictures) -> Result<Self> {
        let how = Preparation::new(Self::SHAPE, Framing::Stretch, pictures.scale());
        let how = Preparation { rendering: Some(pictures.survey(Watcher::NONE)?), ..how };
        Ok(Self(match pictures.prepare(&how, &|_, _, _| ())?.whole()?.values {
            Values::Bytes(bytes) => bytes,
            Values::Floats(floats) => {
                floats.chunks(Self::SIZE).flat_map(stretched).collect::<Vec<_>>().into()
            }
        }))
    }

    pub fn len(&self) -> usize {
        self.0.len() / Self::SIZE
    }

    pub fn get(&self, index: usize) -> &[u8] {
        &self.0[index * Self::SIZE..][..Self::SIZE]
    }

    pub fn select(&self, indices: &[usize]) -> Self {
        Self(select_rows(&self.0, Self::SIZE, indices).into())
    }
}

/// From its darkest value to its brightest, since floats may have any range.
fn stretched(values: &[f32]) -> impl Iterator<Item = u8> {
    let low = values.iter().copied().fold(f32::MAX, f32::min);
    let high = values.iter().copied().fold(f32::MIN, f32::max);
    values.iter().map(move |value| ((value - low) / (high - low) * 255.0) as u8)
}
