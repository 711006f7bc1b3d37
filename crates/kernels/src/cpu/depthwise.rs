//! Depthwise convolution: each channel has its own filter, so vectors run along the channels.
//!
//! `taps` holds one row of `channels` weights for each position in the window.

use std::ops::Range;

use super::epilogue::CpuEpilogue;
use super::memory::{arbitrary, prefetch};
use super::simd::*;
use super::threads::{Shares, total};
use crate::ops::window::{Geometry, Window};

/// A multiply-add here comes with more loads than one in a matrix product.
const COST: usize = 4;

/// The kernel is compiled for each window, so that its weights and sums stay in registers.
pub fn suits(window: Window) -> bool {
    matches!((window.size, window.stride), (3 | 5, 1 | 2) | (7, 1))
}

pub fn forward(shape: Geometry, input: &[f32], taps: &[f32], epilogue: CpuEpilogue) -> Vec<f32> {
    let convolve_row = match (shape.window.size, shape.window.stride) {
        (3, 1) => convolve_row::<3, 1>,
        (3, 2) => convolve_row::<3, 2>,
        (5, 1) => convolve_row::<5, 1>,
        (5, 2) => convolve_row::<5, 2>,
        (7, 1) => convolve_row::<7, 1>,
        _ => unreachable!("the caller checks that the window suits"),
    };
    let [height, width] = shape.output_sides();
    let row_len = width * shape.channels;
    let mut output = arbitrary(shape.batch * height * row_len);
    let shares = Shares::new(shape.batch * height, shape.output_pixels() * taps.len() * COST);
    shares.fill(&mut output, row_len, |rows, output| {
        for (row, output) in rows.zip(output.chunks_mut(row_len)) {
            let picture = &input[row / height * shape.picture_len()..];
            convolve_row(shape, picture, taps, row % height, output);
            epilogue.apply_to_rows(output, row * width, shape.channels);
        }
    });
    output
}

fn convolve_row<const SIZE: usize, const STRIDE: usize>(
    shape: Geometry,
    picture: &[f32],
    taps: &[f32],
    y: usize,
    output: &mut [f32],
) {
    let (channels, row_len) = (shape.channels, shape.width * shape.channels);
    // A row of padding is stood in for by the nearest real one, with weights of zero.
    let inside = shape.window.inside(y, shape.height);
    let rows: [&[f32]; SIZE] = std::array::from_fn(|dy| {
        let dy = dy.clamp(inside.start, inside.end - 1);
        &picture[(y * STRIDE + dy - shape.window.padding) * row_len..][..row_len]
    });
    let row = Row::<SIZE, STRIDE> { shape, rows, inside, taps };
    vectorized!(simd => match channels.checked_sub(lanes(simd)) {
        None => row.convolve(simd, 0, channels, output),
        // The last vector overlaps the one before, so that every vector is whole.
        Some(last) => for at in (0..channels).step_by(lanes(simd)) {
            row.convolve(simd, at.min(last), lanes(simd), output);
        },
    })
}

/// What one row of the output is made from.
struct Row<'a, const SIZE: usize, const STRIDE: usize> {
    shape: Geometry,
    rows: [&'a [f32]; SIZE],
    inside: Range<usize>,
    taps: &'a [f32],
}

impl<const SIZE: usize, const STRIDE: usize> Row<'_, SIZE, STRIDE> {
    /// Slides along the row for `len` channels from `first`. Each pixel is loaded once, and added to
    /// every output whose window is open over it.
    #[inline(always)]
    fn convolve<S: Simd>(&self, simd: S, first: usize, len: usize, output: &mut [f32]) {
        let Geometry { width, channels, window, .. } = self.shape;
        assert!(first + len <= channels);
        let mut weights = [[splat(simd, 0.0); SIZE]; SIZE];
        unrolled!(for dy in ..SIZE {
            if self.inside.contains(&dy) {
                let taps = &self.taps[dy * SIZE * channels..][..SIZE * channels];
                unrolled!(for dx in ..SIZE {
                    weights[dy][dx] = load(simd, &taps[dx * channels + first..][..len]);
                });
            }
        });

        // `sums[age]` belongs to the output whose window opened so many steps ago.
        let (mut sums, oldest) = ([splat(simd, 0.0); SIZE], (SIZE - 1) / STRIDE);
        let (row_len, output_len) = (width * channels, output.len());
        for step in 0..output_len / channels + oldest {
            unrolled!(for offset in ..STRIDE {
                let x = (step * STRIDE + offset).wrapping_sub(window.padding);
                if x < width {
                    let start = x * channels + first;
                    unrolled!(for dy in ..SIZE {
                        // SAFETY: a row has `width` pixels, and the assertion keeps this within one.
                        let values = unsafe { self.rows[dy].get_unchecked(start..start + len) };
                        if dy + STRIDE >= SIZE {
                            // The next row of output will be the first to read what lies a stride below.
                            prefetch(values.as_ptr().wrapping_add(STRIDE * row_len));
                        }
                        let value = load(simd, values);
                        unrolled!(for age in ..SIZE {
                            if let Some(&weight) = weights[dy].get(age * STRIDE + offset) {
                                sums[age] = value.mul_add(weight, sums[age]);
                            }
                        });
                    });
                }
            });
            if let Some(x) = step.checked_sub(oldest) {
                let target = &mut output[x * channels + first..][..len];
                prefetch(target.as_ptr().wrapping_add(output_len));
                store(simd, sums[oldest], target);
            }
            sums = std::array::from_fn(
                #[inline(always)]
                |age| if age == 0 { splat(simd, 0.0) } else { sums[age - 1] },
            );
        }
    }
}

/// Returns the gradients of the input and of the taps.
pub fn backward(
    shape: Geometry,
    input: &[f32],
    taps: &[f32],
    gradient: &[f32],
) -> (Vec<f32>, Vec<f32>) {
    let ([height, width], channels) = (shape.output_sides(), shape.channels);
    let mut of_input = arbitrary(input.len());
    let shares = Shares::new(shape.batch, shape.output_pixels() * taps.len() * COST);
    let of_taps = shares.fill(&mut of_input, shape.picture_len(), |pictures, of_input| {
        let mut of_taps = vec![0.0; taps.len()];
        for (picture, of_input) in pictures.zip(of_input.chunks_mut(shape.picture_len())) {
            of_input.fill(0.0);
            let input = &input[picture * shape.picture_len()..];
            vectorized!(simd => for index in 0..height * width {
                let gradient = &gradient[(picture * height * width + index) * channels..][..channels];
                shape.each_tap([index / width, index % width], #[inline(always)] |tap, pixel| {
                    for at in (0..channels).step_by(lanes(simd)) {
                        let in_pixel = pixel * channels + at..(pixel + 1) * channels;
                        let in_tap = tap * channels + at..(tap + 1) * channels;
                        let gradient = load(simd, &gradient[at..]);
                        add_to(simd, gradient * load(simd, &taps[in_tap.clone()]), &mut of_input[in_pixel.clone()]);
                        add_to(simd, gradient * load(simd, &input[in_pixel]), &mut of_taps[in_tap]);
                    }
                });
            })
        }
        of_taps
    });
    (of_input, total(of_taps))
}
