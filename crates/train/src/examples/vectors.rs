//! Inputs that are plain vectors in memory: standardized features, or coordinates in a span.

use purr_pictures::Values;

use super::inputs::{InputShape, Inputs};
use crate::Result;

pub struct Vectors {
    pub values: Values,
    /// The number of values in one vector.
    pub width: usize,
    /// See [`Inputs::divisor`].
    pub divisor: f32,
    /// See [`Inputs::fingerprints`].
    pub fingerprints: Option<Vec<u128>>,
}

impl Inputs for Vectors {
    fn shape(&self) -> InputShape {
        InputShape::Vector(self.width)
    }

    fn divisor(&self) -> f32 {
        self.divisor
    }

    fn read(&self, indices: &[usize]) -> Result<Values> {
        Ok(self.values.select(self.width, indices))
    }

    fn in_memory(&self) -> Option<&Values> {
        Some(&self.values)
    }

    fn fingerprints(&self) -> Option<&[u128]> {
        self.fingerprints.as_deref()
    }
}
