//! Moving tiles between pictures and their transforms.

use std::ops::Range;

use super::points::Points;
use super::transforms::{Output, OutputBackward, Patch, Transform, transform};
use super::{PATCH, POINTS, TILE};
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

    /// The pixels of a tile widened to `SIDE`, row after row; `None` outside the picture.
    #[inline(always)]
    fn pixels<const SIDE: usize, const AREA: usize>(self, tile: usize) -> [Option<usize>; AREA] {
        let Geometry { height, width, .. } = self.shape;
        let (band, margin) = (tile / self.across, (SIDE - TILE) / 2);
        let (picture, top, left) =
            (band / self.down, band % self.down * TILE, tile % self.across * TILE);
        let mut pixels = [None; AREA];
        for (index, pixel) in pixels.iter_mut().enumerate() {
            let y = (top + index / SIDE).wrapping_sub(margin);
            let x = (left + index % SIDE).wrapping_sub(margin);
            if y < height && x < width {
                *pixel = Some((picture * height + y) * width + x);
            }
        }
        pixels
    }

    pub fn transform_patches(self, input: &[f32], tiles: Range<usize>, points: &mut Points) {
        vectorized!(simd => self.spread::<_, Patch, PATCH, POINTS>(simd, input, tiles, points))
    }

    pub fn transform_gradients(self, gradient: &[f32], tiles: Range<usize>, points: &mut Points) {
        vectorized!(simd => self.spread::<_, OutputBackward, TILE, { TILE * TILE }>(simd, gradient, tiles, points))
    }

    #[inline(always)]
    fn spread<S: Simd, T: Transform<SIDE, PATCH>, const SIDE: usize, const AREA: usize>(
        self,
        simd: S,
        pictures: &[f32],
        tiles: Range<usize>,
        points: &mut Points,
    ) {
        let channels = points.dims[1];
        for (row, tile) in tiles.enumerate() {
            let pixels = self.pixels::<SIDE, AREA>(tile);
            for at in (0..channels).step_by(lanes(simd)) {
                transform::<S, T, SIDE, PATCH>(
                    simd,
                    #[inline(always)]
                    |index| match pixels[index] {
                        // Lanes past the last channel hold the next pixel, and are never used.
                        Some(pixel) => load(simd, &pictures[pixel * channels + at..]),
                        None => splat(simd, 0.0),
                    },
                    #[inline(always)]
                    |point, value| points.store(simd, point, row, at, value),
                );
            }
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
        vectorized!(simd => for (row, tile) in tiles.enumerate() {
            let pixels = self.pixels::<TILE, { TILE * TILE }>(tile);
            for at in (0..outputs).step_by(lanes(simd)) {
                transform::<_, Output, _, _>(
                    simd,
                    #[inline(always)] |point| products.load(simd, point, row, at),
                    #[inline(always)] |index, value| if let Some(pixel) = pixels[index] {
                        let start = (pixel - first_pixel) * outputs;
                        store(simd, value, &mut output[start + at..start + outputs]);
                    },
                );
            }
        })
    }
}
