//! Pictures as points in the span.

use purr_pictures::Values;

use crate::{InputShape, Inputs, Result};

pub struct Coordinates {
    values: Values,
    dimensions: usize,
    /// That of the pixels.
    divisor: f32,
}

impl Coordinates {
    pub fn new(rows: &[Vec<f64>], divisor: f32) -> Self {
        let values: Vec<_> = rows.iter().flatten().map(|&value| value as f32).collect();
        Self { values: Values::Floats(values.into()), dimensions: rows[0].len(), divisor }
    }
}

impl Inputs for Coordinates {
    fn shape(&self) -> InputShape {
        InputShape::Vector(self.dimensions)
    }

    fn divisor(&self) -> f32 {
        self.divisor
    }

    fn read(&self, indices: &[usize]) -> Result<Values> {
        Ok(self.values.select(self.dimensions, indices))
    }

    fn in_memory(&self) -> Option<&Values> {
        Some(&self.values)
    }
}
