//! The crate as its callers use it.

mod grid;
mod pages;
mod plots;
mod predictions;
mod samples;
