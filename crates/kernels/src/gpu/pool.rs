//! Max pooling, with a thread for each value.

use burn::tensor::Tensor;
use cubecl::prelude::*;

use super::buffer::Buffer;
use super::epilogue::{GpuEpilogue, NO_EPILOGUE, epilogue_arg};
use super::launch::{Grid, is_nan, launch};
use super::slide::{Slide, slide};
use crate::Activation;
use crate::bridge::{Parent, Storage, register};
use crate::ops::epilogue::{EpilogueArgs, Gradient};
use crate::ops::window::Geometry;

pub fn max_pool(
    input: Tensor<4>,
    shape: Geometry,
    bias: Option<Tensor<1>>,
    activation: Activation,
) -> Tensor<4> {
    let (fused, left_over) = activation.split();
    let parents = [Parent::of(&input), Parent::optional(bias.as_ref())];
    let args = EpilogueArgs { bias: bias.map(Buffer::take), activation: fused, ..NO_EPILOGUE };
    let (dims, input) = (input.dims(), Buffer::take(input));
    let output = input.sibling(shape.output_dims(shape.channels));
    let winners = output.empty_like();
    launch!(
        find_winners,
        Grid::each(&output),
        input.arg(),
        output.arg(),
        winners.arg(),
        epilogue_arg(&args, &input),
        slide(shape),
        shape.channels,
        output.len(),
    );
    let rectified = (fused == Activation::Relu).then(|| output.clone());
    left_over.apply(register(output, parents, move |mut gradient, [input, bias]| {
        let of_bias = (bias || rectified.is_some()).then(|| gradient.of_bias(rectified.as_ref()));
        let of_input = input.then(|| {
            let result = gradient.sibling(dims);
            launch!(
                pay_winners,
                Grid::each(&result),
                gradient.arg(),
                winners.arg(),
                result.arg(),
                slide(shape),
                shape.channels,
                result.len(),
            );
            result
        });
        [of_input, of_bias]
    }))
}

#[cube(launch_unchecked)]
fn find_winners(
    input: &[f32],
    output: &mut [f32],
    winners: &mut [u32],
    then: &GpuEpilogue,
    slide: &Slide,
    channels: usize,
    len: usize,
) {
    if ABSOLUTE_POS < len {
        let channel = ABSOLUTE_POS % channels;
        let mut best = f32::min_value();
        let mut winner = 0u32;
        for tap in 0..slide.taps() {
            let (pixel, exists) = slide.input_of(ABSOLUTE_POS / channels, tap);
            if exists {
                let value = input[pixel * channels + channel];
                // NaN wins, so that a diverged run is noticed.
                let wins = is_nan(value) || (!is_nan(best) && value > best);
                best = select(wins, value, best);
                winner = select(wins, tap as u32, winner);
            }
        }
        output[ABSOLUTE_POS] = then.apply(best, ABSOLUTE_POS, channel);
        winners[ABSOLUTE_POS] = winner;
    }
}

/// Each input value collects the gradient of the windows that it won.
#[cube(launch_unchecked)]
fn pay_winners(
    gradient: &[f32],
    winners: &[u32],
    result: &mut [f32],
    slide: &Slide,
    channels: usize,
    len: usize,
) {
    if ABSOLUTE_POS < len {
        let mut sum = 0.0f32;
        for tap in 0..slide.taps() {
            let (pixel, exists) = slide.output_of(ABSOLUTE_POS / channels, tap);
            if exists {
                let index = pixel * channels + ABSOLUTE_POS % channels;
                sum += select(winners[index] == tap as u32, gradient[index], 0.0);
            }
        }
        result[ABSOLUTE_POS] = sum;
    }
}
