//! What a model is shown, wherever it is kept.

use purr_pictures::{Shape, Values};

use crate::Result;

/// The inputs of some examples. The loop asks for a batch at a time, so they need not be in memory.
pub trait Inputs: Sync {
    fn shape(&self) -> InputShape;

    /// A model sees each value over this.
    fn divisor(&self) -> f32 {
        1.0
    }

    /// The values of the inputs at `indices`, in that order.
    fn read(&self, indices: &[usize]) -> Result<Values>;

    /// All the values, if they are in memory. Batches in order then need no copy.
    fn in_memory(&self) -> Option<&Values> {
        None
    }

    /// What each input was made from, where the values are slow to get or depend on the device.
    fn fingerprints(&self) -> Option<&[u128]> {
        None
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputShape {
    Picture(Shape),
    /// So many numbers, none of which is another's neighbour.
    Vector(usize),
}

impl InputShape {
    /// The number of values in one input.
    pub fn size(self) -> usize {
        match self {
            Self::Picture(shape) => shape.len(),
            Self::Vector(size) => size,
        }
    }
}

impl Inputs for Box<dyn Inputs> {
    fn shape(&self) -> InputShape {
        (**self).shape()
    }

    fn divisor(&self) -> f32 {
        (**self).divisor()
    }

    fn read(&self, indices: &[usize]) -> Result<Values> {
        (**self).read(indices)
    }

    fn in_memory(&self) -> Option<&Values> {
        (**self).in_memory()
    }

    fn fingerprints(&self) -> Option<&[u128]> {
        (**self).fingerprints()
    }
}
