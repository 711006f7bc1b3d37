//! Running a training step again and again: all that differs there between a CPU and a GPU.

use burn::optim::decay::WeightDecayConfig;
use burn::optim::momentum::MomentumConfig;
use burn::optim::{DynOptimizer, SgdConfig};
use burn::tensor::Device;

#[cfg(feature = "wgpu")]
use crate::gpu::{optimizers, replay::Replay};
use crate::{FusedAdam, InPlace, MapTensors, WeightDecay};

/// How an optimizer turns a gradient into a change of the weights.
#[derive(Clone, Copy, Debug)]
pub enum UpdateRule {
    Adam(WeightDecay),
    Sgd { decay: f32, momentum: Option<f64>, nesterov: bool },
}

/// Calls a training step or, on a GPU, replays a recording of it. The step returns some `R`.
pub struct StepRunner<R> {
    #[cfg(feature = "wgpu")]
    replay: Option<Replay<R>>,
    /// Where a GPU's optimizers read the rate, and what was last written there.
    #[cfg(feature = "wgpu")]
    hyperparameters: Option<(optimizers::Hyperparameters, Option<(f64, usize)>)>,
    results: std::marker::PhantomData<R>,
}

#[cfg_attr(not(feature = "wgpu"), allow(unused_variables))]
impl<R: MapTensors> StepRunner<R> {
    /// A step `is_replayable` if all that differs from one to the next is in the device's memory.
    pub fn new(device: &Device, is_replayable: bool) -> Self {
        Self {
            #[cfg(feature = "wgpu")]
            replay: Replay::new(device).filter(|_| is_replayable),
            #[cfg(feature = "wgpu")]
            hyperparameters: crate::is_gpu(device)
                .then(|| (optimizers::Hyperparameters::new(device), None)),
            results: std::marker::PhantomData,
        }
    }

    /// For the [`crate::StepContext`] of every step that this runs.
    pub fn in_place(&self) -> InPlace {
        #[cfg(feature = "wgpu")]
        if let Some(replay) = &self.replay {
            return replay.in_place();
        }
        InPlace::default()
    }

    /// An optimizer for those steps.
    pub fn optimizer(&self, rule: UpdateRule) -> Box<dyn DynOptimizer> {
        #[cfg(feature = "wgpu")]
        if let Some((hyperparameters, _)) = &self.hyperparameters {
            let (hyperparameters, in_place) = (hyperparameters.clone(), self.in_place());
            return match rule {
                UpdateRule::Adam(decay) => {
                    Box::new(optimizers::Adam { hyperparameters, in_place, decay })
                }
                UpdateRule::Sgd { decay, momentum, nesterov } => {
                    let momentum = momentum.map(|momentum| momentum as f32);
                    Box::new(optimizers::Sgd {
                        hyperparameters,
                        in_place,
                        decay,
                        momentum,
                        nesterov,
                    })
                }
            };
        }
        match rule {
            UpdateRule::Adam(decay) => Box::new(FusedAdam(decay)),
            UpdateRule::Sgd { decay, momentum, nesterov } => {
                // Burn dampens momentum by default; the textbook method does not.
                let momentum =
                    momentum.map(|momentum| MomentumConfig { momentum, dampening: 0.0, nesterov });
                let decay = (decay > 0.0).then(|| WeightDecayConfig::new(decay));
                Box::new(SgdConfig::new().with_momentum(momentum).with_weight_decay(decay).build())
            }
        }
    }

    /// A replay repeats its arguments, so a GPU's optimizers learn the rate from here, and Adam the
    /// number of steps made before this one.
    pub fn set_rate(&mut self, rate: f64, adam_steps: usize) {
        // A write breaks the GPU's run of launches, so there is none while nothing changes.
        #[cfg(feature = "wgpu")]
        if let Some((hyperparameters, written)) = &mut self.hyperparameters
            && written.replace((rate, adam_steps)) != Some((rate, adam_steps))
        {
            hyperparameters.set(rate, adam_steps);
        }
    }

    /// Does what `step(state)` does. Steps of one `kind` must work on tensors of the same sizes.
    ///
    /// Later steps may overwrite the state's tensors and the results, so [`crate::snapshot`] any that
    /// is shared or to be kept.
    pub fn run<S, E>(
        &mut self,
        kind: usize,
        state: S,
        mut step: impl FnMut(S) -> Result<(S, Vec<R>), E>,
    ) -> Result<(S, Vec<R>), E> {
        #[cfg(feature = "wgpu")]
        if let Some(replay) = &mut self.replay {
            return replay.run(kind, state, step);
        }
        step(state)
    }
}
