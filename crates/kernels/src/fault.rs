//! A failure of a device.

/// Why a GPU's results cannot be trusted.
#[derive(Clone, Debug)]
pub enum Fault {
    OutOfMemory,
    Other(String),
}
