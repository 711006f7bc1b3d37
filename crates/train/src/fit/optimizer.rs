//! Runs a burn-optim optimizer over a module.
//!
//! Burn's own wrapper keys its state by random ids and restores it onto the default device. This
//! one keys it by the weights' names, so a checkpoint can hold it, and leaves biases undecayed.

use burn::module::{Module, ModuleMapper, Param};
use burn::optim::decay::WeightDecayConfig;
use burn::optim::momentum::MomentumConfig;
use burn::optim::{DynOptimizer, DynState, GradientsParams, SgdConfig, StateSink, StateSource};
use burn::tensor::{Device, Tensor};
#[cfg(feature = "wgpu")]
use purr_kernels::gpu;
use purr_kernels::{FusedAdam, WeightDecay};
use purr_models::tensor_file::Tensors;
use purr_models::weights;
use serde_json::Value;

use crate::{OptimizerKind, Recipe};

pub struct Optimizer {
    for_weights: Box<dyn DynOptimizer>,
    /// Biases and batch norms' scales are few, and decaying them only hurts.
    for_vectors: Box<dyn DynOptimizer>,
    /// For each of the module's tensors, in order.
    states: Vec<Option<DynState>>,
    /// A checkpoint's states with the tensors' names, until the first step takes them.
    restored: Option<(StateSource, Vec<String>)>,
    rate: f64,
    /// Counting the one that `rate` is for.
    steps: usize,
    /// Where a GPU reads the rate, and whether it needs the number of steps too.
    #[cfg(feature = "wgpu")]
    pace: Option<(gpu::Pace, bool)>,
}

impl Optimizer {
    #[cfg_attr(not(feature = "wgpu"), allow(unused_variables))]
    pub fn new(recipe: &Recipe, device: &Device) -> Self {
        #[cfg(feature = "wgpu")]
        let pace = purr_kernels::is_gpu(device).then(|| gpu::Pace::new(device));
        let [for_weights, for_vectors] = [recipe.weight_decay as f32, 0.0].map(|decay| {
            let rule = Rule::of(recipe, decay);
            #[cfg(feature = "wgpu")]
            if let Some(pace) = &pace {
                return rule.on_gpu(pace.clone());
            }
            rule.build()
        });
        Self {
            for_weights,
            for_vectors,
            states: Vec::new(),
            restored: None,
            rate: 0.0,
            steps: 0,
            #[cfg(feature = "wgpu")]
            pace: pace.map(|pace| (pace, recipe.optimizer.is_adaptive())),
        }
    }

    /// For the step that follows `steps_made` others.
    pub fn set_rate(&mut self, rate: f64, steps_made: usize) {
        // A write breaks the GPU's run of launches, so there is none while nothing changes.
        #[cfg(feature = "wgpu")]
        if let Some((pace, counts_steps)) = &self.pace
            && (*counts_steps || rate != self.rate)
        {
            pace.set(rate, steps_made);
        }
        (self.rate, self.steps) = (rate, steps_made + 1);
    }

    pub fn step<M: Module>(&mut self, model: M, gradients: GradientsParams) -> M {
        let model = model.map(&mut Update { optimizer: self, gradients, index: 0 });
        self.restored = None;
        model
    }

    /// The state's tensors, and its other values.
    pub fn save(&self, model: &impl Module) -> (Tensors, Value) {
        let mut sink = StateSink::default();
        for (name, state) in names(model).iter().zip(&self.states) {
            state.iter().for_each(|state| self.for_weights.state_flatten(name, state, &mut sink));
        }
        // The only scalars are Adam's counts of steps, which a replay passes by.
        #[cfg(feature = "wgpu")]
        if self.pace.is_some() {
            sink.scalars.iter_mut().for_each(|(_, count)| *count = self.steps.into());
        }
        let scalars: std::collections::BTreeMap<_, _> = sink.scalars.into_iter().collect();
        (sink.tensors.into_iter().collect(), serde_json::json!(scalars))
    }

    pub fn restore(
        &mut self,
        model: &impl Module,
        tensors: Tensors,
        scalars: Value,
    ) -> serde_json::Result<()> {
        let mut source = StateSource::new(serde_json::from_value(scalars)?);
        tensors.into_iter().for_each(|(name, data)| source.insert_tensor(name, data));
        self.restored = Some((source, names(model)));
        Ok(())
    }
}

fn names(model: &impl Module) -> Vec<String> {
    weights::sizes(model).into_iter().map(|(name, _)| name).collect()
}

enum Rule {
    Adam(WeightDecay),
    Sgd { decay: f32, momentum: Option<f64>, nesterov: bool },
}

impl Rule {
    fn of(recipe: &Recipe, decay: f32) -> Self {
        match recipe.optimizer {
            OptimizerKind::Adam => Self::Adam(WeightDecay::InGradient(decay)),
            OptimizerKind::AdamW => Self::Adam(WeightDecay::Decoupled(decay)),
            OptimizerKind::Sgd | OptimizerKind::Nesterov => Self::Sgd {
                decay,
                momentum: recipe.momentum.filter(|&momentum| momentum > 0.0),
                nesterov: recipe.optimizer == OptimizerKind::Nesterov,
            },
        }
    }

    fn build(self) -> Box<dyn DynOptimizer> {
        match self {
            Self::Adam(decay) => Box::new(FusedAdam(decay)),
            Self::Sgd { decay, momentum, nesterov } => {
                // Burn dampens momentum by default; the textbook method does not.
                let momentum =
                    momentum.map(|momentum| MomentumConfig { momentum, dampening: 0.0, nesterov });
                let decay = (decay > 0.0).then(|| WeightDecayConfig::new(decay));
                Box::new(SgdConfig::new().with_momentum(momentum).with_weight_decay(decay).build())
            }
        }
    }

    #[cfg(feature = "wgpu")]
    fn on_gpu(self, pace: gpu::Pace) -> Box<dyn DynOptimizer> {
        match self {
            Self::Adam(decay) => Box::new(gpu::Adam { pace, decay }),
            Self::Sgd { decay, momentum, nesterov } => {
                let momentum = momentum.map(|momentum| momentum as f32);
                Box::new(gpu::Sgd { pace, decay, momentum, nesterov })
            }
        }
    }
}

struct Update<'a> {
    optimizer: &'a mut Optimizer,
    gradients: GradientsParams,
    index: usize,
}

impl ModuleMapper for Update<'_> {
    fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
        let Optimizer { for_weights, for_vectors, states, restored, rate, .. } =
            &mut *self.optimizer;
        let index = self.index;
        self.index += 1;
        states.resize(states.len().max(self.index), None);
        let Some(gradient) = self.gradients.remove::<D>(param.id) else {
            return param;
        };
        let optimizer = if D > 1 { for_weights } else { for_vectors };
        let state = match restored {
            Some((source, names)) => {
                optimizer.state_unflatten(D, &names[index], source, &gradient.device())
            }
            None => states[index].take(),
        };
        let (id, weight, mapper) = param.consume();
        let (weight, state) = optimizer.step_dyn(
            D,
            *rate,
            weight.inner().into_bridge(),
            gradient.into_bridge(),
            state,
        );
        states[index] = state;
        Param::from_mapped_value(
            id,
            Tensor::from_inner(Tensor::from_bridge(weight)).require_grad(),
            mapper,
        )
    }
}
