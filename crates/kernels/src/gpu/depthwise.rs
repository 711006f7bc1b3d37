//! Depthwise convolution, with a thread for each value.

use burn::tensor::Tensor;
use cubecl::prelude::*;

use super::buffer::Buffer;
use super::columns::{Columns, Strip};
use super::epilogue::{GpuEpilogue, NO_EPILOGUE, epilogue_arg};
use super::launch::{Grid, launch};
use super::slide::{Slide, slide};
use crate::Epilogue;
use crate::bridge::{Parent, Storage};
use crate::ops::epilogue::{EpilogueArgs, WeightedSum};
use crate::ops::window::Geometry;

pub fn depthwise_conv(
    input: Tensor<4>,
    weight: Tensor<4>,
    shape: Geometry,
    epilogue: Epilogue<4>,
) -> Tensor<4> {
    epilogue.run(Depthwise { shape, input: Buffer::of(&input) }, Parent::of(&input), weight)
}

struct Depthwise {
    shape: Geometry,
    input: Buffer,
}

impl Depthwise {
    /// From the input to the output, or `backward` from the output's gradient to the input's.
    fn filter(
        &self,
        from: &Buffer,
        weights: &Buffer,
        args: &EpilogueArgs<Buffer>,
        backward: bool,
    ) -> Buffer {
        let output = match backward {
            true => self.input.empty_like(),
            false => self.input.sibling(self.shape.output_dims(self.shape.channels)),
        };
        launch!(
            filter,
            Grid::each(&output),
            from.arg(),
            weights.arg(),
            output.arg(),
            epilogue_arg(args, from),
            slide(self.shape),
            self.shape.channels,
            output.len(),
            backward,
        );
        output
    }
}

impl WeightedSum for Depthwise {
    type Values = Buffer;

    fn forward(&self, weights: &Buffer, args: &EpilogueArgs<Buffer>) -> Buffer {
        self.filter(&self.input, weights, args, false)
    }

    fn backward(
        &self,
        weights: &Buffer,
        gradient: &Buffer,
        [input, weight]: [bool; 2],
    ) -> [Option<Buffer>; 2] {
        let of_weight = || {
            let columns = Columns::new([self.shape.output_pixels(), weights.len()]);
            let partial = columns.partial(weights);
            launch!(
                weight_gradient,
                columns.grid(&partial),
                self.input.arg(),
                gradient.arg(),
                partial.arg(),
                columns.arg(),
                slide(self.shape),
            );
            columns.total(partial).reshaped(weights.shape())
        };
        [input.then(|| self.filter(gradient, weights, &NO_EPILOGUE, true)), weight.then(of_weight)]
    }
}

#[cube(launch_unchecked)]
#[allow(clippy::too_many_arguments)]
fn filter(
    from: &[f32],
    weights: &[f32],
    output: &mut [f32],
    then: &GpuEpilogue,
    slide: &Slide,
    channels: usize,
    len: usize,
    #[comptime] backward: bool,
) {
    if ABSOLUTE_POS < len {
        let (pixel, channel) = (ABSOLUTE_POS / channels, ABSOLUTE_POS % channels);
        let mut sum = 0.0f32;
        for tap in 0..slide.taps() {
            let (other, exists) =
                if backward { slide.output_of(pixel, tap) } else { slide.input_of(pixel, tap) };
            if exists {
                sum += from[other * channels + channel] * weights[channel * slide.taps() + tap];
            }
        }
        output[ABSOLUTE_POS] = then.apply(sum, ABSOLUTE_POS, channel);
    }
}

#[cube(launch_unchecked)]
fn weight_gradient(
    input: &[f32],
    gradient: &[f32],
    partial: &mut [f32],
    strip: &Strip,
    slide: &Slide,
) {
    let channels = strip.columns / slide.taps();
    let (channel, tap) = (strip.column() / slide.taps(), strip.column() % slide.taps());
    let mut sum = 0.0f32;
    for pixel in range_stepped(strip.first(), strip.end(), strip.step()) {
        let (under, exists) = slide.input_of(pixel, tap);
        if exists {
            sum += input[under * channels + channel] * gradient[pixel * channels + channel];
        }
    }
    strip.put(sum, partial);
}
