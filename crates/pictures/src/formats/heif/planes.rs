//! A picture as video codecs give it: one plane of brightness, and perhaps two smaller of colour.

use fast_image_resize::FilterType;

use crate::Shape;
use crate::flaw::{Flaw, Parsed};
use crate::formats::ycbcr::Coding;
use crate::resize::resize;
use crate::turn::Turn;
use crate::view::View;

pub(super) struct Planes {
    pub width: usize,
    pub height: usize,
    /// How many pixels across, and how many down, share their colour.
    pub subsampling: (usize, usize),
    pub values: Vec<Vec<u8>>,
    pub coding: Coding,
}

impl Planes {
    /// An empty picture of this size that tiles like `self` can be pasted into.
    pub fn canvas(&self, width: usize, height: usize) -> Self {
        let mut canvas = Self { width, height, values: Vec::new(), ..*self };
        canvas.values =
            (0..self.values.len()).map(|plane| vec![0; canvas.shape(plane).len()]).collect();
        canvas
    }

    /// Copies as much of `tile` as fits, with its corner at `left` and `top`.
    pub fn paste(&mut self, tile: &Self, left: usize, top: usize) -> Parsed<()> {
        if (tile.subsampling, tile.values.len()) != (self.subsampling, self.values.len()) {
            return Err(Flaw::damaged("its tiles do not match"));
        }
        for (plane, source) in tile.values.iter().enumerate() {
            let ((across, down), width) = (self.steps(plane), self.shape(plane).width);
            let rows = self.values[plane].chunks_exact_mut(width).skip(top / down);
            for (row, source) in rows.zip(source.chunks_exact(tile.shape(plane).width)) {
                let row = &mut row[left / across..];
                let length = row.len().min(source.len());
                row[..length].copy_from_slice(&source[..length]);
            }
        }
        Ok(())
    }

    /// One plane's part of `[left, top, width, height]`, brought to the size `to`.
    pub fn resized(
        &self,
        plane: usize,
        window: [f64; 4],
        to: Shape,
        turn: &mut Turn,
    ) -> Parsed<Vec<u8>> {
        let (across, down) = self.steps(plane);
        let [left, top, width, height] = window;
        let (across, down) = (across as f64, down as f64);
        let window = [left / across, top / down, width / across, height / down];
        let filter =
            if window[2] < to.width as f64 { FilterType::Bilinear } else { FilterType::Box };
        let view = View { shape: self.shape(plane), values: &self.values[plane] };
        resize(view, window, Shape { channels: 1, ..to }, filter, turn)
    }

    pub fn shape(&self, plane: usize) -> Shape {
        let (across, down) = self.steps(plane);
        Shape {
            height: self.height.div_ceil(down),
            width: self.width.div_ceil(across),
            channels: 1,
        }
    }

    fn steps(&self, plane: usize) -> (usize, usize) {
        if plane == 0 { (1, 1) } else { self.subsampling }
    }
}

/// A value of 10 or 12 bits in 8. These are photos, which fill their scale, so none needs a range.
pub(super) fn narrowed(value: u16, bits: usize) -> u8 {
    let half = 1 << (bits - 9);
    (value.saturating_add(half) >> (bits - 8)).min(255) as u8
}
