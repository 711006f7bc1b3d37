//! burn-optim's Adam and AdamW, in one pass over memory instead of a dozen.

use burn::optim::decay::WeightDecayConfig;
use burn::optim::{
    AdamConfig, AdamState, AdamWConfig, AdamWState, AdaptiveMomentumState, LearningRate, Optimizer,
};
use burn::tensor::{Device, Tensor};

use crate::bridge::{Array, Storage};
use crate::cpu::memory::LINE;
use crate::cpu::simd::*;
use crate::cpu::threads::{MEMORY_COST, Shares};
use crate::is_tuned;

pub(crate) const BETA_1: f32 = 0.9;
pub(crate) const BETA_2: f32 = 0.999;
/// As in the paper and in PyTorch. Burn's default is 1e-5.
pub(crate) const EPSILON: f32 = 1e-8;

/// How weights are drawn towards zero.
#[derive(Clone, Copy, Debug)]
pub enum WeightDecay {
    /// Added to the gradient, as in Adam.
    InGradient(f32),
    /// Apart from the gradient, as in AdamW.
    Decoupled(f32),
}

impl WeightDecay {
    /// The decay in the gradient, and that apart from it.
    pub(crate) fn parts(self) -> [f32; 2] {
        match self {
            Self::InGradient(decay) => [decay, 0.0],
            Self::Decoupled(decay) => [0.0, decay],
        }
    }
}

/// The step's size, and the factor for the root of the second moment. Both make up for moments that start at zero.
pub(crate) fn corrections(rate: f32, time: usize) -> [f32; 2] {
    [rate / (1.0 - BETA_1.powf(time as f32)), (1.0 - BETA_2.powf(time as f32)).sqrt().recip()]
}

/// A burn-optim optimizer.
#[derive(Clone, Copy, Debug)]
pub struct FusedAdam(pub WeightDecay);

type Stepped<const D: usize> = (Tensor<D>, Option<AdaptiveMomentumState<D>>);

impl Optimizer for FusedAdam {
    type State<const D: usize> = AdaptiveMomentumState<D>;

    fn step<const D: usize>(
        &self,
        rate: LearningRate,
        weight: Tensor<D>,
        gradient: Tensor<D>,
        state: Option<Self::State<D>>,
    ) -> Stepped<D> {
        match is_tuned(&weight.device()) {
            true => self.tuned(rate, weight, gradient, state),
            false => self.plain(rate, weight, gradient, state),
        }
    }

    fn to_device<const D: usize>(state: Self::State<D>, device: &Device) -> Self::State<D> {
        state.to_device(device)
    }
}

impl FusedAdam {
    fn plain<const D: usize>(
        &self,
        rate: f64,
        weight: Tensor<D>,
        gradient: Tensor<D>,
        state: Option<AdaptiveMomentumState<D>>,
    ) -> Stepped<D> {
        match self.0 {
            WeightDecay::InGradient(decay) => {
                let decay = (decay > 0.0).then(|| WeightDecayConfig::new(decay));
                let adam = AdamConfig::new().with_epsilon(EPSILON).with_weight_decay(decay).build();
                let (weight, state) = adam.step(rate, weight, gradient, state.map(AdamState::new));
                (weight, state.map(|state| state.momentum))
            }
            WeightDecay::Decoupled(decay) => {
                let adam =
                    AdamWConfig::new().with_epsilon(EPSILON).with_weight_decay(decay).build();
                let (weight, state) = adam.step(rate, weight, gradient, state.map(AdamWState::new));
                (weight, state.map(|state| state.momentum))
            }
        }
    }

    fn tuned<const D: usize>(
        &self,
        rate: f64,
        weight: Tensor<D>,
        gradient: Tensor<D>,
        state: Option<AdaptiveMomentumState<D>>,
    ) -> Stepped<D> {
        let state = state.unwrap_or_else(|| {
            AdaptiveMomentumState::new(0, gradient.zeros_like(), gradient.zeros_like())
        });
        let (rate, time) = (rate as f32, state.time + 1);
        let ([step_size, unbias], [penalty, shrink]) = (corrections(rate, time), self.0.parts());
        let kept = 1.0 - rate * shrink;

        let gradient = Array::take(gradient);
        let gradient = gradient.values();
        let mut arrays = [weight, state.moment_1, state.moment_2].map(Array::take);
        let shares = Shares::new(gradient.len().div_ceil(LINE), 3 * gradient.len() * MEMORY_COST);
        let start_of = |line: usize| (line * LINE).min(gradient.len());
        let [weights, means, squares] =
            arrays.each_mut().map(|array| shares.cut(array.values_mut(), start_of));
        shares.run_on(weights.into_iter().zip(means).zip(squares), |lines, ((weights, means), squares)| {
            let gradient = &gradient[start_of(lines.start)..start_of(lines.end)];
            vectorized!(simd => for at in (0..gradient.len()).step_by(lanes(simd)) {
                let weight = load(simd, &weights[at..]);
                let gradient = flush(simd, weight.mul_add(penalty, load(simd, &gradient[at..])), 1e-16);
                let mean = load(simd, &means[at..]).mul_add(BETA_1, gradient * (1.0 - BETA_1));
                let square = load(simd, &squares[at..]).mul_add(BETA_2, gradient * gradient * (1.0 - BETA_2));
                let direction = mean / square.sqrt().mul_add(unbias, EPSILON);
                store(simd, flush(simd, direction.mul_add(-step_size, weight * kept), 1e-20), &mut weights[at..]);
                store(simd, flush(simd, mean, 1e-30), &mut means[at..]);
                store(simd, flush(simd, square, 1e-36), &mut squares[at..]);
            })
        });
        let [weight, mean, square] = arrays.map(Array::into_tensor);
        (weight, Some(AdaptiveMomentumState::new(time, mean, square)))
    }
}

/// The values of a unit that has stopped learning decay into denormal numbers, which are slow.
#[inline(always)]
fn flush<S: Simd>(simd: S, value: Vector<S>, smallest: f32) -> Vector<S> {
    value.abs().simd_lt(smallest).select(splat(simd, 0.0), value)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_close, for_many_cases};

    #[test]
    fn follows_burn_optim() {
        for_many_cases(40, |case| {
            let dims = [case.size(300), case.size(300)];
            let decay = case.pick([0.0, 0.3]);
            let adam = FusedAdam(
                case.pick([WeightDecay::InGradient(decay), WeightDecay::Decoupled(decay)]),
            );
            let start = case.tensor(dims).get();
            let (mut tuned, mut plain) = ((start.clone(), None), (start.clone(), None));
            for _ in 0..5 {
                let gradient = case.tensor(dims).get();
                tuned = adam.tuned(0.1, tuned.0, gradient.clone(), tuned.1);
                plain = adam.plain(0.1, plain.0, gradient, plain.1);
            }
            assert_close(tuned.0 - start.clone(), plain.0 - start, "the change in the weights");
        });
    }
}
