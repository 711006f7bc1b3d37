//! Running the same step again and again.

use burn::tensor::{Device, Tensor};

/// Calls a training step or, on a GPU, replays a recording of it.
pub struct Repeater {
    #[cfg(feature = "wgpu")]
    replay: Option<crate::gpu::replay::Replay>,
}

#[cfg_attr(not(feature = "wgpu"), allow(unused_variables))]
impl Repeater {
    /// A step `is_replayable` if all that differs from one to the next is in the device's memory.
    pub fn new(device: &Device, is_replayable: bool) -> Self {
        Self {
            #[cfg(feature = "wgpu")]
            replay: crate::gpu::replay::Replay::new(device).filter(|_| is_replayable),
        }
    }

    /// Does what `step(state)` does. Steps of one `kind` must work on tensors of the same sizes.
    ///
    /// Later steps may overwrite the state's tensors and the results, so [`crate::snapshot`] any that
    /// is shared or to be kept.
    pub fn run<S>(
        &mut self,
        kind: usize,
        state: S,
        mut step: impl FnMut(S) -> (S, Vec<Tensor<2>>),
    ) -> (S, Vec<Tensor<2>>) {
        #[cfg(feature = "wgpu")]
        if let Some(replay) = &mut self.replay {
            return replay.run(kind, state, step);
        }
        step(state)
    }
}
