//! The features of some pictures.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use purr_pictures::Values;
use purr_pictures::pixels::select_rows;

use crate::copies::Thumbnails;
use crate::examples::Table;
use crate::{InputShape, Inputs, Result};

/// A row for each picture. Clones and selections share the values.
#[derive(Clone)]
pub struct Features {
    pub values: Table<f32>,
    pub width: usize,
    /// Of each picture, together with the backbone's weights.
    pub fingerprints: Arc<Vec<u128>>,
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
        let (values, thumbnails) =
            (Table::of_values(&values, width), Thumbnails(Table::of_values(&[], 1)));
        Self { values, width, fingerprints: Arc::default(), thumbnails }
    }

    pub fn rows(&self) -> impl Iterator<Item = Result<Cow<'_, [f32]>>> {
        (0..self.values.len()).map(|index| self.row(index))
    }

    pub fn row(&self, index: usize) -> Result<Cow<'_, [f32]>> {
        self.values.row(index)
    }

    /// One table after another, of which there must be some.
    pub fn joined(mut tables: Vec<Self>) -> Result<Self> {
        let [first, _, ..] = &tables[..] else { return Ok(tables.remove(0)) };
        let (values, thumbnails): (Vec<_>, Vec<_>) =
            tables.iter().map(|table| (&table.values, &table.thumbnails.0)).unzip();
        let fingerprints = tables.iter().flat_map(|table| table.fingerprints.iter().copied());
        Ok(Self {
            values: Table::joined(&values, first.width)?,
            width: first.width,
            fingerprints: fingerprints.collect::<Vec<_>>().into(),
            thumbnails: Thumbnails(Table::joined(&thumbnails, Thumbnails::SIZE)?),
        })
    }

    pub fn select(&self, indices: &[usize]) -> Self {
        Self {
            values: self.values.select(indices),
            width: self.width,
            fingerprints: select_rows(&self.fingerprints, 1, indices).into(),
            thumbnails: Thumbnails(self.thumbnails.0.select(indices)),
        }
    }
}

impl Inputs for ChosenFeatures {
    fn shape(&self) -> InputShape {
        InputShape::Vector(self.parts.iter().map(Range::len).sum())
    }

    fn read(&self, indices: &[usize]) -> Result<Values> {
        let mut values = Vec::with_capacity(indices.len() * self.shape().size());
        for &index in indices {
            let row = self.all.row(self.rows[index])?;
            self.parts.iter().for_each(|part| values.extend_from_slice(&row[part.clone()]));
        }
        Ok(Values::Floats(values.into()))
    }
}
