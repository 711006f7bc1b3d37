//! Getting files that are not in the repository: named data sets and pretrained weights.

mod client;
mod download;
mod hub;
mod named;
mod retry;
mod transfer;

pub use hub::HubFile;
pub use named::{NamedSet, named_set, named_sets};
