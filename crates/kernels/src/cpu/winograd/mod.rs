//! 3x3 convolution with a quarter of the multiplications: Winograd's F(4x4, 3x3).
//!
//! Cheap transforms take each 6x6 patch of the input and each 3x3 filter to 36 "points". There the
//! convolution is 36 independent matrix products, and a third transform gives a 4x4 tile of output.
//! The transforms are those of Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks".

mod points;
mod tiles;
mod transforms;

use std::ops::Range;

use self::points::Points;
use self::tiles::Tiles;
use self::transforms::POINTS;
use super::epilogue::CpuEpilogue;
use super::matrix::{Matrix, MatrixMut};
use super::memory::arbitrary;
use super::pack::{pack, to_rows};
use super::product::{TILE_ROWS, Write, multiply};
use super::threads::{Shares, in_parallel, pieces, total};
use crate::Window;
use crate::ops::window::Geometry;

/// With fewer channels the transforms cost more than they save. The batch plays no part in any
/// choice here, so a picture's result never depends on it.
pub fn suits(shape: Geometry, outputs: usize) -> bool {
    shape.window == Window::same(3, 1) && shape.channels.min(outputs) >= 8
}

/// Whether the transformed filters, four times the size of the weights, would overflow the cache.
pub fn is_wide(shape: Geometry, outputs: usize) -> bool {
    shape.channels * outputs > 256 * 256
}

pub fn forward(shape: Geometry, input: &[f32], weights: Matrix, epilogue: CpuEpilogue) -> Vec<f32> {
    match is_wide(shape, weights.dims()[0]) {
        true => convolve_wide(Tiles::new(shape), input, weights, epilogue),
        false => convolve(Tiles::new(shape), input, &filters(weights, 0..shape.channels), epilogue),
    }
}

/// The transformed filters for some of the input's channels.
fn filters(weights: Matrix, channels: Range<usize>) -> Points {
    let [outputs, patch_len] = weights.dims();
    let of_tap = |tap| {
        to_rows(
            weights
                .some_columns(
                    tap * patch_len / 9 + channels.start..tap * patch_len / 9 + channels.end,
                )
                .transposed(),
        )
    };
    let taps: [_; 9] = std::array::from_fn(of_tap);
    Points::of_filters([channels.len(), outputs], |tap, channel| &taps[tap][channel * outputs..])
}

/// The input's gradient is the output's, convolved with the filters turned half round.
pub fn input_gradient(shape: Geometry, weights: Matrix, gradient: &[f32]) -> Vec<f32> {
    let outputs = weights.dims()[0];
    let filters = Points::of_filters([outputs, shape.channels], |tap, output| {
        &weights.row(output)[(8 - tap) * shape.channels..][..shape.channels]
    });
    convolve(Tiles::new(shape), gradient, &filters, CpuEpilogue::default())
}

pub fn weight_gradient(
    shape: Geometry,
    input: &[f32],
    gradient: &[f32],
    outputs: usize,
) -> Vec<f32> {
    let (tiles, channels) = (Tiles::new(shape), shape.channels);
    let block = 4 * TILE_ROWS;
    let parts =
        Shares::new(tiles.count(), tiles.count() * POINTS * channels * outputs).run(|share| {
            let mut sums = Points::new([channels, outputs]);
            let (mut patches, mut gradients) =
                (Points::new([block, channels]), Points::new([block, outputs]));
            for block in pieces(share.clone(), block) {
                tiles.transform_patches(input, block.clone(), &mut patches);
                tiles.transform_gradients(gradient, block.clone(), &mut gradients);
                let write = Write::Replace.on_pass(block.start == share.start);
                for point in 0..POINTS {
                    let (patches, gradients) =
                        (patches.matrix(point, block.len()), gradients.padded(point, block.len()));
                    multiply(
                        patches.transposed(),
                        gradients,
                        &mut sums.padded_mut(point, channels),
                        write,
                    );
                }
            }
            sums.into_taps()
        });
    to_rows(Matrix::new(&total(parts), outputs).transposed())
}

fn convolve(tiles: Tiles, input: &[f32], filters: &Points, epilogue: CpuEpilogue) -> Vec<f32> {
    let [channels, outputs] = filters.dims;
    let block = if channels + outputs <= 2 * 64 { 2 * TILE_ROWS } else { 4 * TILE_ROWS };
    let mut output = arbitrary(tiles.shape.output_pixels() * outputs);
    // Threads share out whole bands of tiles, since a band's output lies in one piece.
    let shares =
        Shares::new(tiles.count() / tiles.across, tiles.count() * POINTS * channels * outputs);
    let parts = shares.cut(&mut output, |band| tiles.first_pixel_of_band(band) * outputs);
    shares.run_on(parts, |bands, output| {
        let (mut patches, mut products) =
            (Points::new([block, channels]), Points::new([block, outputs]));
        let first_pixel = tiles.first_pixel_of_band(bands.start);
        let mut finished = first_pixel;
        for block in pieces(bands.start * tiles.across..bands.end * tiles.across, block) {
            tiles.transform_patches(input, block.clone(), &mut patches);
            for point in 0..POINTS {
                let products = &mut products.padded_mut(point, block.len());
                multiply(
                    patches.matrix(point, block.len()),
                    filters.padded(point, channels),
                    products,
                    Write::Replace,
                );
            }
            tiles.write_outputs(&products, block.clone(), output, first_pixel);
            let complete = tiles.first_pixel_of_band(block.end / tiles.across);
            let rows =
                &mut output[(finished - first_pixel) * outputs..(complete - first_pixel) * outputs];
            epilogue.apply_to_rows(rows, finished, outputs);
            finished = complete;
        }
    });
    output
}

/// Transforms all the patches first, and then the filters a part at a time, each part just before its use.
fn convolve_wide(tiles: Tiles, input: &[f32], weights: Matrix, epilogue: CpuEpilogue) -> Vec<f32> {
    const PART: usize = 64;
    let (pixels, channels, outputs) =
        (tiles.shape.output_pixels(), tiles.shape.channels, weights.dims()[0]);
    let groups = in_parallel(pieces(0..tiles.count(), 3 * TILE_ROWS).collect(), |group| {
        let mut patches = Points::new([group.len(), channels]);
        tiles.transform_patches(input, group.clone(), &mut patches);
        (group, patches)
    });
    let (mut output, every_pixel) = (arbitrary(pixels * outputs), 0..pixels);
    let panels: Vec<_> = pieces(0..outputs, PART).collect();
    in_parallel(
        MatrixMut::new(&mut output, outputs).into_blocks(&[every_pixel], &panels),
        |mut block| {
            let width = block.columns.len();
            let mut products: Vec<_> =
                groups.iter().map(|(group, _)| Points::new([group.len(), width])).collect();
            for part in pieces(0..channels, PART) {
                let filters = filters(weights.some_rows(block.columns.clone()), part.clone());
                let write = Write::Replace.on_pass(part.start == 0);
                for ((group, patches), products) in groups.iter().zip(&mut products) {
                    for point in 0..POINTS {
                        let patches = patches.matrix(point, group.len()).some_columns(part.clone());
                        multiply(
                            patches,
                            filters.padded(point, part.len()),
                            &mut products.padded_mut(point, group.len()),
                            write,
                        );
                    }
                }
            }
            let mut panel = arbitrary(pixels * width);
            for ((group, _), products) in groups.iter().zip(&products) {
                tiles.write_outputs(products, group.clone(), &mut panel, 0);
            }
            pack(Matrix::new(&panel, width), block.target.block(0..pixels, 0..width));
            epilogue.apply(&mut block);
        },
    );
    output
}
