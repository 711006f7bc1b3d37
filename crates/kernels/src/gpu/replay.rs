//! Recording a training step's launches once, and replaying them.
//!
//! A small network's step is over before the CPU could walk its layers and its autodiff graph. A
//! replay skips all that: it runs the same kernels on the same memory. So while a step is recorded,
//! whatever it hands on to the next one (weights, moments, running averages) changes in place.

use std::collections::HashMap;

use burn::tensor::Device;
use cubecl::client::{Client, Graph};

use super::buffer::{Buffer, cube_device};
use crate::bridge::Storage;
use crate::{InPlace, MapTensors};

/// Steps that run as usual first, to make the optimizer's state and fill the memory pool.
const WARM_UPS: usize = 2;
/// Recording fails if the step copies anything from the CPU, or by chance finds the pool short.
const ATTEMPTS: usize = 3;

/// Runs the steps of one model, on one thread.
pub struct Replay<R> {
    client: Client,
    in_place: InPlace,
    kinds: HashMap<usize, Recording<R>>,
}

enum Recording<R> {
    /// So many steps have run as usual.
    NotYet(usize),
    Made {
        graph: Graph,
        results: Vec<R>,
    },
}

impl<R: MapTensors> Replay<R> {
    /// `None` unless `device` is a GPU.
    pub fn new(device: &Device) -> Option<Self> {
        let device = cube_device(device).filter(|_| crate::is_gpu(device))?;
        Some(Self { client: device.client(), in_place: InPlace::allowed(), kinds: HashMap::new() })
    }

    /// Even an unrecorded step must use this, since other kinds' graphs know those buffers.
    pub fn in_place(&self) -> InPlace {
        self.in_place.clone()
    }

    /// See [`crate::StepRunner::run`].
    pub fn run<S, E>(
        &mut self,
        kind: usize,
        state: S,
        mut step: impl FnMut(S) -> Result<(S, Vec<R>), E>,
    ) -> Result<(S, Vec<R>), E> {
        let runs = match self.kinds.entry(kind).or_insert(Recording::NotYet(0)) {
            Recording::Made { graph, results } => {
                // SAFETY: the graph guards every page that it touches against reuse, and all work on
                // those buffers is on this thread's stream.
                // A failure marks the results, and so is reported when they are read.
                let _ = unsafe { graph.replay() };
                return Ok((state, results.clone()));
            }
            Recording::NotYet(runs) => {
                *runs += 1;
                *runs
            }
        };
        let mut run = |state| (step(state), self.in_place.take_changed());
        if runs <= WARM_UPS || runs > WARM_UPS + ATTEMPTS || self.client.graph_prepare().is_err() {
            return run(state).0;
        }

        // This run makes the step, and leaves free the memory that the recording will take.
        let (made, changed) = run(state);
        let (state, results) = made?;
        let apart = |tensor| self.copy_apart(&Buffer::take(tensor)).into_tensor();
        let results = results.into_iter().map(|result| result.map_tensors(apart)).collect();
        let backups: Vec<_> = changed.iter().map(|buffer| self.copy_apart(buffer)).collect();
        if self.client.start_capture().is_err() {
            return Ok((state, results));
        }
        // This one launches nothing.
        let recorded = run(state).0;
        let graph = self.client.stop_capture();
        let (state, recorded) = recorded?;
        match graph {
            Ok(graph) => {
                self.kinds.insert(kind, Recording::Made { graph, results: recorded });
            }
            // CubeCL distrusts all that a failed recording would have written, until it is written again.
            Err(_) => backups.iter().zip(&changed).for_each(|(backup, to)| backup.copy_to(to)),
        }
        Ok((state, results))
    }

    /// Outside the memory pool.
    fn copy_apart(&self, buffer: &Buffer) -> Buffer {
        self.client.memory_dedicated_allocation(buffer, Buffer::copy)
    }
}

#[cfg(test)]
mod tests {
    use burn::module::RunningState;
    use burn::tensor::Tensor;

    use super::*;
    use crate::gpu::overwrite;
    use crate::testing::gpu;
    use crate::{snapshot, update_average};

    impl MapTensors for Tensor<2> {
        fn map_tensors(self, map: impl Fn(Tensor<2>) -> Tensor<2>) -> Self {
            map(self)
        }
    }

    #[test]
    fn only_a_step_with_leave_changes_a_shared_tensor() {
        let replay = Replay::<Tensor<2>>::new(&gpu()).unwrap();
        for (in_place, expected) in [(InPlace::default(), 0.0), (replay.in_place(), 0.5)] {
            let shared = Tensor::zeros([1], &gpu());
            update_average(
                &RunningState::new(shared.clone()),
                Tensor::ones([1], &gpu()),
                [1.0, 0.5],
                &in_place,
            );
            assert_eq!(shared.into_scalar::<f32>(), expected);
        }
    }

    /// Takes 20 steps of `average = average / 2 + input / 2`, of two kinds in turn. Returns how often their code ran.
    fn check_steps(input_of: impl Fn(&Tensor<1>, f32) -> Tensor<1>) -> usize {
        let (average, slot) =
            (RunningState::new(Tensor::zeros([1], &gpu())), Tensor::zeros([1], &gpu()));
        let (mut replay, mut calls, mut expected) = (Replay::new(&gpu()).unwrap(), 0, 0.0);
        let (mut kept, in_place) = (Vec::new(), replay.in_place());
        for step in 0..20 {
            overwrite(&slot, &[step as f32]);
            let ((), mut results) = replay
                .run(step % 2, (), |()| {
                    calls += 1;
                    update_average(&average, input_of(&slot, step as f32), [1.0, 0.5], &in_place);
                    Ok::<_, ()>(((), vec![(average.value() * 3.0).reshape([1, 1])]))
                })
                .unwrap();
            expected = expected / 2.0 + step as f32 / 2.0;
            kept.push((snapshot(results.remove(0)), 3.0 * expected));
        }
        for (found, expected) in kept {
            assert_eq!(found.into_scalar::<f32>(), expected);
        }
        calls
    }

    #[test]
    fn replays_give_what_the_steps_would() {
        let calls = check_steps(|slot, _| slot.clone());
        assert_eq!(calls, 2 * (WARM_UPS + 2));
    }

    #[test]
    fn a_step_that_cannot_be_recorded_loses_nothing() {
        let calls = check_steps(|_, value| Tensor::from_data([value], &gpu()));
        assert_eq!(calls, 20 + 2 * ATTEMPTS);
    }
}
