//! Convolution of any size and stride, as the product of each output pixel's patch with the weights.
//!
//! Patches are gathered a block at a time, so they never leave the cache.

use std::borrow::Cow;
use std::ops::Range;

use super::columns::rows_of;
use super::epilogue::CpuEpilogue;
use super::matrix::{Matrix, MatrixMut};
use super::memory::{LINE, Scratch, arbitrary};
use super::pack::to_rows;
use super::product::{TILE_ROWS, Write, multiply, product};
use super::simd::vectorized;
use super::threads::{MEMORY_COST, Shares, pieces, total};
use crate::ops::window::Geometry;

const BLOCK_PIXELS: usize = 16 * TILE_ROWS;

pub fn forward(shape: Geometry, input: &[f32], weights: Matrix, epilogue: CpuEpilogue) -> Vec<f32> {
    let [outputs, patch_len] = weights.dims();
    let (layout, padded) = (Padded::new(shape), pad(shape, input));
    if shape.output_pixels() <= 2 * outputs {
        // The weights outweigh the patches, so it is they that the threads should share out.
        let mut scratch = Scratch::new(shape.output_pixels() * patch_len + LINE);
        let patches = layout.gather(&padded, 0..shape.output_pixels(), &mut scratch);
        return product(patches, weights.transposed(), |block| epilogue.apply(block));
    }
    let mut output = arbitrary(shape.output_pixels() * outputs);
    let shares = Shares::new(shape.output_pixels(), output.len() * (patch_len + MEMORY_COST));
    shares.fill(&mut output, outputs, |share, output| {
        let mut scratch = Scratch::new(BLOCK_PIXELS * patch_len + LINE);
        for (pixels, output) in
            pieces(share, BLOCK_PIXELS).zip(output.chunks_mut(BLOCK_PIXELS * outputs))
        {
            let patches = layout.gather(&padded, pixels.clone(), &mut scratch);
            multiply(
                patches,
                weights.transposed(),
                &mut MatrixMut::new(output, outputs),
                Write::Replace,
            );
            epilogue.apply_to_rows(output, pixels.start, outputs);
        }
    });
    output
}

pub fn weight_gradient(shape: Geometry, input: &[f32], gradient: Matrix) -> Vec<f32> {
    let [pixels, outputs] = gradient.dims();
    let (layout, padded) = (Padded::new(shape), pad(shape, input));
    let patch_len = layout.patch_len();
    let transposed =
        total(Shares::new(pixels, pixels * outputs * (patch_len + MEMORY_COST)).run(|share| {
            let mut scratch = Scratch::new(BLOCK_PIXELS * patch_len + LINE);
            let mut sums = vec![0.0; patch_len * outputs];
            for pixels in pieces(share, BLOCK_PIXELS) {
                let patches = layout.gather(&padded, pixels.clone(), &mut scratch).transposed();
                multiply(
                    patches,
                    gradient.some_rows(pixels),
                    &mut MatrixMut::new(&mut sums, outputs),
                    Write::Add,
                );
            }
            sums
        }));
    to_rows(Matrix::new(&transposed, outputs).transposed())
}

pub fn input_gradient(shape: Geometry, weights: Matrix, gradient: Matrix) -> Vec<f32> {
    let [outputs, patch_len] = weights.dims();
    let layout = Padded::new(shape);
    let pixels_each = shape.output_pixels() / shape.batch;
    let mut result = arbitrary(shape.batch * shape.picture_len());
    let shares = Shares::new(shape.batch, shape.output_pixels() * outputs * patch_len);
    shares.fill(&mut result, shape.picture_len(), |pictures, result| {
        let mut scratch = Scratch::new(BLOCK_PIXELS * patch_len);
        let mut padded = vec![0.0; pictures.len() * layout.picture_len];
        let gradient = gradient.some_rows(pictures.start * pixels_each..pictures.end * pixels_each);
        for pixels in pieces(0..pictures.len() * pixels_each, BLOCK_PIXELS) {
            let patches = &mut scratch[..pixels.len() * patch_len];
            multiply(
                gradient.some_rows(pixels.clone()),
                weights,
                &mut MatrixMut::new(patches, patch_len),
                Write::Replace,
            );
            let mut runs = patches.chunks(layout.run_len);
            layout.each_run(pixels, |start| {
                let run = runs.next().expect("a run for each row of each patch");
                padded[start..].iter_mut().zip(run).for_each(|(sum, value)| *sum += value);
            });
        }
        for (row, result) in result.chunks_mut(shape.width * shape.channels).enumerate() {
            result.copy_from_slice(&padded[layout.start_of_row(row)..][..result.len()]);
        }
    });
    result
}

/// The pictures with a border of zeros, so that no patch needs a special case.
fn pad(shape: Geometry, input: &[f32]) -> Cow<'_, [f32]> {
    if shape.window.padding == 0 {
        return Cow::Borrowed(input);
    }
    let layout = Padded::new(shape);
    let mut padded = arbitrary(shape.batch * layout.picture_len);
    Shares::new(shape.batch, padded.len() * MEMORY_COST).fill(
        &mut padded,
        layout.picture_len,
        |pictures, padded| {
            padded.fill(0.0);
            let input = rows_of(input, &pictures, shape.picture_len());
            for (row, values) in input.chunks(shape.width * shape.channels).enumerate() {
                padded[layout.start_of_row(row)..][..values.len()].copy_from_slice(values);
            }
        },
    );
    Cow::Owned(padded)
}

/// Out of line, or the compiler would merge it with the fixed-size copy into one slow call.
#[cold]
#[inline(never)]
fn copy_last_values(source: &[f32], target: &mut [f32]) {
    target[..source.len()].copy_from_slice(source);
}

/// Where things lie in padded pictures.
#[derive(Clone, Copy)]
pub struct Padded {
    shape: Geometry,
    row_len: usize,
    pub picture_len: usize,
    /// One row of a patch, which lies in one piece.
    pub run_len: usize,
}

impl Padded {
    pub fn new(shape: Geometry) -> Self {
        let border = 2 * shape.window.padding;
        let row_len = (shape.width + border) * shape.channels;
        let run_len = shape.window.size * shape.channels;
        Self { shape, row_len, picture_len: (shape.height + border) * row_len, run_len }
    }

    pub fn patch_len(self) -> usize {
        self.shape.window.size * self.run_len
    }

    /// The first real value of a row, counting rows through all pictures.
    pub fn start_of_row(self, row: usize) -> usize {
        let Geometry { height, channels, window, .. } = self.shape;
        row / height * self.picture_len
            + (row % height + window.padding) * self.row_len
            + window.padding * channels
    }

    /// Calls `visit` with the start of each row of the patch of each of these output pixels.
    #[inline(always)]
    pub fn each_run(self, pixels: Range<usize>, mut visit: impl FnMut(usize)) {
        let Geometry { channels, window, .. } = self.shape;
        let [height, width] = self.shape.output_sides();
        let mut first_x = pixels.start % width;
        for row in pixels.start / width..pixels.end.div_ceil(width) {
            let top = row / height * self.picture_len + row % height * window.stride * self.row_len;
            for x in first_x..width.min(pixels.end - row * width) {
                for y in 0..window.size {
                    visit(top + y * self.row_len + x * window.stride * channels);
                }
            }
            first_x = 0;
        }
    }

    /// `scratch` needs a spare cache line at its end.
    fn gather<'a>(
        self,
        padded: &[f32],
        pixels: Range<usize>,
        scratch: &'a mut [f32],
    ) -> Matrix<'a> {
        let len = pixels.len() * self.patch_len();
        vectorized!(_ => match self.run_len {
            ..=4 => self.copy_runs::<4>(padded, pixels, scratch),
            _ => self.copy_runs::<LINE>(padded, pixels, scratch),
        });
        Matrix::new(&scratch[..len], self.patch_len())
    }

    /// Copies of a fixed size are far quicker than exact ones, and the next run covers the excess.
    #[inline(always)]
    fn copy_runs<const SIZE: usize>(
        self,
        padded: &[f32],
        pixels: Range<usize>,
        scratch: &mut [f32],
    ) {
        let mut filled = 0;
        self.each_run(
            pixels,
            #[inline(always)]
            |start| {
                let mut at = 0;
                while at < self.run_len {
                    let (source, target) =
                        (&padded[start + at..], &mut scratch[filled + at..][..SIZE]);
                    match source.first_chunk::<SIZE>() {
                        Some(whole) => target.copy_from_slice(whole),
                        None => copy_last_values(source, target),
                    }
                    at += SIZE;
                }
                filled += self.run_len;
            },
        );
    }
}
