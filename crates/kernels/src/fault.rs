//! A failure of a device, and how long it lasts.

use burn::tensor::Device;

#[cfg(feature = "wgpu")]
use crate::gpu::{buffer::cube_device, faults::Faults};

/// Why a GPU's results cannot be trusted.
#[derive(Clone, Debug)]
pub enum Fault {
    OutOfMemory,
    Other(String),
}

/// To be asked after reading anything back from `device`.
#[cfg_attr(not(feature = "wgpu"), allow(unused_variables))]
pub fn fault_on(device: &Device) -> Option<Fault> {
    #[cfg(feature = "wgpu")]
    return Faults::of(&cube_device(device)?)?.report();
    #[cfg(not(feature = "wgpu"))]
    None
}

/// Work that keeps nothing on its device if it fails. Running out of memory fails the jobs that are
/// under way, and no later ones. Begin it before making any tensor, so that it ends after them all.
pub struct Job {
    #[cfg(feature = "wgpu")]
    watched: Option<(std::sync::Arc<Faults>, burn_cubecl::CubeDevice)>,
}

impl Job {
    #[cfg_attr(not(feature = "wgpu"), allow(unused_variables))]
    pub fn begin(device: &Device) -> Self {
        Self {
            #[cfg(feature = "wgpu")]
            watched: cube_device(device)
                .and_then(|device| Some((Faults::of(&device)?, device)))
                .inspect(|(faults, _)| faults.begin_job()),
        }
    }
}

#[cfg(feature = "wgpu")]
impl Drop for Job {
    fn drop(&mut self) {
        self.watched.iter().for_each(|(faults, device)| faults.end_job(device));
    }
}
