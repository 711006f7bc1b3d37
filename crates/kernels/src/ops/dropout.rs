//! Dropout's mask, drawn from a given seed, and the same on every device.
//!
//! Burn's own draws from the device's generator, whose state a checkpoint cannot hold.

use burn::tensor::{Tensor, TensorData};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::Seed;

/// Zeroes values at random, and scales the rest to keep the mean. Each `layer` gets its own mask.
pub fn dropout<const D: usize>(
    input: Tensor<D>,
    probability: f32,
    seed: &Seed,
    layer: u32,
) -> Tensor<D> {
    let (threshold, gain) = ((probability * 65536.0) as u16, (1.0 - probability).recip());
    #[cfg(feature = "wgpu")]
    if crate::is_gpu(&input.device()) {
        return crate::gpu::dropout::mask(&input, threshold, gain, seed, layer) * input;
    }
    let mut draws = vec![0u16; input.shape().num_elements()];
    ChaCha8Rng::seed_from_u64(seed.value ^ u64::from(layer)).fill(&mut draws[..]);
    let mask = draws.into_iter().map(|draw| if draw < threshold { 0.0 } else { gain }).collect();
    let mask = Tensor::from_data(TensorData::new(mask, input.shape()), &input.device());
    input * mask
}

#[cfg(test)]
mod tests {
    use burn::tensor::Device;

    use super::*;

    #[test]
    fn drops_its_share_and_keeps_the_mean() {
        let drop = |value, layer| -> Vec<f32> {
            let (ones, seed) =
                (Tensor::<1>::ones([40_000], &Device::flex()), Seed { value, on_device: None });
            dropout(ones, 0.25, &seed, layer).into_data().iter().collect()
        };
        let values = drop(1, 0);
        let dropped = values.iter().filter(|&&value| value == 0.0).count();
        assert!((9_600..10_400).contains(&dropped), "{dropped}");
        assert!((values.iter().sum::<f32>() / 40_000.0 - 1.0).abs() < 0.02);
        assert!(values == drop(1, 0) && values != drop(2, 0) && values != drop(1, 1));
    }

    #[cfg(feature = "wgpu")]
    #[test]
    fn a_gpu_drops_the_same_values() {
        crate::testing::for_cases_on_gpu(30, |case| {
            let dims = [case.size(70), case.size(900)];
            let (input, probability) = (case.tensor(dims), case.pick([0.1, 0.5]));
            let (seed, layer) =
                (Seed { value: case.rng.random(), on_device: None }, case.rng.random());
            case.compare([(); 2], |()| dropout(input.get(), probability, &seed, layer));
        });
    }
}
