//! Depthwise convolution: each channel has its own filter, so vectors run along the channels.
//!
//! `taps` holds one row of `channels` weights for each position in the window.

use super::finish::Epilogue;
use super::memory::unwritten;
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
    for (x, output) in output.chunks_mut(channels).enumerate() {
        let mut at = 0;
        // Several vectors at once hide the wait for each sum, and share the walk over the window.
        while at + 4 * lanes(simd) <= channels {
            convolve_pixel::<S, 4>(
                simd,
                shape,
                &picture[at..],
                &taps[at..],
                [y, x],
                &mut output[at..],
            );
            at += 4 * lanes(simd);
        }
        while at < channels {
            convolve_pixel::<S, 1>(
                simd,
                shape,
                &picture[at..],
                &taps[at..],
                [y, x],
                &mut output[at..],
            );
            at += lanes(simd);
        }
    }
}

#[inline(always)]
fn convolve_pixel<S: Simd, const VECTORS: usize>(
    simd: S,
    shape: Geometry,
    picture: &[f32],
    taps: &[f32],
    position: [usize; 2],
    output: &mut [f32],
) {
    let mut sums = [splat(simd, 0.0); VECTORS];
    shape.each_tap(
        position,
        #[inline(always)]
        |tap, pixel| {
            // Lanes past the last channel hold the next pixel, and are never stored.
            let (mut values, mut weights) =
                (&picture[pixel * shape.channels..], &taps[tap * shape.channels..]);
            if VECTORS > 1 {
                (values, weights) =
                    (&values[..VECTORS * lanes(simd)], &weights[..VECTORS * lanes(simd)]);
            }
            for (index, sum) in sums.iter_mut().enumerate() {
                let at = index * lanes(simd);
                *sum = load(simd, &values[at..]).mul_add(load(simd, &weights[at..]), *sum);
            }
        },
    );
    for (index, sum) in sums.into_iter().enumerate() {
        store(simd, sum, &mut output[index * lanes(simd)..]);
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
