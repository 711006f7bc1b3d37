//! End-to-end tests of the built `purr`. They are one program, so that they link once.

mod backends;
mod data_files;
mod gpu;
mod layouts;
mod names;
mod networks;
mod photos;
mod resume;
mod runs;
mod sandbox;
mod sorting;
mod stored;
mod trust;
mod tutorials;
