//! Depthwise convolution: each channel has its own filter, so vectors run along the channels.
//!
//! `taps` holds one row of `channels` weights for each position in the window.

use std::ops::Range;

use super::finish::Epilogue;
use super::memory::{prefetch, unwritten};
use super::simd::*;
use super::threads::{Shares, total};
use crate::ops::window::Geometry;

/// A multiply-add here loads both factors, unlike one in a matrix product.
const COST: usize = 4;

pub fn forward(shape: Geometry, input: &[f32], taps: &[f32], epilogue: Epilogue) -> Vec<f32> {
    let [height, width] = shape.output_sides();
    let row_len = width * shape.channels;
    let mut output = unwritten(shape.batch * height * row_len);
    let shares = Shares::new(shape.batch * height, shape.output_pixels() * taps.len() * COST);
    shares.fill(&mut output, row_len, |rows, output| {
        for (row, output) in rows.zip(output.chunks_mut(row_len)) {
            let picture = &input[row / height * shape.picture_len()..];
            vectorized!(simd => convolve_row(simd, shape, picture, taps, row % height, output));
            epilogue.apply_to_rows(output, row * width, shape.channels);
        }
    });
    output
}

#[inline(always)]
fn convolve_row<S: Simd>(
    simd: S,
    shape: Geometry,
    picture: &[f32],
    taps: &[f32],
    y: usize,
    output: &mut [f32],
) {
    let channels = shape.channels;
    if channels < lanes(simd) {
        return convolve_channels(simd, shape, picture, taps, y, 0..channels, output);
    }
    for at in (0..channels).step_by(lanes(simd)) {
        // The last vector overlaps the one before, so that every vector is whole.
        let at = at.min(channels - lanes(simd));
        convolve_channels(simd, shape, picture, taps, y, at..at + lanes(simd), output);
    }
}

/// One vector of channels, for a few pixels at a time: they share each weight, and hide each other's waits.
#[inline(always)]
fn convolve_channels<S: Simd>(
    simd: S,
    shape: Geometry,
    picture: &[f32],
    taps: &[f32],
    y: usize,
    some: Range<usize>,
    output: &mut [f32],
) {
    const PIXELS: usize = 7;
    let (Geometry { channels, window, .. }, len) = (shape, some.len());
    let (row_len, output_row_len, step) =
        (shape.width * channels, output.len(), window.stride * channels);
    for (group, output) in output.chunks_mut(PIXELS * channels).enumerate() {
        let mut sums = [splat(simd, 0.0); PIXELS];
        for dy in window.inside(y, shape.height) {
            let row = &picture[(y * window.stride + dy - window.padding) * row_len..][..row_len];
            let last_start = row.len() - len;
            if dy + window.stride >= window.size {
                // The next row of output will be the first to read what lies a stride below.
                let below = row
                    .as_ptr()
                    .wrapping_add(window.stride * row_len + group * PIXELS * step + some.start);
                (0..PIXELS * window.stride)
                    .for_each(|pixel| prefetch(below.wrapping_add(pixel * channels)));
            }
            for dx in 0..window.size {
                let weight =
                    load(simd, &taps[(dy * window.size + dx) * channels + some.start..][..len]);
                let first = (group * PIXELS * step + dx * channels + some.start)
                    .wrapping_sub(window.padding * channels);
                unrolled!(for pixel in ..PIXELS {
                    // Padding, on either side, lies outside the row.
                    let start = first.wrapping_add(pixel * step);
                    if start <= last_start {
                        // SAFETY: `len` values are left in the row from any start up to `last_start`.
                        let values = unsafe { row.get_unchecked(start..start + len) };
                        sums[pixel] = load(simd, values).mul_add(weight, sums[pixel]);
                    }
                });
            }
        }
        unrolled!(for pixel in ..PIXELS {
            if let Some(target) =
                output.get_mut(pixel * channels + some.start..pixel * channels + some.start + len)
            {
                prefetch(target.as_ptr().wrapping_add(output_row_len));
                store(simd, sums[pixel], target);
            }
        });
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
    let mut of_input = unwritten(input.len());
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
