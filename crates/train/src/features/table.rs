//! The features of some pictures.

use std::ops::Range;
use std::sync::Arc;

use purr_pictures::Values;
use purr_pictures::pixels::select_rows;

use crate::{InputShape, Inputs, Result};

/// A row for each picture. Clones share the values.
#[derive(Clone)]
pub struct Features {
    pub values: Arc<Vec<f32>>,
    pub width: usize,
    /// Of each picture, together with the backbone's weights.
    pub fingerprints: Vec<u128>,
}

/// Just some `parts` of every row, as a head sees them.
pub struct ChosenFeatures {
    pub all: Features,
    pub parts: Vec<Range<usize>>,
}

impl Features {
    pub fn rows(&self) -> impl Iterator<Item = &[f32]> {
        self.values.chunks(self.width)
    }

    pub fn row(&self, index: usize) -> &[f32] {
        &self.values[index * self.width..][..self.width]
    }

    pub fn select(&self, indices: &[usize]) -> Self {
        let fingerprints = select_rows(&self.fingerprints, 1, indices);
        Self {
            values: select_rows(&self.values, self.width, indices).into(),
            fingerprints,
            ..*self
        }
    }
}

impl Inputs for ChosenFeatures {
    fn shape(&self) -> InputShape {
        InputShape::Vector(self.parts.iter().map(Range::len).sum())
    }

    fn read(&self, indices: &[usize]) -> Result<Values> {
        let of_row = |&index| self.parts.iter().map(move |part| &self.all.row(index)[part.clone()]);
        Ok(Values::Floats(indices.iter().flat_map(of_row).collect::<Vec<_>>().concat().into()))
    }
}
