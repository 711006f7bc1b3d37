//! A GPU's failures, which wgpu reports apart from the work that caused them.

use std::sync::{Arc, OnceLock};

use cubecl::wgpu::wgpu;

use crate::Fault;

/// Everything computed after a fault may be built on it, so it is never forgotten.
static FIRST: OnceLock<Fault> = OnceLock::new();

/// Replaces CubeCL's handler, which panics.
pub fn watch(device: &wgpu::Device) {
    device.on_uncaptured_error(Arc::new(|error| {
        FIRST.get_or_init(|| match error {
            wgpu::Error::OutOfMemory { .. } => Fault::OutOfMemory,
            other => Fault::Other(other.to_string()),
        });
    }));
}

pub fn first() -> Option<Fault> {
    FIRST.get().cloned()
}
