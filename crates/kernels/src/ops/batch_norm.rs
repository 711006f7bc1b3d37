//! Batch normalization while training, fused with the shortcut and activation that follow it.

use burn::module::RunningState;
use burn::tensor::Tensor;

use crate::bridge::{Array, Parent, Storage, register};
use crate::cpu::columns::{column_sums, each_vector, rows_of};
use crate::cpu::memory::arbitrary;
use crate::cpu::simd::*;
use crate::cpu::threads::{MEMORY_COST, Shares, total};
use crate::{Activation, Epilogue, InPlace, is_tuned};

/// The result of [`batch_norm`], with the batch's statistics for each channel.
pub struct Normalized {
    pub output: Tensor<4>,
    pub mean: Tensor<1>,
    /// The mean squared deviation.
    pub variance: Tensor<1>,
}

/// Gives each channel of `input [batch, height, width, channels]` mean 0 and variance 1, then applies `epilogue`.
pub fn batch_norm(input: Tensor<4>, epsilon: f32, epilogue: Epilogue<4>) -> Normalized {
    epilogue.assert_fits(input.dims());
    let (Some(scale), Some(bias)) = (&epilogue.scale, &epilogue.bias) else {
        return plain(input, epsilon, epilogue);
    };
    #[cfg(feature = "wgpu")]
    if crate::is_gpu(&input.device()) {
        let (output, [mean, variance]) =
            crate::gpu::batch_norm::batch_norm(input, epsilon, epilogue);
        return Normalized { output, mean, variance };
    }
    if !is_tuned(&input.device()) {
        return plain(input, epsilon, epilogue);
    }
    let (dims, channels) = (input.dims(), input.dims()[3]);
    let (fused, left_over) = epilogue.activation.split();
    let (values, shortcut) = (Array::of(&input), epilogue.shortcut.as_ref().map(Array::of));
    let (mean, variance) = statistics(values.values(), channels);
    let inverse_deviation: Vec<_> =
        variance.iter().map(|variance| (variance + epsilon).sqrt().recip()).collect();
    let gain = Array::of(scale)
        .values()
        .iter()
        .zip(&inverse_deviation)
        .map(|(scale, inverse)| scale * inverse)
        .collect();
    let norm = Norm {
        mean: mean.clone(),
        inverse_deviation,
        gain,
        bias: Array::of(bias),
        rectify: fused == Activation::Relu,
    };
    let output =
        Array::new(norm.forward(values.values(), shortcut.as_ref().map(Array::values)), dims);

    let with_shortcut = shortcut.is_some().then(|| output.clone());
    let parents = [
        Parent::of(&input),
        Parent::of(scale),
        Parent::of(bias),
        Parent::optional(epilogue.shortcut.as_ref()),
    ];
    let output = register(output, parents, move |mut gradient, _| {
        let (of_bias, of_scale) = norm.sum_gradient(
            gradient.values_mut(),
            values.values(),
            with_shortcut.as_ref().map(Array::values),
        );
        // Only a shortcut needs the gradient as it is now, and so makes the next step copy it.
        let of_shortcut = with_shortcut.map(|_| gradient.clone());
        norm.input_gradient(gradient.values_mut(), values.values(), &of_bias, &of_scale);
        [
            Some(gradient),
            Some(Array::new(of_scale, [channels])),
            Some(Array::new(of_bias, [channels])),
            of_shortcut,
        ]
    });
    let [mean, variance] =
        [mean, variance].map(|values| Array::new(values, [channels]).into_tensor());
    Normalized { output: left_over.apply(output), mean, variance }
}

/// Moves a running average by `share` of the way to `latest * gain`.
#[cfg_attr(not(feature = "wgpu"), allow(unused_variables))]
pub fn update_average(
    running: &RunningState<Tensor<1>>,
    latest: Tensor<1>,
    [gain, share]: [f32; 2],
    in_place: &InPlace,
) {
    #[cfg(feature = "wgpu")]
    if in_place.is_allowed() {
        return crate::gpu::batch_norm::update_average(
            running.value(),
            latest,
            [gain, share],
            in_place,
        );
    }
    running.update(running.value_sync() * (1.0 - share) + latest * gain * share);
}

fn plain(input: Tensor<4>, epsilon: f32, epilogue: Epilogue<4>) -> Normalized {
    let dims = input.dims();
    let rows = input.flatten::<2>(0, 2);
    let mean = rows.clone().mean_dim(0);
    let centred = rows - mean.clone();
    let variance = centred.clone().square().mean_dim(0);
    let output = epilogue.apply((centred / (variance.clone() + epsilon).sqrt()).reshape(dims));
    let [mean, variance] = [mean, variance].map(|row| row.without_autodiff().reshape([dims[3]]));
    Normalized { output, mean, variance }
}

fn shares_of(values: &[f32], channels: usize) -> Shares {
    Shares::new(values.len() / channels, values.len() * MEMORY_COST)
}

/// The mean and variance of each channel, in one pass.
fn statistics(values: &[f32], channels: usize) -> (Vec<f32>, Vec<f32>) {
    // Measuring from the first pixel keeps the two terms of the variance from cancelling.
    let origin = &values[..channels];
    let sums = total(shares_of(values, channels).run(|rows| {
        let values = rows_of(values, &rows, channels);
        vectorized!(simd => column_sums(simd, [rows.len(), channels], #[inline(always)] |span, channel| {
            let offset = stream(simd, &values[span]) - load(simd, &origin[channel..]);
            [offset, offset * offset]
        }))
    }));
    let count = (values.len() / channels) as f32;
    let of_channel = |channel: usize| {
        let (offset, square) = (sums[channel] / count, sums[channels + channel] / count);
        (origin[channel] + offset, (square - offset * offset).abs())
    };
    (0..channels).map(of_channel).unzip()
}

/// One batch's normalization, with a value for each channel.
struct Norm {
    mean: Vec<f32>,
    inverse_deviation: Vec<f32>,
    /// The scale over the deviation.
    gain: Vec<f32>,
    bias: Array,
    rectify: bool,
}

impl Norm {
    fn forward(&self, values: &[f32], shortcut: Option<&[f32]>) -> Vec<f32> {
        let (channels, mean, gain, bias) =
            (self.mean.len(), &self.mean[..], &self.gain[..], self.bias.values());
        let mut output = arbitrary(values.len());
        shares_of(values, channels).fill(&mut output, channels, |rows, output| {
            let values = rows_of(values, &rows, channels);
            let shortcut = shortcut.map(|shortcut| rows_of(shortcut, &rows, channels));
            vectorized!(simd => each_vector(simd, [rows.len(), channels], #[inline(always)] |span, channel| {
                let centred = stream(simd, &values[span.clone()]) - load(simd, &mean[channel..]);
                let mut x = centred.mul_add(load(simd, &gain[channel..]), load(simd, &bias[channel..]));
                if let Some(shortcut) = shortcut {
                    x += stream(simd, &shortcut[span.clone()]);
                }
                store(simd, if self.rectify { relu(simd, x) } else { x }, &mut output[span]);
            }))
        });
        output
    }

    /// Takes `gradient` back through ReLU, and returns the gradients of the bias and the scale.
    ///
    /// ReLU's input is computed again, which is quicker than reading `output`, unless a shortcut was added.
    fn sum_gradient(
        &self,
        gradient: &mut [f32],
        values: &[f32],
        output: Option<&[f32]>,
    ) -> (Vec<f32>, Vec<f32>) {
        let (channels, mean, gain, bias) =
            (self.mean.len(), &self.mean[..], &self.gain[..], self.bias.values());
        let mut of_bias = total(shares_of(values, channels).fill(gradient, channels, |rows, gradient| {
            let values = rows_of(values, &rows, channels);
            let output = output.map(|output| rows_of(output, &rows, channels));
            vectorized!(simd => column_sums(simd, [rows.len(), channels], #[inline(always)] |span, channel| {
                let centred = stream(simd, &values[span.clone()]) - load(simd, &mean[channel..]);
                let mut kept = stream(simd, &gradient[span.clone()]);
                if self.rectify {
                    let gate = match output {
                        Some(output) => stream(simd, &output[span.clone()]),
                        None => centred.mul_add(load(simd, &gain[channel..]), load(simd, &bias[channel..])),
                    };
                    kept = where_positive(simd, gate, kept);
                    store(simd, kept, &mut gradient[span]);
                }
                [kept, kept * centred]
            }))
        }));
        let of_scale = of_bias
            .split_off(channels)
            .iter()
            .zip(&self.inverse_deviation)
            .map(|(sum, inverse)| sum * inverse)
            .collect();
        (of_bias, of_scale)
    }

    /// In place: removes the parts of `gradient` that would only move the mean or the variance.
    fn input_gradient(
        &self,
        gradient: &mut [f32],
        values: &[f32],
        of_bias: &[f32],
        of_scale: &[f32],
    ) {
        let (channels, mean, gain) = (self.mean.len(), &self.mean[..], &self.gain[..]);
        let count = (values.len() / channels) as f32;
        let shift: Vec<_> = of_bias.iter().map(|sum| sum / count).collect();
        let slope: Vec<_> = of_scale
            .iter()
            .zip(&self.inverse_deviation)
            .map(|(sum, inverse)| sum * inverse / count)
            .collect();
        shares_of(values, channels).fill(gradient, channels, |rows, gradient| {
            let (values, shift, slope) = (rows_of(values, &rows, channels), &shift[..], &slope[..]);
            vectorized!(simd => each_vector(simd, [rows.len(), channels], #[inline(always)] |span, channel| {
                let centred = stream(simd, &values[span.clone()]) - load(simd, &mean[channel..]);
                let removed = centred.mul_add(load(simd, &slope[channel..]), load(simd, &shift[channel..]));
                let rest = stream(simd, &gradient[span.clone()]) - removed;
                store(simd, rest * load(simd, &gain[channel..]), &mut gradient[span]);
            }))
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_close, for_many_cases};

    #[test]
    fn matches_plain_burn() {
        for_many_cases(100, |case| {
            let dims = [case.size(6), 2 + case.size(20), 1 + case.size(20), case.size(70)];
            let (input, epilogue) = (case.tensor(dims), case.whole_epilogue(dims));
            case.compare([batch_norm, plain], |run| {
                run(input.get() + 1.0, 1e-5, epilogue.get()).output
            });
            // Far from zero, where a careless variance loses its digits.
            let [tuned, plain] = case.run_both([batch_norm, plain], |run| {
                run(input.get() + 100.0, 1e-5, epilogue.get())
            });
            assert_close(tuned.mean, plain.mean, "mean");
            assert_close(tuned.variance, plain.variance, "variance");
        });
    }
}
