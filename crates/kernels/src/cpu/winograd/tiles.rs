//! Moving tiles between pictures and their transforms.

use std::ops::Range;

use super::points::Points;
use super::transforms::{Output, OutputBackward, PATCH, Patch, TILE, Transform, transform};
use crate::cpu::memory::{LINE, prefetch};
use crate::cpu::simd::*;
use crate::ops::window::Geometry;

/// The 4x4 tiles that cover a batch, numbered band after band and picture after picture.
#[derive(Clone, Copy)]
pub struct Tiles {
    pub shape: Geometry,
    down: usize,
    pub across: usize,
}

impl Tiles {
    pub fn new(shape: Geometry) -> Self {
        Self { shape, down: shape.height.div_ceil(TILE), across: shape.width.div_ceil(TILE) }
    }

    pub fn count(self) -> usize {
        self.shape.batch * self.down * self.across
    }

    pub fn first_pixel_of_band(self, band: usize) -> usize {
        (band / self.down * self.shape.height + band % self.down * TILE) * self.shape.width
    }

    /// Where each pixel of a tile, widened to `SIDE`, starts in `pictures`; `outside` for those beyond the edge.
    ///
    /// `pictures` holds `channels` floats a pixel, from `first_pixel` on.
    #[inline(always)]
    fn locate<const SIDE: usize>(
        self,
        tile: usize,
        pictures: *const [f32],
        first_pixel: usize,
        outside: *const [f32],
    ) -> [[*const f32; SIDE]; SIDE] {
        let (Geometry { height, width, .. }, channels) = (self.shape, outside.len());
        let (band, margin) = (tile / self.across, (SIDE - TILE) / 2);
        let (picture, top, left) =
            (band / self.down, band % self.down * TILE, tile % self.across * TILE);
        let mut starts = [[outside.cast(); SIDE]; SIDE];
        for (y, starts) in (top..).map(|y| y.wrapping_sub(margin)).zip(&mut starts) {
            if y >= height {
                continue;
            }
            let row = ((picture * height + y) * width).wrapping_sub(first_pixel);
            assert!(row < pictures.len() && (row + width) * channels <= pictures.len());
            let row = pictures.cast::<f32>().wrapping_add(row * channels);
            for (x, start) in (left..).map(|x| x.wrapping_sub(margin)).zip(starts) {
                if x < width {
                    *start = row.wrapping_add(x * channels);
                }
            }
        }
        // The tile below is next but a few. The CPU does not foresee a walk through several rows at once.
        let corner =
            ((picture * height + top + TILE + margin) * width + left).wrapping_sub(first_pixel);
        for y in 0..TILE {
            let run = pictures.cast::<f32>().wrapping_add((corner + y * width) * channels);
            (0..TILE * channels).step_by(LINE).for_each(|at| prefetch(run.wrapping_add(at)));
        }
        starts
    }

    pub fn transform_patches(self, input: &[f32], tiles: Range<usize>, points: &mut Points) {
        vectorized!(simd => self.spread::<_, Patch, PATCH>(simd, input, tiles, points))
    }

    pub fn transform_gradients(self, gradient: &[f32], tiles: Range<usize>, points: &mut Points) {
        vectorized!(simd => self.spread::<_, OutputBackward, TILE>(simd, gradient, tiles, points))
    }

    #[inline(always)]
    fn spread<S: Simd, T: Transform<SIDE, PATCH>, const SIDE: usize>(
        self,
        simd: S,
        pictures: &[f32],
        tiles: Range<usize>,
        points: &mut Points,
    ) {
        let channels = points.dims[1];
        let zeros = vec![0.0; channels];
        for (row, tile) in tiles.enumerate() {
            let pixels = self.locate::<SIDE>(tile, pictures, 0, &zeros[..]);
            // SAFETY: `locate` and `row_mut` check that each place has `channels` floats.
            unsafe {
                transform::<S, T, SIDE, PATCH>(
                    simd,
                    channels,
                    |y, x| pixels[y][x],
                    points.row_mut(row),
                )
            };
        }
    }

    /// `output` starts at `first_pixel`.
    pub fn write_outputs(
        self,
        products: &Points,
        tiles: Range<usize>,
        output: &mut [f32],
        first_pixel: usize,
    ) {
        let outputs = products.dims[1];
        let mut discarded = vec![0.0; outputs];
        let (output, discarded): (*mut [f32], *mut [f32]) = (output, &mut discarded[..]);
        vectorized!(simd => for (row, tile) in tiles.enumerate() {
            let pixels = self.locate::<TILE>(tile, output, first_pixel, discarded);
            // SAFETY: `row` and `locate` check that each place has `outputs` floats, and the pixels
            // lie in slices that are borrowed for writing.
            unsafe { transform::<_, Output, _, _>(simd, outputs, products.row(row), |y, x| pixels[y][x].cast_mut()) };
        })
    }
}
