//! Turns files into pictures, labels and class names.
//!
//! ```text
//! data files ── formats ──> named arrays ── assemble ──┐
//!                                                      ├──> Dataset ── prepare ──> Pixels
//! picture folders ─────────── folder ──────────────────┘
//! ```
//!
//! [`Dataset::open`] takes a named set, a file or a folder. [`Pictures::prepare`] is the one road
//! from there to a model's input, for training and prediction alike. The crate never prints.

mod array;
mod assemble;
mod classes;
mod dataset;
mod error;
mod fetch;
mod folder;
mod formats;
mod limits;
mod memory;
mod names;
mod open;
mod picture;
mod pictures;
mod pixels;
mod preparation;
mod storage;
mod stratify;
pub mod testing;

pub use dataset::{Dataset, OpenOptions, Split};
pub use error::{Error, Result};
pub use fetch::{NamedSet, hub_file, named_set, named_sets};
pub use memory::check_memory;
pub use picture::{find_pictures, is_picture};
pub use pictures::Pictures;
pub use pixels::{Pixels, Scale, Shape, Values};
pub use preparation::{Fit, Preparation, Prepared, prepare_encoded};
pub use storage::{cache_folder, write_atomically};
pub use stratify::stratified_split;

/// Hears of long work as `(what, done, total)`. A total of 0 is unknown.
pub type Progress<'a> = &'a (dyn Fn(&str, u64, u64) + Sync);
