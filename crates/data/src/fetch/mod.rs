//! Getting files that are not in the repository: named data sets and pretrained weights.

mod download;
mod hub;
mod named;

pub use hub::HubFile;
pub use named::{NamedSet, named_set, named_sets};
