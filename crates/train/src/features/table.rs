//! The features of some pictures.

use std::ops::Range;

use purr_pictures::Values;
use purr_pictures::pixels::select_rows;

use crate::{InputShape, Inputs, Result};

/// A row for each picture.
#[derive(Clone)]
pub struct Features {
    pub values: Vec<f32>,
    pub width: usize,
    /// Of each picture, together with the backbone's weights.
    pub fingerprints: Vec<u128>,
}

impl Features {
    pub fn rows(&self) -> impl Iterator<Item = &[f32]> {
        self.values.chunks(self.width)
    }

    pub fn row(&self, index: usize) -> &[f32] {
        &self.values[index * self.width..][..self.width]
    }

    /// Just these `parts` of every row.
    pub fn columns(&self, parts: &[Range<usize>]) -> Self {
        let of_rows = self.rows().flat_map(|row| parts.iter().map(|part| &row[part.clone()]));
        let (values, width) =
            (of_rows.collect::<Vec<_>>().concat(), parts.iter().map(Range::len).sum());
        Self { values, width, fingerprints: self.fingerprints.clone() }
    }

    pub fn select(&self, indices: &[usize]) -> Self {
        let fingerprints = select_rows(&self.fingerprints, 1, indices);
        Self { values: select_rows(&self.values, self.width, indices), fingerprints, ..*self }
    }
}

impl Inputs for Features {
    fn shape(&self) -> InputShape {
        InputShape::Vector(self.width)
    }

    fn read(&self, indices: &[usize]) -> Result<Values> {
        Ok(Values::Floats(select_rows(&self.values, self.width, indices).into()))
    }
}
