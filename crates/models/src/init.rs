//! Initial weights.

use burn::module::{Param, ParamId};
use burn::tensor::{Device, Tensor, TensorData};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

/// Makes parameters from a seed. They are drawn on the CPU, so every backend gets the same ones,
/// and only when first used, so a model that is about to be loaded costs nothing.
pub struct Init {
    seeds: ChaCha8Rng,
    device: Device,
}

impl Init {
    pub fn new(seed: u64, device: &Device) -> Self {
        Self { seeds: ChaCha8Rng::seed_from_u64(seed), device: device.clone() }
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    pub fn filled<const D: usize>(&mut self, dims: [usize; D], value: f32) -> Param<Tensor<D>> {
        self.lazily(dims, move || value)
    }

    /// Normal values with variance `gain / inputs`, where the first dimension counts the outputs.
    ///
    /// A gain of 1 keeps a signal's size through the layer; 2 makes up for the half that ReLU removes.
    pub fn normal<const D: usize>(&mut self, dims: [usize; D], gain: f32) -> Param<Tensor<D>> {
        let deviation = (gain / dims[1..].iter().product::<usize>() as f32).sqrt();
        let mut rng = ChaCha8Rng::seed_from_u64(self.seeds.random());
        self.lazily(dims, move || deviation * rng.sample::<f32, _>(StandardNormal))
    }

    fn lazily<const D: usize>(
        &self,
        dims: [usize; D],
        next: impl FnMut() -> f32 + Send + Sync + 'static,
    ) -> Param<Tensor<D>> {
        let make = move |device: &Device, learns: bool| {
            let values = std::iter::repeat_with(next).take(dims.iter().product()).collect();
            Tensor::from_data(TensorData::new(values, dims), device)
                .set_require_grad(learns && device.is_autodiff())
        };
        Param::uninitialized(ParamId::new(), make, self.device.clone(), true, dims.into())
    }
}
