//! The inner product of a tensor with a constant one.

use burn::tensor::Tensor;

use crate::bridge::{Array, Parent, Storage, register};
use crate::cpu::memory::arbitrary;
use crate::cpu::simd::*;
use crate::cpu::threads::{MEMORY_COST, Shares, pieces};
use crate::is_tuned;

/// `(values * weights).sum()`, with no tensor in between. No gradient flows to `weights`.
pub fn inner_product(values: Tensor<2>, weights: Tensor<2>) -> Tensor<1> {
    assert_eq!(values.dims(), weights.dims(), "there must be one weight for each value");
    #[cfg(feature = "wgpu")]
    if crate::is_gpu(&values.device()) {
        return crate::gpu::inner_product::inner_product(values, weights);
    }
    if !is_tuned(&values.device()) {
        return plain(values, weights);
    }
    let weights = Array::take(weights);
    let total = Array::new(vec![dot(Array::of(&values).values(), weights.values())], [1]);
    register(total, [Parent::of(&values)], move |gradient, _| {
        [Some(Array::new(scaled(weights.values(), gradient.values()[0]), weights.shape()))]
    })
}

fn plain(values: Tensor<2>, weights: Tensor<2>) -> Tensor<1> {
    (values * weights.detach()).sum()
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    let parts = Shares::new(a.len(), a.len() * MEMORY_COST).run(|share| {
        // Short sums added up in f64, so that half a million terms lose no digits.
        let mut total = 0.0;
        vectorized!(simd => for block in pieces(share, 256) {
            let mut sum = splat(simd, 0.0);
            for (a, b) in a[block.clone()].chunks(lanes(simd)).zip(b[block].chunks(lanes(simd))) {
                sum = load(simd, a).mul_add(load(simd, b), sum);
            }
            total += f64::from(sum.reduce_sum());
        });
        total
    });
    parts.into_iter().sum::<f64>() as f32
}

fn scaled(values: &[f32], factor: f32) -> Vec<f32> {
    let mut result = arbitrary(values.len());
    Shares::new(values.len(), values.len() * MEMORY_COST).fill(&mut result, 1, |share, result| {
        result.iter_mut().zip(&values[share]).for_each(|(result, value)| *result = value * factor);
    });
    result
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::for_many_cases;

    #[test]
    fn matches_plain_burn() {
        for_many_cases(60, |case| {
            let dims = [case.size(4000), case.size(30)];
            let (values, weights) = (case.tensor(dims), case.tensor(dims));
            case.compare([inner_product, plain], |run| run(values.get(), weights.get()));
        });
    }
}
