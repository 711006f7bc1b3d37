//! Convolution on channels-last pictures.

use std::sync::Arc;

use burn::tensor::ops::ConvOptions;
use burn::tensor::{Tensor, module};

use super::epilogue::{CpuSum, Epilogue, one_output_a_row};
use super::linear::FloatRows;
use super::window::{Geometry, Window};
use crate::bridge::{Array, Parent, Storage};
use crate::cpu::epilogue::CpuEpilogue;
use crate::cpu::matrix::Matrix;
use crate::cpu::pack::to_rows;
use crate::cpu::panels::Panels;
use crate::cpu::{depthwise, patches, winograd};
use crate::trace::{Operation, is_traced};
use crate::{Memo, is_tuned};

/// Convolves `input [batch, height, width, channels]` with `weight [outputs, size, size, channels]`.
pub fn conv(
    input: Tensor<4>,
    weight: Tensor<4>,
    window: Window,
    epilogue: Epilogue<4>,
) -> Tensor<4> {
    let shape = checked_shape(&input, &weight, window, &epilogue);
    #[cfg(feature = "wgpu")]
    if crate::is_gpu(&input.device()) {
        return crate::gpu::conv::conv(input, weight, shape, epilogue);
    }
    if !is_tuned(&input.device()) {
        return plain(input, weight, window, epilogue);
    }
    match window == Window::tiling(1) {
        true => epilogue.run(FloatRows::of(&input), Parent::of(&input), weight),
        false => epilogue.run(Full { shape, input: Array::of(&input) }, Parent::of(&input), weight),
    }
}

/// A convolution's weight in the order that the CPU's products read it.
#[derive(Clone, Debug, Default)]
pub struct PackedFilters(Memo<Arc<Panels>>);

impl PackedFilters {
    /// [`conv`], which packs a `weight` that is not learning only once.
    pub fn conv(
        &self,
        input: Tensor<4>,
        weight: Tensor<4>,
        window: Window,
        epilogue: Epilogue<4>,
    ) -> Tensor<4> {
        let (shape, outputs) =
            (checked_shape(&input, &weight, window, &epilogue), weight.dims()[0]);
        let may_learn = input.is_autodiff() || weight.is_autodiff() || epilogue.is_autodiff();
        if may_learn || !is_tuned(&input.device()) || winograd::suits(shape, outputs) {
            return conv(input, weight, window, epilogue);
        }
        let panels = self.0.of([weight], |[weight]| {
            Panels::of(one_output_a_row(&Array::take(weight)).transposed()).into()
        });
        let (input, args) = (Array::take(input), epilogue.args::<Array>());
        let sums = patches::forward(shape, input.values(), &panels, args.on_cpu(outputs));
        Array::new(sums, shape.output_dims(outputs)).into_tensor()
    }
}

fn checked_shape(
    input: &Tensor<4>,
    weight: &Tensor<4>,
    window: Window,
    epilogue: &Epilogue<4>,
) -> Geometry {
    let shape = Geometry::new(input.dims(), window);
    assert_eq!(
        weight.dims()[1..],
        [window.size, window.size, shape.channels],
        "the weight does not fit the input"
    );
    epilogue.assert_fits(shape.output_dims(weight.dims()[0]));
    shape
}

/// Convolves each channel of `input` with its own filter from `weight [channels, size, size, 1]`.
pub fn depthwise_conv(
    input: Tensor<4>,
    weight: Tensor<4>,
    window: Window,
    epilogue: Epilogue<4>,
) -> Tensor<4> {
    let shape = Geometry::new(input.dims(), window);
    assert_eq!(
        weight.dims(),
        [shape.channels, window.size, window.size, 1],
        "the weight does not fit the input"
    );
    epilogue.assert_fits(shape.output_dims(weight.dims()[0]));
    #[cfg(feature = "wgpu")]
    if crate::is_gpu(&input.device()) {
        return crate::gpu::depthwise::depthwise_conv(input, weight, shape, epilogue);
    }
    match is_tuned(&input.device()) && depthwise::suits(window) {
        true => {
            epilogue.run(Depthwise { shape, input: Array::of(&input) }, Parent::of(&input), weight)
        }
        false => plain(input, weight, window, epilogue),
    }
}

fn plain(input: Tensor<4>, weight: Tensor<4>, window: Window, epilogue: Epilogue<4>) -> Tensor<4> {
    if is_traced(&input) {
        let dims = Geometry::new(input.dims(), window).output_dims(weight.dims()[0]);
        return epilogue.record(Operation::Conv(window), input, weight, dims);
    }
    let groups = input.dims()[3] / weight.dims()[3];
    let options = ConvOptions::new([window.stride; 2], [window.padding; 2], [1, 1], groups);
    let sums = module::conv2d(channels_first(input), channels_first(weight), None, options);
    epilogue.apply(channels_last(sums))
}

pub(crate) fn channels_first(pictures: Tensor<4>) -> Tensor<4> {
    pictures.permute([0, 3, 1, 2])
}

pub(crate) fn channels_last(pictures: Tensor<4>) -> Tensor<4> {
    pictures.permute([0, 2, 3, 1])
}

struct Full {
    shape: Geometry,
    input: Array,
}

impl CpuSum for Full {
    fn forward(&self, weights: Matrix, epilogue: CpuEpilogue) -> Array {
        let outputs = weights.dims()[0];
        let (shape, input) = (self.shape, self.input.values());
        let sums = match winograd::suits(shape, outputs) {
            true => winograd::forward(shape, input, weights, epilogue),
            false => patches::forward(shape, input, &Panels::of(weights.transposed()), epilogue),
        };
        Array::new(sums, shape.output_dims(outputs))
    }

    fn backward(
        &self,
        weights: Matrix,
        gradient: &[f32],
        [input, weight]: [bool; 2],
    ) -> (Option<Array>, Option<Vec<f32>>) {
        let (shape, pictures, outputs) = (self.shape, self.input.values(), weights.dims()[0]);
        let (of_input, of_weight) =
            if winograd::suits(shape, outputs) && !winograd::is_wide(shape, outputs) {
                (
                    input.then(|| winograd::input_gradient(shape, weights, gradient)),
                    weight.then(|| winograd::weight_gradient(shape, pictures, gradient, outputs)),
                )
            } else {
                let gradient = Matrix::new(gradient, outputs).allowing_bf16(weights.allows_bf16);
                (
                    input.then(|| patches::input_gradient(shape, weights, gradient)),
                    weight.then(|| patches::weight_gradient(shape, pictures, gradient)),
                )
            };
        (of_input.map(|values| Array::new(values, self.input.shape())), of_weight)
    }
}

struct Depthwise {
    shape: Geometry,
    input: Array,
}

impl CpuSum for Depthwise {
    fn forward(&self, weights: Matrix, epilogue: CpuEpilogue) -> Array {
        let output = depthwise::forward(
            self.shape,
            self.input.values(),
            &to_rows(weights.transposed()),
            epilogue,
        );
        Array::new(output, self.shape.output_dims(self.shape.channels))
    }

    fn backward(
        &self,
        weights: Matrix,
        gradient: &[f32],
        _: [bool; 2],
    ) -> (Option<Array>, Option<Vec<f32>>) {
        let taps = to_rows(weights.transposed());
        let (of_input, of_taps) =
            depthwise::backward(self.shape, self.input.values(), &taps, gradient);
        let of_weight = to_rows(Matrix::new(&of_taps, self.shape.channels).transposed());
        (Some(Array::new(of_input, self.input.shape())), Some(of_weight))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Case, for_many_cases};

    type Convolution = fn(Tensor<4>, Tensor<4>, Window, Epilogue<4>) -> Tensor<4>;

    fn check(
        case: &mut Case,
        tuned: Convolution,
        window: Window,
        channels: usize,
        [outputs, inputs]: [usize; 2],
    ) {
        let dims = case.pictures_for(window, channels);
        let (input, weight) =
            (case.tensor(dims), case.weight([outputs, window.size, window.size, inputs]));
        let epilogue = case.epilogue(Geometry::new(dims, window).output_dims(outputs));
        case.compare([tuned, plain], |run| run(input.get(), weight.get(), window, epilogue.get()));
    }

    #[test]
    fn any_window_matches_plain_burn() {
        for_many_cases(120, |case| {
            let (window, channels, outputs) = (case.window(), case.size(40), case.size(80));
            check(case, conv, window, channels, [outputs, channels]);
        });
    }

    #[test]
    fn packed_filters_match_plain_burn() {
        let packed: Convolution = |input, weight, window, epilogue| {
            let filters = PackedFilters::default();
            filters.conv(input.clone(), weight.clone() * 2.0, window, epilogue.clone());
            filters.conv(input, weight, window, epilogue)
        };
        for_many_cases(60, |case| {
            let window = [case.window(), Window::tiling(1)][case.pick([0, 1])];
            let (channels, outputs) = (case.size(90), case.size(200));
            check(case, packed, window, channels, [outputs, channels]);
        });
    }

    #[test]
    fn winograd_matches_plain_burn() {
        for_many_cases(60, |case| {
            let (channels, outputs) = (7 + case.size(90), 7 + case.size(90));
            check(case, conv, Window::same(3, 1), channels, [outputs, channels]);
        });
    }

    #[test]
    fn wide_winograd_matches_plain_burn() {
        for_many_cases(6, |case| {
            let (channels, outputs) = (256 + case.size(70), 256 + case.size(70));
            check(case, conv, Window::same(3, 1), channels, [outputs, channels]);
        });
    }

    #[test]
    fn depthwise_matches_plain_burn() {
        for_many_cases(120, |case| {
            let (size, stride) = (case.pick([3, 3, 5, 5, 7]), case.pick([1, 2]));
            let window = Window { size, stride, padding: case.pick([0, 1, size / 2]) };
            let channels = case.size(150);
            check(case, depthwise_conv, window, channels, [channels, 1]);
        });
    }
}
