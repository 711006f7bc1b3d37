//! Copying a buffer on its device.

use cubecl::prelude::*;

use super::buffer::Buffer;
use super::launch::{Grid, launch};

impl Buffer {
    pub fn copy(&self) -> Self {
        let copy = self.empty_like();
        self.copy_to(&copy);
        copy
    }

    pub fn copy_to(&self, target: &Self) {
        assert_eq!(self.len(), target.len(), "the values do not fit");
        launch!(copy, Grid::each(self), self.arg(), target.arg(), self.len());
    }
}

#[cube(launch_unchecked)]
fn copy(source: &[u32], target: &mut [u32], len: usize) {
    if ABSOLUTE_POS < len {
        target[ABSOLUTE_POS] = source[ABSOLUTE_POS];
    }
}
