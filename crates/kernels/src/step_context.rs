//! What a training step gives a model beside its input, and what it gives back.

use burn::tensor::{Int, Tensor};

#[derive(Clone, Default)]
pub struct StepContext {
    pub seed: Seed,
    pub in_place: InPlace,
}

/// What decides a step's dropout masks.
#[derive(Clone, Default)]
pub struct Seed {
    pub value: u64,
    /// On a GPU, words that open with the value, low half first. A replayed step reads these.
    pub on_device: Option<Tensor<1, Int>>,
}

/// Leave to overwrite weights, moments and running averages, which a step that is replayed needs.
/// Only a [`crate::StepRunner`] gives it. By default, shared tensors are never changed.
#[derive(Clone, Default)]
pub struct InPlace {
    #[cfg(feature = "wgpu")]
    pub(crate) changed: Option<crate::gpu::buffer::BufferList>,
}

/// What a step returns. A replay overwrites its tensors, so they must be reachable, to be copied.
pub trait MapTensors: Clone {
    fn map_tensors(self, map: impl Fn(Tensor<2>) -> Tensor<2>) -> Self;
}
