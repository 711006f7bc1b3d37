//! Pooling on channels-last pictures.

use burn::tensor::ops::MaxPoolOptions;
use burn::tensor::{Tensor, module};

use super::conv::{channels_first, channels_last};
use super::epilogue::assert_one_a_column;
use super::window::{Geometry, Window};
use crate::bridge::{Array, Parent, Storage, register};
use crate::cpu::epilogue::relu_backward;
use crate::cpu::memory::{arbitrary, prefetch};
use crate::cpu::simd::*;
use crate::cpu::threads::{MEMORY_COST, Shares};
use crate::trace::{Operation, is_traced, traced};
use crate::{Activation, Epilogue, is_tuned};

/// The mean of each channel: `[batch, height, width, channels]` to `[batch, 1, 1, channels]`.
pub fn global_average(pictures: Tensor<4>) -> Tensor<4> {
    let [batch, height, width, channels] = pictures.dims();
    if is_traced(&pictures) {
        return Operation::GlobalAverage.record([traced(pictures)], [batch, 1, 1, channels]);
    }
    let sums = pictures.reshape([batch, height * width, channels]).sum_dim(1);
    (sums / (height * width) as f32).reshape([batch, 1, 1, channels])
}

/// The largest value of each window, plus `bias`, then `activation`.
///
/// A convolution's bias and ReLU give the same result here as before pooling, from far fewer values.
pub fn max_pool(
    input: Tensor<4>,
    window: Window,
    bias: Option<Tensor<1>>,
    activation: Activation,
) -> Tensor<4> {
    let shape = Geometry::new(input.dims(), window);
    assert_one_a_column([bias.as_ref()], shape.channels);
    #[cfg(feature = "wgpu")]
    if crate::is_gpu(&input.device()) {
        return crate::gpu::pool::max_pool(input, shape, bias, activation);
    }
    if is_traced(&input) {
        let dims = shape.output_dims(shape.channels);
        let largest = Operation::MaxPool(window).record([traced(input)], dims);
        return Epilogue { bias, ..activation.into() }.apply(largest);
    }
    if !is_tuned(&input.device()) {
        return plain(input, window, bias, activation);
    }
    let (fused, left_over) = activation.split();
    let parents = [Parent::of(&input), Parent::optional(bias.as_ref())];
    let bias =
        bias.map_or_else(|| vec![0.0; shape.channels], |bias| Array::take(bias).values().to_vec());
    let learns = parents.iter().any(Parent::needs_gradient);
    let forward = if learns { forward::<true> } else { forward::<false> };
    let (output, winners) =
        forward(shape, Array::of(&input).values(), &bias, fused == Activation::Relu);
    let (output, dims) = (Array::new(output, shape.output_dims(shape.channels)), input.dims());
    left_over.apply(register(output, parents, move |mut gradient, [input, bias]| {
        let of_bias = bias.then(|| relu_backward(gradient.values_mut(), &winners, shape.channels));
        [
            input.then(|| Array::new(backward(shape, &winners, gradient.values()), dims)),
            of_bias.map(|sums| Array::new(sums, [shape.channels])),
        ]
    }))
}

fn plain(
    input: Tensor<4>,
    window: Window,
    bias: Option<Tensor<1>>,
    activation: Activation,
) -> Tensor<4> {
    let options = MaxPoolOptions {
        kernel_size: [window.size; 2],
        stride: [window.stride; 2],
        padding: [(window.padding, window.padding); 2],
        dilation: [1, 1],
        ceil_mode: false,
    };
    Epilogue { bias, ..activation.into() }
        .apply(channels_last(module::max_pool2d(channels_first(input), options)))
}

/// Returns the maxima and, if `REMEMBER`, the tap that each came from, counted from 1 (0 where ReLU's zero won).
fn forward<const REMEMBER: bool>(
    shape: Geometry,
    input: &[f32],
    bias: &[f32],
    rectify: bool,
) -> (Vec<f32>, Vec<f32>) {
    let ([height, width], channels) = (shape.output_sides(), shape.channels);
    let row_len = width * channels;
    let remembered_len = if REMEMBER { row_len } else { 0 };
    let rows = shape.batch * height;
    let (mut output, mut winners) = (arbitrary(rows * row_len), arbitrary(rows * remembered_len));
    let floor = if rectify { 0.0 } else { f32::NEG_INFINITY };

    let shares = Shares::new(rows, input.len() * MEMORY_COST);
    let outputs = shares.cut(&mut output, |row| row * row_len);
    let parts = outputs.into_iter().zip(shares.cut(&mut winners, |row| row * remembered_len));
    shares.run_on(parts, |rows, (output, winners)| {
        vectorized!(simd => shape.specialized(Window::tiling(2), #[inline(always)] |shape| for (index, row) in rows.clone().enumerate() {
            let (picture, y) = (&input[row / height * shape.picture_len()..], row % height);
            for x in 0..width {
                let (mut at, start) = (0, index * row_len + x * channels);
                // Several vectors share the walk through a window.
                macro_rules! strips { ($($vectors:literal)*) => {$(
                    while channels - at > ($vectors - 1) * lanes(simd) {
                        let len = (channels - at).min($vectors * lanes(simd));
                        let pixel = |pixel: usize| &picture[pixel * channels + at..][..len];
                        let found = maxima::<_, $vectors>(simd, shape, [y, x], pixel, &bias[at..][..len], floor);
                        for (v, [best, winner]) in found.into_iter().enumerate() {
                            let span = start + at + v * lanes(simd)..start + channels;
                            store(simd, best, &mut output[span.clone()]);
                            if REMEMBER {
                                store(simd, winner, &mut winners[span]);
                            }
                        }
                        at += len;
                    }
                )*}}
                strips!(4 2 1);
            }
        }))
    });
    (output, winners)
}

/// For some channels of the window at one `position`: the largest value plus `bias`, and its tap.
#[inline(always)]
fn maxima<'a, S: Simd, const VECTORS: usize>(
    simd: S,
    shape: Geometry,
    position: [usize; 2],
    channels_of: impl Fn(usize) -> &'a [f32],
    bias: &[f32],
    floor: f32,
) -> [[Vector<S>; 2]; VECTORS] {
    let mut found = [[splat(simd, 0.0); 2]; VECTORS];
    unrolled!(for v in ..VECTORS {
        found[v][0] = splat(simd, floor) - load(simd, &bias[v * lanes(simd)..]);
    });
    shape.each_tap(
        position,
        #[inline(always)]
        |tap, pixel| {
            let (values, tap) = (channels_of(pixel), splat(simd, (tap as i32 + 1) as f32));
            unrolled!(for v in ..VECTORS {
                let ([best, winner], value) = (found[v], stream(simd, &values[v * lanes(simd)..]));
                // NaN wins, so a diverged run is noticed.
                found[v] = [larger::<S>(best, value), value.simd_le(best).select(winner, tap)];
            });
        },
    );
    unrolled!(for v in ..VECTORS {
        found[v][0] += load(simd, &bias[v * lanes(simd)..]);
    });
    found
}

fn backward(shape: Geometry, winners: &[f32], gradient: &[f32]) -> Vec<f32> {
    let ([height, width], channels) = (shape.output_sides(), shape.channels);
    let size = shape.window.size;
    // Windows that cover each pixel exactly once need no cleared buffer to add to.
    let covers_once = shape.window == Window::tiling(size)
        && [height * size, width * size] == [shape.height, shape.width];
    let mut result = arbitrary(shape.batch * shape.picture_len());
    Shares::new(shape.batch, result.len() * MEMORY_COST).fill(&mut result, shape.picture_len(), |pictures, result| {
        for (picture, result) in pictures.zip(result.chunks_mut(shape.picture_len())) {
            if !covers_once {
                result.fill(0.0);
            }
            vectorized!(simd => shape.specialized(Window::tiling(2), #[inline(always)] |shape| for y in 0..height {
                for x in 0..width {
                    let start = ((picture * height + y) * width + x) * channels;
                    for at in (0..channels).step_by(lanes(simd)) {
                        let (winner, gradient) = (load(simd, &winners[start + at..]), load(simd, &gradient[start + at..]));
                        shape.each_tap([y, x], #[inline(always)] |tap, pixel| {
                            let won = winner.simd_eq((tap as i32 + 1) as f32).select(gradient, splat(simd, 0.0));
                            let target = &mut result[pixel * channels + at..(pixel + 1) * channels];
                            prefetch(target.as_ptr().wrapping_add(2048));
                            if covers_once { store(simd, won, target) } else { add_to(simd, won, target) }
                        });
                    }
                }
            }))
        }
    });
    result
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::for_many_cases;

    #[test]
    fn matches_plain_burn() {
        for_many_cases(120, |case| {
            let window = case.pick([Window::tiling(2), Window::tiling(3), Window::same(3, 2)]);
            let (channels, activation) = (case.size(70), case.activation());
            let dims = case.pictures_for(window, channels);
            let (input, bias) =
                (case.tensor(dims), case.pick([true, false]).then(|| case.tensor([channels])));
            case.compare([max_pool, plain], |run| {
                run(input.get(), window, bias.as_ref().map(|bias| bias.get()), activation)
            });
        });
    }
}
