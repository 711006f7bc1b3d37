//! Runs a burn-optim optimizer over a module.
//!
//! Burn's own wrapper keys its state by random ids and restores it onto the default device. This
//! one keys it by the weights' names, so a checkpoint can hold it, and leaves biases undecayed.

use burn::module::{Module, ModuleMapper, Param};
use burn::optim::decay::WeightDecayConfig;
use burn::optim::momentum::MomentumConfig;
use burn::optim::{DynOptimizer, DynState, GradientsParams, SgdConfig, StateSink, StateSource};
use burn::tensor::Tensor;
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
}

impl Optimizer {
    pub fn new(recipe: &Recipe) -> Self {
        Self {
            for_weights: build(recipe, recipe.weight_decay as f32),
            for_vectors: build(recipe, 0.0),
            states: Vec::new(),
            restored: None,
        }
    }

    pub fn step<M: Module>(&mut self, model: M, gradients: GradientsParams, rate: f64) -> M {
        let model = model.map(&mut Update { optimizer: self, gradients, rate, index: 0 });
        self.restored = None;
        model
    }

    /// The state's tensors, and its other values.
    pub fn save(&self, model: &impl Module) -> (Tensors, Value) {
        let mut sink = StateSink::default();
        for (name, state) in names(model).iter().zip(&self.states) {
            state.iter().for_each(|state| self.for_weights.state_flatten(name, state, &mut sink));
        }
        let scalars: std::collections::BTreeMap<_, _> = sink.scalars.into_iter().collect();
        (sink.tensors.into_iter().collect(), serde_json::json!(scalars))
    }

    pub fn restore(
        recipe: &Recipe,
        model: &impl Module,
        tensors: Tensors,
        scalars: Value,
    ) -> serde_json::Result<Self> {
        let mut source = StateSource::new(serde_json::from_value(scalars)?);
        tensors.into_iter().for_each(|(name, data)| source.insert_tensor(name, data));
        Ok(Self { restored: Some((source, names(model))), ..Self::new(recipe) })
    }
}

fn names(model: &impl Module) -> Vec<String> {
    weights::sizes(model).into_iter().map(|(name, _)| name).collect()
}

fn build(recipe: &Recipe, decay: f32) -> Box<dyn DynOptimizer> {
    match recipe.optimizer {
        OptimizerKind::Adam => Box::new(FusedAdam(WeightDecay::InGradient(decay))),
        OptimizerKind::AdamW => Box::new(FusedAdam(WeightDecay::Decoupled(decay))),
        OptimizerKind::Sgd | OptimizerKind::Nesterov => {
            let nesterov = recipe.optimizer == OptimizerKind::Nesterov;
            // Burn dampens momentum by default; the textbook method does not.
            let momentum = recipe.momentum.filter(|&momentum| momentum > 0.0);
            let momentum =
                momentum.map(|momentum| MomentumConfig { momentum, dampening: 0.0, nesterov });
            let decay = (decay > 0.0).then(|| WeightDecayConfig::new(decay));
            Box::new(SgdConfig::new().with_momentum(momentum).with_weight_decay(decay).build())
        }
    }
}

struct Update<'a> {
    optimizer: &'a mut Optimizer,
    gradients: GradientsParams,
    rate: f64,
    index: usize,
}

impl ModuleMapper for Update<'_> {
    fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
        let Optimizer { for_weights, for_vectors, states, restored } = &mut *self.optimizer;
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
            self.rate,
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
