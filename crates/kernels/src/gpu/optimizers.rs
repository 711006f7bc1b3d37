//! burn-optim's Adam and SGD, each in one launch a tensor, and fit to be replayed.
//!
//! A replay repeats its arguments, so the rate comes from [`Hyperparameters`] on the device, and the one
//! that burn-optim passes is not used. The states save under the same names as burn-optim's.

use burn::optim::{
    AdaptiveMomentumState, LearningRate, Optimizer, RecordState, StateSink, StateSource,
};
use burn::tensor::{Device, Tensor};
use cubecl::prelude::*;

use super::buffer::Buffer;
use super::launch::{Grid, launch};
use crate::bridge::Storage;
use crate::ops::adam::{BETA_1, BETA_2, EPSILON, corrections};
use crate::{InPlace, WeightDecay};

/// The learning rate, and Adam's corrections, in memory that stays in place from step to step.
#[derive(Clone)]
pub struct Hyperparameters(Buffer);

impl Hyperparameters {
    pub fn new(device: &Device) -> Self {
        Self(Buffer::upload(&[0; size_of::<[f32; 3]>()], device))
    }

    /// For the step that follows so many others, which only [`Adam`] cares about.
    pub fn set(&self, rate: f64, steps_made: usize) {
        let [step_size, unbias] = corrections(rate as f32, steps_made + 1);
        self.0.write(bytemuck::cast_slice(&[rate as f32, step_size, unbias]));
    }
}

#[derive(Clone)]
pub struct Adam {
    pub hyperparameters: Hyperparameters,
    pub in_place: InPlace,
    pub decay: WeightDecay,
}

impl Optimizer for Adam {
    type State<const D: usize> = AdaptiveMomentumState<D>;

    fn step<const D: usize>(
        &self,
        _: LearningRate,
        weight: Tensor<D>,
        gradient: Tensor<D>,
        state: Option<Self::State<D>>,
    ) -> (Tensor<D>, Option<Self::State<D>>) {
        let state = state.unwrap_or_else(|| {
            AdaptiveMomentumState::new(0, gradient.zeros_like(), gradient.zeros_like())
        });
        assert_alike(&weight, [&gradient, &state.moment_1, &state.moment_2]);
        let buffers = [weight, state.moment_1, state.moment_2]
            .map(Buffer::take)
            .map(|buffer| self.in_place.writable(buffer));
        let ([weight, mean, square], [penalty, shrink]) = (&buffers, self.decay.parts());
        launch!(
            adam,
            Grid::each(weight),
            weight.arg(),
            Buffer::take(gradient).arg(),
            mean.arg(),
            square.arg(),
            self.hyperparameters.0.arg(),
            penalty,
            shrink,
            weight.len(),
        );
        let [weight, mean, square] = buffers.map(Buffer::into_tensor);
        (weight, Some(AdaptiveMomentumState::new(state.time + 1, mean, square)))
    }

    fn to_device<const D: usize>(state: Self::State<D>, device: &Device) -> Self::State<D> {
        state.to_device(device)
    }
}

#[derive(Clone)]
pub struct Sgd {
    pub hyperparameters: Hyperparameters,
    pub in_place: InPlace,
    pub decay: f32,
    pub momentum: Option<f32>,
    pub nesterov: bool,
}

#[derive(Clone)]
pub struct Velocity<const D: usize>(Tensor<D>);

const VELOCITY: &str = "momentum.velocity";

impl<const D: usize> RecordState for Velocity<D> {
    fn state_flatten(&self, prefix: &str, sink: &mut StateSink) {
        sink.push_tensor(prefix, VELOCITY, self.0.to_data());
    }

    fn state_unflatten(prefix: &str, source: &mut StateSource, device: &Device) -> Option<Self> {
        source.take_tensor(prefix, VELOCITY).map(|data| Self(Tensor::from_data(data, device)))
    }
}

impl Optimizer for Sgd {
    type State<const D: usize> = Velocity<D>;

    fn step<const D: usize>(
        &self,
        _: LearningRate,
        weight: Tensor<D>,
        gradient: Tensor<D>,
        state: Option<Velocity<D>>,
    ) -> (Tensor<D>, Option<Velocity<D>>) {
        let velocity =
            self.momentum.map(|_| state.map_or_else(|| gradient.zeros_like(), |state| state.0));
        assert_alike(&weight, velocity.iter().chain([&gradient]));
        let (weight, velocity) = (
            self.in_place.writable(Buffer::take(weight)),
            velocity.map(Buffer::take).map(|buffer| self.in_place.writable(buffer)),
        );
        launch!(
            sgd,
            Grid::each(&weight),
            weight.arg(),
            Buffer::take(gradient).arg(),
            velocity.as_ref().unwrap_or(&weight).arg(),
            self.hyperparameters.0.arg(),
            self.decay,
            self.momentum.unwrap_or(0.0),
            self.nesterov.into(),
            weight.len(),
        );
        (weight.into_tensor(), velocity.map(|velocity| Velocity(velocity.into_tensor())))
    }

    fn to_device<const D: usize>(state: Velocity<D>, device: &Device) -> Velocity<D> {
        Velocity(state.0.to_device(device))
    }
}

fn assert_alike<'a, const D: usize>(
    weight: &Tensor<D>,
    others: impl IntoIterator<Item = &'a Tensor<D>>,
) {
    for other in others {
        assert_eq!(other.dims(), weight.dims(), "a gradient or state does not fit its weight");
    }
}

#[cube(launch_unchecked)]
#[allow(clippy::too_many_arguments)]
fn adam(
    weights: &mut [f32],
    gradients: &[f32],
    means: &mut [f32],
    squares: &mut [f32],
    hyperparameters: &[f32],
    penalty: f32,
    shrink: f32,
    len: usize,
) {
    let at = ABSOLUTE_POS;
    if at < len {
        let (rate, step_size, unbias) =
            (hyperparameters[0], hyperparameters[1], hyperparameters[2]);
        let gradient = gradients[at] + weights[at] * penalty;
        let mean = means[at] * BETA_1 + gradient * (1.0 - BETA_1);
        let square = squares[at] * BETA_2 + gradient * gradient * (1.0 - BETA_2);
        let direction = mean / (square.sqrt() * unbias + EPSILON);
        weights[at] = weights[at] * (1.0 - rate * shrink) - direction * step_size;
        means[at] = mean;
        squares[at] = square;
    }
}

#[cube(launch_unchecked)]
#[allow(clippy::too_many_arguments)]
fn sgd(
    weights: &mut [f32],
    gradients: &[f32],
    velocities: &mut [f32],
    hyperparameters: &[f32],
    decay: f32,
    momentum: f32,
    is_nesterov: u32,
    len: usize,
) {
    let at = ABSOLUTE_POS;
    if at < len {
        let mut direction = gradients[at] + weights[at] * decay;
        if momentum > 0.0 {
            let velocity = direction + velocities[at] * momentum;
            velocities[at] = velocity;
            direction = select(is_nesterov != 0, direction + velocity * momentum, velocity);
        }
        weights[at] -= direction * hyperparameters[0];
    }
}

#[cfg(test)]
mod tests {
    use burn::optim::SgdConfig;
    use burn::optim::decay::WeightDecayConfig;
    use burn::optim::momentum::MomentumConfig;

    use super::*;
    use crate::FusedAdam;
    use crate::testing::{Case, assert_close, for_cases_on_gpu};

    fn check(
        case: &mut Case,
        hyperparameters: &Hyperparameters,
        on_gpu: impl Optimizer,
        on_cpu: impl Optimizer,
    ) {
        let dims = [case.size(300), case.size(300)];
        let start = case.tensor(dims).get();
        let kept = start.clone().to_device(&case.device);
        let (mut found, mut expected) = ((kept.clone(), None), (start.clone(), None));
        for (step, rate) in [0.1, 0.2, 0.05, 0.1].into_iter().enumerate() {
            let gradient = case.tensor(dims).get();
            hyperparameters.set(rate, step);
            found = on_gpu.step(0.0, found.0, gradient.clone().to_device(&case.device), found.1);
            expected = on_cpu.step(rate, expected.0, gradient, expected.1);
        }
        assert_close(found.0 - kept, expected.0 - start, "the change in the weights");
    }

    #[test]
    fn follow_the_cpu() {
        for_cases_on_gpu(20, |case| {
            let (hyperparameters, size) =
                (Hyperparameters::new(&case.device), case.pick([0.0, 0.3]));
            let decay = case.pick([WeightDecay::InGradient(size), WeightDecay::Decoupled(size)]);
            check(
                case,
                &hyperparameters,
                Adam {
                    hyperparameters: hyperparameters.clone(),
                    in_place: InPlace::default(),
                    decay,
                },
                FusedAdam(decay),
            );

            let (momentum, nesterov) = (case.pick([None, Some(0.5)]), case.pick([true, false]));
            let config = |momentum: f32| MomentumConfig {
                momentum: momentum.into(),
                dampening: 0.0,
                nesterov,
            };
            let plain = SgdConfig::new()
                .with_momentum(momentum.map(config))
                .with_weight_decay(Some(WeightDecayConfig::new(size)));
            let sgd = Sgd {
                hyperparameters: hyperparameters.clone(),
                in_place: InPlace::default(),
                decay: size,
                momentum,
                nesterov,
            };
            check(case, &hyperparameters, sgd, plain.build());
        });
    }
}
