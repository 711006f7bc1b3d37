//! Dropout that draws its mask on the CPU from a given seed.
//!
//! Burn's own draws from the device's generator, whose state a checkpoint cannot hold.

use burn::module::Module;
use burn::tensor::{Tensor, TensorData};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

#[derive(Module, Debug)]
pub struct Dropout {
    pub probability: f32,
}

impl Dropout {
    /// Zeroes values at random, and scales the rest to keep the mean.
    pub fn forward<const D: usize>(&self, input: Tensor<D>, seed: u64) -> Tensor<D> {
        let mut draws = vec![0u16; input.shape().num_elements()];
        ChaCha8Rng::seed_from_u64(seed).fill(&mut draws[..]);
        let (threshold, gain) =
            ((self.probability * 65536.0) as u16, (1.0 - self.probability).recip());
        let mask =
            draws.into_iter().map(|draw| if draw < threshold { 0.0 } else { gain }).collect();
        let mask = Tensor::from_data(TensorData::new(mask, input.shape()), &input.device());
        input * mask
    }
}

#[cfg(test)]
mod tests {
    use burn::tensor::Device;

    use super::*;

    #[test]
    fn drops_its_share_and_keeps_the_mean() {
        let drop = |seed| {
            crate::read_values(
                Dropout { probability: 0.25 }
                    .forward(Tensor::<1>::ones([40_000], &Device::flex()), seed),
            )
            .unwrap()
        };
        let values = drop(1);
        let dropped = values.iter().filter(|&&value| value == 0.0).count();
        assert!((9_600..10_400).contains(&dropped), "{dropped}");
        assert!((values.iter().sum::<f32>() / 40_000.0 - 1.0).abs() < 0.02);
        assert!(values == drop(1) && values != drop(2));
    }
}
