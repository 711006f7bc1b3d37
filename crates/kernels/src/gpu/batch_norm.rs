//! Batch normalization while training.

use burn::tensor::Tensor;
use cubecl::prelude::*;

use super::buffer::Buffer;
use super::columns::{Columns, Strip};
use super::epilogue::{GpuEpilogue, epilogue_arg};
use super::launch::{Grid, launch};
use crate::bridge::{Parent, Storage, register};
use crate::ops::epilogue::EpilogueArgs;
use crate::{Activation, Epilogue, InPlace};

/// `epilogue` must have a scale. Also returns each channel's mean and variance.
pub fn batch_norm(
    input: Tensor<4>,
    epsilon: f32,
    epilogue: Epilogue<4>,
) -> (Tensor<4>, [Tensor<1>; 2]) {
    let (fused, left_over) = epilogue.activation.split();
    let args = EpilogueArgs { activation: fused, ..epilogue.args() };
    let (batch, moments) = Measured::new(Buffer::of(&input), epsilon);
    let output = batch.values.empty_like();
    launch!(
        normalize,
        Grid::each(&output),
        batch.arg(),
        output.arg(),
        epilogue_arg(&args, &batch.values),
        output.len(),
    );

    let parents = [
        Parent::of(&input),
        Parent::optional(epilogue.scale.as_ref()),
        Parent::optional(epilogue.bias.as_ref()),
        Parent::optional(epilogue.shortcut.as_ref()),
    ];
    let rectified = (fused == Activation::Relu).then(|| output.clone());
    let scale = args.scale.expect("checked by the caller");
    let output = register(output, parents, move |gradient, _| {
        batch.backward(&gradient, rectified.as_ref(), &scale).map(Some)
    });
    (left_over.apply(output), moments.map(Buffer::into_tensor))
}

/// In place, for a recorded step.
pub fn update_average(
    running: Tensor<1>,
    latest: Tensor<1>,
    [gain, share]: [f32; 2],
    in_place: &InPlace,
) {
    assert_eq!(running.dims(), latest.dims(), "the statistics do not fit the average");
    let (running, latest) = (in_place.writable(Buffer::take(running)), Buffer::take(latest));
    launch!(blend, Grid::each(&running), running.arg(), latest.arg(), gain, share, latest.len());
}

/// A batch with the statistics of its channels.
struct Measured {
    values: Buffer,
    /// Each channel's mean, and one over its deviation. Two buffers would be one more than WebGPU
    /// lets the backward pass bind.
    pairs: Buffer,
}

impl Measured {
    /// With the means and the variances.
    fn new(values: Buffer, epsilon: f32) -> (Self, [Buffer; 2]) {
        let ([pixels, channels], columns) = (values.table(), Columns::new(values.table()));
        let [sums, squares] = [(); 2].map(|()| columns.partial(&values));
        launch!(
            sum_offsets,
            columns.grid(&sums),
            values.arg(),
            sums.arg(),
            squares.arg(),
            columns.arg(),
        );
        let [mean, variance] = [(); 2].map(|()| values.sibling([channels]));
        let (columns, pairs) = (Columns::of_partial(&sums), values.sibling([channels, 2]));
        launch!(
            statistics,
            columns.grid(&mean),
            values.arg(),
            sums.arg(),
            squares.arg(),
            mean.arg(),
            variance.arg(),
            pairs.arg(),
            columns.arg(),
            pixels as f32,
            epsilon,
        );
        (Self { values, pairs }, [mean, variance])
    }

    /// The gradients of the input, the scale, the bias and the shortcut.
    fn backward(
        &self,
        gradient: &Buffer,
        rectified: Option<&Buffer>,
        scale: &Buffer,
    ) -> [Buffer; 4] {
        let (columns, kept) = (Columns::new(gradient.table()), gradient.empty_like());
        let [of_scale, of_bias] = [(); 2].map(|()| columns.partial(gradient));
        launch!(
            sum_gradient,
            columns.grid(&kept),
            self.arg(),
            gradient.arg(),
            rectified.unwrap_or(gradient).arg(),
            kept.arg(),
            of_scale.arg(),
            of_bias.arg(),
            columns.arg(),
            rectified.is_some().into(),
        );
        let [of_scale, of_bias] = [of_scale, of_bias].map(|partial| columns.total(partial));
        let of_input = kept.empty_like();
        launch!(
            input_gradient,
            Grid::each(&of_input),
            self.arg(),
            kept.arg(),
            scale.arg(),
            of_scale.arg(),
            of_bias.arg(),
            of_input.arg(),
            of_input.len(),
        );
        [of_input, of_scale, of_bias, kept]
    }

    fn arg(&self) -> NormLaunch {
        NormLaunch::new(self.values.arg(), self.pairs.arg(), self.pairs.len() / 2)
    }
}

#[derive(CubeType, CubeLaunch)]
struct Norm {
    values: Box<[f32]>,
    pairs: Box<[f32]>,
    channels: usize,
}

#[cube]
impl Norm {
    fn inverse_deviation(&self, channel: usize) -> f32 {
        self.pairs[2 * channel + 1]
    }

    fn normal(&self, index: usize, channel: usize) -> f32 {
        (self.values[index] - self.pairs[2 * channel]) * self.inverse_deviation(channel)
    }
}

/// Measuring from the first pixel keeps the two terms of the variance from cancelling.
#[cube(launch_unchecked)]
fn sum_offsets(values: &[f32], sums: &mut [f32], squares: &mut [f32], strip: &Strip) {
    let origin = values[strip.column()];
    let mut sum = 0.0f32;
    let mut square = 0.0f32;
    for row in range_stepped(strip.first(), strip.end(), strip.step()) {
        let offset = values[row * strip.columns + strip.column()] - origin;
        sum += offset;
        square += offset * offset;
    }
    strip.put(sum, sums);
    strip.put(square, squares);
}

#[cube(launch_unchecked)]
#[allow(clippy::too_many_arguments)]
fn statistics(
    values: &[f32],
    sums: &[f32],
    squares: &[f32],
    mean: &mut [f32],
    variance: &mut [f32],
    pairs: &mut [f32],
    strip: &Strip,
    pixels: f32,
    epsilon: f32,
) {
    let offset = strip.total(sums) / pixels;
    let square = strip.total(squares) / pixels;
    if strip.writes() {
        let channel = strip.column();
        let (centre, spread) = (values[channel] + offset, (square - offset * offset).abs());
        mean[channel] = centre;
        variance[channel] = spread;
        pairs[2 * channel] = centre;
        pairs[2 * channel + 1] = (spread + epsilon).inverse_sqrt();
    }
}

#[cube(launch_unchecked)]
fn normalize(norm: &Norm, output: &mut [f32], then: &GpuEpilogue, len: usize) {
    if ABSOLUTE_POS < len {
        let channel = ABSOLUTE_POS % norm.channels;
        output[ABSOLUTE_POS] =
            then.apply(norm.normal(ABSOLUTE_POS, channel), ABSOLUTE_POS, channel);
    }
}

/// Takes the gradient back through ReLU into `kept`, and sums it for the scale and the bias.
#[cube(launch_unchecked)]
#[allow(clippy::too_many_arguments)]
fn sum_gradient(
    norm: &Norm,
    gradient: &[f32],
    gate: &[f32],
    kept: &mut [f32],
    of_scale: &mut [f32],
    of_bias: &mut [f32],
    strip: &Strip,
    is_gated: u32,
) {
    let mut sum = 0.0f32;
    let mut weighted = 0.0f32;
    for row in range_stepped(strip.first(), strip.end(), strip.step()) {
        let index = row * strip.columns + strip.column();
        let value = select(is_gated == 0 || gate[index] > 0.0, gradient[index], 0.0);
        kept[index] = value;
        sum += value;
        weighted += value * norm.normal(index, strip.column());
    }
    strip.put(weighted, of_scale);
    strip.put(sum, of_bias);
}

/// Removes the parts of the gradient that would only move the mean or the variance.
#[cube(launch_unchecked)]
fn input_gradient(
    norm: &Norm,
    kept: &[f32],
    scale: &[f32],
    of_scale: &[f32],
    of_bias: &[f32],
    result: &mut [f32],
    len: usize,
) {
    if ABSOLUTE_POS < len {
        let channel = ABSOLUTE_POS % norm.channels;
        let removed = of_bias[channel] + of_scale[channel] * norm.normal(ABSOLUTE_POS, channel);
        let rest = kept[ABSOLUTE_POS] - removed / f32::cast_from(len / norm.channels);
        result[ABSOLUTE_POS] = rest * scale[channel] * norm.inverse_deviation(channel);
    }
}

#[cube(launch_unchecked)]
fn blend(running: &mut [f32], latest: &[f32], gain: f32, share: f32, len: usize) {
    if ABSOLUTE_POS < len {
        running[ABSOLUTE_POS] =
            running[ABSOLUTE_POS] * (1.0 - share) + latest[ABSOLUTE_POS] * gain * share;
    }
}
