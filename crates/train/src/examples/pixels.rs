//! Pictures as a model's inputs: in memory, or decoded as they are needed.

use purr_pictures::{Pictures, Pixels, Preparation, Values};

use super::inputs::{InputShape, Inputs};
use super::table::Table;
use crate::Result;

/// Prepared pictures in memory.
#[derive(Clone, Debug)]
pub struct ScaledPixels {
    pub pixels: Pixels,
    /// A model sees each value over this.
    pub divisor: f32,
}

impl Inputs for ScaledPixels {
    fn shape(&self) -> InputShape {
        InputShape::Picture(self.pixels.shape)
    }

    fn divisor(&self) -> f32 {
        self.divisor
    }

    fn read(&self, indices: &[usize]) -> Result<Values> {
        Ok(self.pixels.select(indices).values)
    }

    fn in_memory(&self) -> Option<&Values> {
        Some(&self.pixels.values)
    }
}

/// Prepared picture files in a temporary file, because all of them would not fit in memory.
#[derive(Clone)]
pub struct StoredPixels {
    pub table: Table<u8>,
    pub preparation: Preparation,
}

impl Inputs for StoredPixels {
    fn shape(&self) -> InputShape {
        InputShape::Picture(self.preparation.shape)
    }

    fn divisor(&self) -> f32 {
        self.preparation.scale.divisor()
    }

    fn read(&self, indices: &[usize]) -> Result<Values> {
        Ok(Values::Bytes(self.table.read(indices)?.into()))
    }
}

/// Pictures that are prepared anew for every batch, because all of them would not fit in memory.
pub struct StreamedPictures {
    pictures: Pictures,
    preparation: Preparation,
    fingerprints: Vec<u128>,
}

impl StreamedPictures {
    pub fn new(pictures: Pictures, preparation: Preparation) -> Self {
        Self { fingerprints: pictures.fingerprints(), pictures, preparation }
    }
}

impl Inputs for StreamedPictures {
    fn shape(&self) -> InputShape {
        InputShape::Picture(self.preparation.shape)
    }

    fn divisor(&self) -> f32 {
        self.preparation.scale.divisor()
    }

    fn read(&self, indices: &[usize]) -> Result<Values> {
        let prepared = self.pictures.select(indices).prepare(&self.preparation, &|_, _, _| ())?;
        Ok(prepared.whole()?.values)
    }

    fn fingerprints(&self) -> Option<&[u128]> {
        Some(&self.fingerprints)
    }
}
