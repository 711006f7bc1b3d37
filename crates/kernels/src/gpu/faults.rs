//! A GPU's failures, which wgpu reports apart from the work that caused them.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use burn_cubecl::CubeDevice;
use cubecl::future::block_on;
use cubecl::wgpu::wgpu;

use crate::Fault;

static WATCHED: Mutex<Vec<(CubeDevice, Arc<Faults>)>> = Mutex::new(Vec::new());

/// Those of one device.
#[derive(Default)]
pub struct Faults(Mutex<State>);

#[derive(Default)]
struct State {
    /// All that is computed after a fault may be built on it, so it outlasts every job that was under way.
    first: Option<Fault>,
    is_reported: bool,
    jobs: usize,
}

/// Replaces CubeCL's handler, which panics.
pub fn watch(driver: &wgpu::Device, device: CubeDevice) {
    let faults = Arc::new(Faults::default());
    locked(&WATCHED).push((device, faults.clone()));
    driver.on_uncaptured_error(Arc::new(move |error| {
        locked(&faults.0).first.get_or_insert_with(|| match error {
            wgpu::Error::OutOfMemory { .. } => Fault::OutOfMemory,
            other => Fault::Other(other.to_string()),
        });
    }));
}

impl Faults {
    pub fn of(device: &CubeDevice) -> Option<Arc<Self>> {
        locked(&WATCHED).iter().find(|(known, _)| known == device).map(|(_, faults)| faults.clone())
    }

    pub fn report(&self) -> Option<Fault> {
        let mut state = locked(&self.0);
        state.is_reported = state.first.is_some();
        state.first.clone()
    }

    pub fn begin_job(&self) {
        locked(&self.0).jobs += 1;
    }

    /// After the last job, a device that ran out of memory is made fit for new ones.
    pub fn end_job(&self, device: &CubeDevice) {
        let can_recover = |state: &State| {
            state.jobs == 1 && state.is_reported && matches!(state.first, Some(Fault::OutOfMemory))
        };
        // The pool keeps the pages that the driver refused, and would hand them out again.
        let is_spoiled = can_recover(&locked(&self.0));
        let is_cleaned = is_spoiled
            && block_on(device.client().sync()).is_ok()
            && device.client().memory_cleanup().is_ok();
        let mut state = locked(&self.0);
        match is_cleaned && can_recover(&state) {
            true => *state = State::default(),
            false => state.jobs -= 1,
        }
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
