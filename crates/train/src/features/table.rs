//! The features of some pictures.

use std::ops::Range;
use std::sync::Arc;

use purr_pictures::Values;
use purr_pictures::pixels::select_rows;

use crate::copies::Thumbnails;
use crate::{InputShape, Inputs, Result};

/// A row for each picture. Clones share the values.
#[derive(Clone)]
pub struct Features {
    pub values: Arc<Vec<f32>>,
    pub width: usize,
    /// Of each picture, together with the backbone's weights.
    pub fingerprints: Vec<u128>,
    /// Kept with the features, so that a cached picture need not be decoded to find its copies.
    pub thumbnails: Thumbnails,
}

/// Just some `parts` of some `rows`, as a head sees them.
pub struct ChosenFeatures {
    pub all: Features,
    pub rows: Vec<usize>,
    pub parts: Vec<Range<usize>>,
}

impl Features {
    #[cfg(test)]
    pub fn of_values(values: Vec<f32>, width: usize) -> Self {
        Self {
            values: values.into(),
            width,
            fingerprints: Vec::new(),
            thumbnails: Thumbnails::default(),
        }
    }

    pub fn rows(&self) -> impl Iterator<Item = &[f32]> {
        self.values.chunks(self.width)
    }

    pub fn row(&self, index: usize) -> &[f32] {
        &self.values[index * self.width..][..self.width]
    }

    /// One table after another, of which there must be some.
    pub fn joined(tables: Vec<Self>) -> Self {
        let append = |mut all: Self, more: Self| {
            Arc::make_mut(&mut all.values).extend(more.values.iter());
            Arc::make_mut(&mut all.thumbnails.0).extend(more.thumbnails.0.iter());
            all.fingerprints.extend(more.fingerprints);
            all
        };
        tables.into_iter().reduce(append).expect("there is a training split")
    }

    pub fn select(&self, indices: &[usize]) -> Self {
        let fingerprints = select_rows(&self.fingerprints, 1, indices);
        Self {
            values: select_rows(&self.values, self.width, indices).into(),
            fingerprints,
            thumbnails: self.thumbnails.select(indices),
            ..*self
        }
    }
}

impl Inputs for ChosenFeatures {
    fn shape(&self) -> InputShape {
        InputShape::Vector(self.parts.iter().map(Range::len).sum())
    }

    fn read(&self, indices: &[usize]) -> Result<Values> {
        let of_row = |&index: &usize| {
            self.parts.iter().map(move |part| &self.all.row(self.rows[index])[part.clone()])
        };
        Ok(Values::Floats(indices.iter().flat_map(of_row).collect::<Vec<_>>().concat().into()))
    }
}
