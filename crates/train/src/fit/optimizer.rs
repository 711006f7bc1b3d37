//! Runs a burn-optim optimizer over a module.
//!
//! Burn's own wrapper keys its state by random ids and restores it onto the default device. This
//! one keys it by the weights' names, so a checkpoint can hold it, and leaves biases undecayed.

use burn::module::{Module, ModuleMapper, Param};
use burn::optim::{
    DynOptimizer, DynState, GradientsAccumulator, GradientsParams, StateSink, StateSource,
};
use burn::tensor::{Gradients, Tensor};
use purr_kernels::{MapTensors, StepRunner, UpdateRule, WeightDecay};
use purr_models::tensor_file::Tensors;
use purr_models::weights;
use serde_json::Value;

use crate::{OptimizerKind, Recipe};

pub struct Optimizer {
    kind: OptimizerKind,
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
    /// The gradients of this step's earlier micro-batches, and how many more are to come.
    accumulated: Option<GradientsParams>,
    awaited: usize,
}

impl Optimizer {
    pub fn new(recipe: &Recipe, runner: &StepRunner<impl MapTensors>) -> Self {
        let [for_weights, for_vectors] = [recipe.weight_decay as f32, 0.0]
            .map(|decay| runner.optimizer(update_rule(recipe, decay)));
        Self {
            kind: recipe.optimizer,
            for_weights,
            for_vectors,
            states: Vec::new(),
            restored: None,
            rate: 0.0,
            steps: 0,
            accumulated: None,
            awaited: 1,
        }
    }

    /// Before the step that follows `steps_made` others.
    pub fn begin(
        &mut self,
        steps_made: usize,
        rate: f64,
        runner: &mut StepRunner<impl MapTensors>,
    ) {
        runner.set_rate(rate, if self.kind.is_adaptive() { steps_made } else { 0 });
        (self.rate, self.steps) = (rate, steps_made + 1);
    }

    /// Makes the next update wait for the gradients of so many micro-batches, and use their sum.
    pub fn accumulate(&mut self, micro_batches: usize) {
        self.awaited = micro_batches;
    }

    /// Moves the weights against their gradients.
    pub fn update<M: Module>(&mut self, model: M, gradients: Gradients) -> M {
        let mut gradients = GradientsParams::from_grads(gradients, &model);
        if let Some(earlier) = self.accumulated.take() {
            let mut sum = GradientsAccumulator::new();
            [earlier, gradients].into_iter().for_each(|part| sum.accumulate(&model, part));
            gradients = sum.grads();
        }
        if self.awaited > 1 {
            (self.accumulated, self.awaited) = (Some(gradients), self.awaited - 1);
            return model;
        }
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
        sink.scalars.iter_mut().for_each(|(_, count)| *count = self.steps.into());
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

fn update_rule(recipe: &Recipe, decay: f32) -> UpdateRule {
    match recipe.optimizer {
        OptimizerKind::Adam => UpdateRule::Adam(WeightDecay::InGradient(decay)),
        OptimizerKind::AdamW => UpdateRule::Adam(WeightDecay::Decoupled(decay)),
        OptimizerKind::Sgd | OptimizerKind::Nesterov => UpdateRule::Sgd {
            decay,
            momentum: recipe.momentum.filter(|&momentum| momentum > 0.0),
            nesterov: recipe.optimizer == OptimizerKind::Nesterov,
        },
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
