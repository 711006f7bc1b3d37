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
use super::panels::Panels;
use super::product::{TILE_ROWS, Write, multiply};
use super::simd::vectorized;
use super::threads::{MEMORY_COST, Shares, even_ranges, in_parallel, pieces, shares_for, total};
use crate::Window;
use crate::ops::window::Geometry;

const BLOCK_PIXELS: usize = 16 * TILE_ROWS;

/// `weights` have one output a column.
pub fn forward(
    shape: Geometry,
    input: &[f32],
    weights: &Panels,
    epilogue: CpuEpilogue,
) -> Vec<f32> {
    const AT_ONCE: usize = 5 * TILE_ROWS;
    let epilogue = CpuEpilogue { is_rough: false, ..epilogue };
    let ([patch_len, outputs], pixels) = (weights.dims, shape.output_pixels());
    let (layout, padded) = (Padded::new(shape), pad(shape, input));
    let threads = shares_for(pixels.max(4) * outputs * (patch_len + MEMORY_COST));
    // Where the weights outweigh the patches, it is they that the threads should share out.
    let columns = weights.column_ranges(if pixels < outputs { threads } else { 1 });
    let rows: Vec<_> = even_ranges(pixels, threads / columns.len(), TILE_ROWS).collect();
    let mut output = arbitrary(pixels * outputs);
    in_parallel(MatrixMut::new(&mut output, outputs).into_blocks(&rows, &columns), |mut block| {
        let (mut scratch, share) = (None, block.rows.clone());
        for rows in even_ranges(share.len(), share.len().div_ceil(AT_ONCE), TILE_ROWS) {
            let pixels = share.start + rows.start..share.start + rows.end;
            let patches = if shape.window == Window::tiling(1) {
                Matrix::new(input, patch_len).some_rows(pixels.clone())
            } else {
                let scratch =
                    scratch.get_or_insert_with(|| Scratch::new(AT_ONCE * patch_len + LINE));
                layout.gather(&padded, pixels.clone(), scratch)
            };
            let part = &mut block.part(pixels, block.columns.clone());
            weights.multiply(patches, &epilogue, part);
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

/// Where things lie in padded pictures.
#[derive(Clone, Copy)]
pub struct Padded {
    shape: Geometry,
    pub row_len: usize,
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

    /// Those of one patch.
    #[inline(always)]
    pub fn runs(self) -> usize {
        self.shape.window.size
    }

    pub fn patch_len(self) -> usize {
        self.runs() * self.run_len
    }

    /// The first real value of a row, counting rows through all pictures.
    pub fn start_of_row(self, row: usize) -> usize {
        let Geometry { height, channels, window, .. } = self.shape;
        row / height * self.picture_len
            + (row % height + window.padding) * self.row_len
            + window.padding * channels
    }

    /// Calls `visit` with the start of the patch of each of these output pixels.
    #[inline(always)]
    pub fn each_patch(self, pixels: Range<usize>, mut visit: impl FnMut(usize)) {
        let Geometry { channels, window, .. } = self.shape;
        let [height, width] = self.shape.output_sides();
        let mut first_x = pixels.start % width;
        for row in pixels.start / width..pixels.end.div_ceil(width) {
            let top = row / height * self.picture_len + row % height * window.stride * self.row_len;
            for x in first_x..width.min(pixels.end - row * width) {
                visit(top + x * window.stride * channels);
            }
            first_x = 0;
        }
    }

    /// The same, with the start of each row of each patch.
    #[inline(always)]
    fn each_run(self, pixels: Range<usize>, mut visit: impl FnMut(usize)) {
        self.each_patch(
            pixels,
            #[inline(always)]
            |start| {
                for y in 0..self.runs() {
                    visit(start + y * self.row_len);
                }
            },
        );
    }

    /// `scratch` needs a spare cache line at its end.
    fn gather<'a>(
        self,
        padded: &[f32],
        pixels: Range<usize>,
        scratch: &'a mut [f32],
    ) -> Matrix<'a> {
        let len = pixels.len() * self.patch_len();
        vectorized!(_ => match (self.runs(), self.run_len) {
            // The first layer of most networks, on grey pictures and on colours.
            (3, ..=4) => self.copy_runs::<4>(3, 1, padded, pixels, scratch),
            (3, ..=LINE) => self.copy_runs::<LINE>(3, 1, padded, pixels, scratch),
            (runs, len) => self.copy_runs::<LINE>(runs, len.div_ceil(LINE), padded, pixels, scratch),
        });
        Matrix::new(&scratch[..len], self.patch_len())
    }

    /// So many `copies` of a fixed size are far quicker than an exact one, and the next run covers the excess.
    #[inline(always)]
    fn copy_runs<const SIZE: usize>(
        self,
        runs: usize,
        copies: usize,
        padded: &[f32],
        pixels: Range<usize>,
        scratch: &mut [f32],
    ) {
        let reach = |stride: usize| (runs - 1) * stride + copies * SIZE;
        let mut filled = 0;
        self.each_patch(
            pixels,
            #[inline(always)]
            |start| {
                let target = &mut scratch[filled..][..reach(self.run_len)];
                filled += runs * self.run_len;
                let Some(source) = padded[start..].get(..reach(self.row_len)) else {
                    return self.copy_exactly(&padded[start..], target);
                };
                for run in 0..runs {
                    for at in (0..copies).map(|copy| copy * SIZE) {
                        // SAFETY: both slices reach to the end of the last copy of the last run.
                        unsafe {
                            let values = source.as_ptr().add(run * self.row_len + at);
                            values.copy_to_nonoverlapping(
                                target.as_mut_ptr().add(run * self.run_len + at),
                                SIZE,
                            );
                        }
                    }
                }
            },
        );
    }

    /// For the last patches, after which the pictures end.
    #[cold]
    #[inline(never)]
    fn copy_exactly(self, source: &[f32], target: &mut [f32]) {
        for (source, target) in
            source.chunks(self.row_len).zip(target.chunks_mut(self.run_len)).take(self.runs())
        {
            target.copy_from_slice(&source[..self.run_len]);
        }
    }
}
