//! Asking for matrix products in bf16, as PyTorch's autocast does.

use std::cell::Cell;

thread_local! {
    static IS_ON: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work`. If `in_bf16`, its operations and their backward passes round the factors of their
/// products to bf16, on a CPU that multiplies those faster. Tensors and sums stay in f32.
pub fn autocast<R>(in_bf16: bool, work: impl FnOnce() -> R) -> R {
    let _even_on_panic = Restore(IS_ON.replace(in_bf16));
    work()
}

pub(crate) fn is_on() -> bool {
    IS_ON.get()
}

struct Restore(bool);

impl Drop for Restore {
    fn drop(&mut self) {
        IS_ON.set(self.0);
    }
}

#[cfg(test)]
mod tests {
    use burn::tensor::Tensor;

    use super::*;
    use crate::testing::for_many_cases;
    use crate::{Epilogue, Window, attention, conv, linear};

    /// How far `run` in bf16 is from `run` in f32: in its output, and in each input's gradient.
    fn errors<const D: usize, const N: usize>(
        inputs: [Tensor<D>; N],
        run: impl Fn([Tensor<D>; N]) -> Tensor<D>,
    ) -> Vec<f32> {
        let [exact, rounded] = [false, true].map(|in_bf16| {
            let leaves = inputs.clone().map(|input| Tensor::from_inner(input).require_grad());
            let output = autocast(in_bf16, || run(leaves.clone()));
            let gradients = output.clone().square().sum().backward();
            let of_leaves = leaves.iter().map(|leaf| leaf.grad(&gradients).unwrap());
            [output.inner()].into_iter().chain(of_leaves).collect::<Vec<_>>()
        });
        let length = |tensor: Tensor<D>| tensor.square().sum().into_scalar::<f32>().sqrt();
        let error = |(a, b): (Tensor<D>, _)| length(a.clone() - b) / length(a).max(0.01);
        exact.into_iter().zip(rounded).map(error).collect()
    }

    #[test]
    fn products_in_bf16_are_within_its_rounding_forward_and_backward() {
        for_many_cases(45, |case| {
            let [rows, depth, outputs] = [300, 900, 200].map(|most| case.size(most));
            let inputs = [case.tensor([rows, depth]).get(), case.weight([outputs, depth]).get()];
            let mut all =
                errors(inputs, |[input, weight]| linear(input, weight, Epilogue::default()));

            let (window, channels) = (case.window(), case.size(40));
            let dims = case.pictures_for(window, channels);
            let weight = case.weight([outputs, window.size, window.size, channels]).get();
            let convolve =
                |[input, weight]: [_; 2]| conv(input, weight, window, Epilogue::default());
            all.extend(errors([case.tensor(dims).get(), weight], convolve));

            let dims = [2, 5 + case.size(120), 2 * case.size(80)];
            all.extend(errors([(); 3].map(|()| case.tensor(dims).get()), |all| attention(all, 2)));
            assert!(all.iter().all(|&error| error < 0.02), "{all:?}");
        });
    }

    #[test]
    fn it_rounds_to_the_nearest_where_the_cpu_has_bf16_and_only_when_asked() {
        let device = burn::tensor::Device::flex();
        let sum = |in_bf16| {
            let (input, weight) = (
                Tensor::<4>::full([1, 1, 1, 65], 1.005, &device),
                Tensor::ones([40, 1, 1, 65], &device),
            );
            let sums =
                autocast(in_bf16, || conv(input, weight, Window::tiling(1), Epilogue::default()));
            sums.max().into_scalar::<f32>()
        };
        #[cfg(target_arch = "x86_64")]
        if crate::cpu::bf16::is_supported() {
            assert_eq!(sum(true), 65.0 * (1.0 + 1.0 / 128.0));
        }
        assert!((sum(false) - 65.0 * 1.005).abs() < 1e-3);
    }
}
