//! `purr`: arguments, progress and exit codes. The work is in the library crates.

mod advice;
mod commands;
mod common;
mod console;
mod files;
mod flags;
mod output;
mod repeat;
mod settings;

use std::ffi::OsString;
use std::io::{self, Write};

use clap::Parser;
use mimalloc::MiMalloc;
use purr_train::ReportingAllocator;

use crate::commands::Arguments;
use crate::console::INTERRUPTED;
pub use crate::repeat::repeatable;

// Training frees and allocates the same large buffers at every step. The system's allocator hands
// them back to the kernel each time, which can double a step's time.
#[global_allocator]
static ALLOCATOR: ReportingAllocator<MiMalloc> =
    ReportingAllocator { inner: MiMalloc, on_failure: out_of_memory };

fn out_of_memory(bytes: usize) {
    if !purr_data::is_probing() {
        let advice =
            "Close other programs, raise the memory limit, or use fewer pictures or classes";
        let megabytes = bytes.div_ceil(1_000_000);
        let _ =
            writeln!(io::stderr(), "error: not enough memory for {megabytes} MB more. {advice}");
        std::process::exit(1);
    }
}

const WRONG_CALL: u8 = 2;

/// Runs a command line, the program's name first, and gives its exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let Arguments { command, common } = Arguments::parse_from(arguments);
    let Err(error) = command.run(&common) else {
        return 0;
    };
    if error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
    {
        return 0;
    }
    let _ = output::error(&error);
    match error.downcast_ref() {
        Some(purr_train::Error::Setting(_)) => WRONG_CALL,
        Some(purr_train::Error::Interrupted { .. }) => INTERRUPTED,
        _ => 1,
    }
}
