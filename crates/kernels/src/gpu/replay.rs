//! Recording a training step's launches once, and replaying them.
//!
//! A small network's step is over before the CPU could walk its layers and its autodiff graph. A
//! replay skips all that: it runs the same kernels on the same memory. So while a step is recorded,
//! whatever it hands on to the next one (weights, moments, running averages) changes in place.

use std::cell::RefCell;
use std::collections::HashMap;

use burn::tensor::{Device, Tensor};
use cubecl::client::{Client, Graph};

use super::buffer::{Buffer, cube_device};
use crate::bridge::Storage;

/// Steps that run as usual first, to make the optimizer's state and fill the memory pool.
const WARM_UPS: usize = 2;
/// Recording fails if the step copies anything from the CPU, or by chance finds the pool short.
const ATTEMPTS: usize = 3;

thread_local! {
    /// Within a step that may be replayed, the buffers that it has changed in place.
    static CHANGED: RefCell<Option<Vec<Buffer>>> = const { RefCell::new(None) };
}

/// Whether this thread is within a step that may be replayed.
pub fn works_in_place() -> bool {
    CHANGED.with_borrow(Option::is_some)
}

/// The buffer itself if it may be changed in place, or else a copy.
pub fn writable(buffer: Buffer) -> Buffer {
    CHANGED.with_borrow_mut(|changed| match changed {
        Some(changed) => {
            changed.push(buffer.clone());
            buffer
        }
        None if buffer.is_shared() => buffer.copy(),
        None => buffer,
    })
}

/// Runs the steps of one model, on one thread.
pub struct Replay {
    client: Client,
    kinds: HashMap<usize, Progress>,
}

enum Progress {
    /// So many steps have run as usual.
    Unrecorded(usize),
    Recorded {
        graph: Graph,
        results: Vec<Tensor<2>>,
    },
}

impl Replay {
    /// `None` unless `device` is a GPU.
    pub fn new(device: &Device) -> Option<Self> {
        let device = cube_device(device).filter(|_| crate::is_gpu(device))?;
        Some(Self { client: device.client(), kinds: HashMap::new() })
    }

    /// See [`crate::Repeater::run`].
    pub fn run<S>(
        &mut self,
        kind: usize,
        state: S,
        mut step: impl FnMut(S) -> (S, Vec<Tensor<2>>),
    ) -> (S, Vec<Tensor<2>>) {
        let runs = match self.kinds.entry(kind).or_insert(Progress::Unrecorded(0)) {
            Progress::Recorded { graph, results } => {
                // SAFETY: the graph guards every page that it touches against reuse, and all work on
                // those buffers is on this thread's stream.
                // A failure marks the results, and so is reported when they are read.
                let _ = unsafe { graph.replay() };
                return (state, results.clone());
            }
            Progress::Unrecorded(runs) => {
                *runs += 1;
                *runs
            }
        };
        // Even an unrecorded step works in place, since other kinds' graphs know those buffers.
        if runs <= WARM_UPS || runs > WARM_UPS + ATTEMPTS || self.client.graph_prepare().is_err() {
            return in_place(|| step(state)).0;
        }

        // This run makes the step, and leaves free the memory that the recording will take.
        let ((state, results), changed) = in_place(|| step(state));
        let results: Vec<_> = results
            .into_iter()
            .map(|result| self.copy_apart(&Buffer::take(result)).into_tensor())
            .collect();
        let backups: Vec<_> = changed.iter().map(|buffer| self.copy_apart(buffer)).collect();
        if self.client.start_capture().is_err() {
            return (state, results);
        }
        // This one launches nothing.
        let (state, recorded_results) = in_place(|| step(state)).0;
        match self.client.stop_capture() {
            Ok(graph) => {
                self.kinds.insert(kind, Progress::Recorded { graph, results: recorded_results });
            }
            // CubeCL distrusts all that a failed recording would have written, until it is written again.
            Err(_) => backups.iter().zip(&changed).for_each(|(backup, to)| backup.copy_to(to)),
        }
        (state, results)
    }

    /// Outside the memory pool.
    fn copy_apart(&self, buffer: &Buffer) -> Buffer {
        self.client.memory_dedicated_allocation(buffer, Buffer::copy)
    }
}

/// Returns what `work` does, and the buffers that it changed.
fn in_place<T>(work: impl FnOnce() -> T) -> (T, Vec<Buffer>) {
    CHANGED.set(Some(Vec::new()));
    (work(), CHANGED.take().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use burn::module::RunningState;

    use super::*;
    use crate::gpu::overwrite;
    use crate::testing::gpu;
    use crate::{snapshot, update_average};

    /// Takes 20 steps of `average = average / 2 + input / 2`, of two kinds in turn. Returns how often their code ran.
    fn check_steps(input_of: impl Fn(&Tensor<1>, f32) -> Tensor<1>) -> usize {
        let (average, slot) =
            (RunningState::new(Tensor::zeros([1], &gpu())), Tensor::zeros([1], &gpu()));
        let (mut replay, mut calls, mut expected) = (Replay::new(&gpu()).unwrap(), 0, 0.0);
        let mut kept = Vec::new();
        for step in 0..20 {
            overwrite(&slot, &[step as f32]);
            let ((), mut results) = replay.run(step % 2, (), |()| {
                calls += 1;
                update_average(&average, input_of(&slot, step as f32), 1.0, 0.5);
                ((), vec![(average.value() * 3.0).reshape([1, 1])])
            });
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
