//! The features of some pictures.

use purr_pictures::pixels::select_rows;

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

    pub fn select(&self, indices: &[usize]) -> Self {
        let fingerprints = select_rows(&self.fingerprints, 1, indices);
        Self { values: select_rows(&self.values, self.width, indices), fingerprints, ..*self }
    }
}
