//! Turns files into pictures, labels and class names.
//!
//! ```text
//! data files ── formats ──> named arrays ── assemble ──┐
//! class folders ───────────── folder ──────────────────┼──> Dataset ── prepare ──> Pixels
//! pictures and a table ────── listing ─────────────────┘
//! ```
//!
//! [`Dataset::open`] takes a named set, a file or a folder. [`Pictures::prepare`], of
//! `purr-pictures`, leads from there to a model's input. The crate never prints.

mod array;
mod assemble;
mod cache;
mod classes;
mod dataset;
mod environment;
mod error;
mod fetch;
mod file_names;
mod folder;
mod formats;
mod limits;
mod listing;
mod names;
mod open;
mod picture_folder;
mod stratify;
pub mod testing;

pub use cache::CachePart;
pub use dataset::{Dataset, OpenOptions, Split};
pub use environment::cache_folder;
pub use error::{Error, OpenOption, Result};
pub use fetch::{HubFile, NamedSet, named_set, named_sets};
pub use listing::PictureList;
pub use open::STUDIO_TABLE;
pub use purr_pictures::memory::is_probing;
pub use purr_pictures::{
    Filter, Framing, Pictures, Pixels, Preparation, Prepared, Progress, Scale, Shape, Values,
    Watcher, check_memory, files, find_pictures, is_picture, prepare_encoded, write_atomically,
};
pub use stratify::{groups_of_copies, stratified_split};
