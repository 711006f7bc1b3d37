//! `purr`: arguments, progress and exit codes. The work is in the library crates.

mod advice;
mod commands;
mod common;
mod console;
mod files;
mod flags;
mod output;
mod settings;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;
use mimalloc::MiMalloc;
use purr_train::ReportingAllocator;

use crate::commands::Arguments;
use crate::console::INTERRUPTED;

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

fn main() -> ExitCode {
    let Arguments { command, common } = Arguments::parse();
    let Err(error) = command.run(&common) else {
        return ExitCode::SUCCESS;
    };
    if error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
    {
        return ExitCode::SUCCESS;
    }
    let _ = output::error(&error);
    match error.downcast_ref() {
        Some(purr_train::Error::Setting(_)) => WRONG_CALL.into(),
        Some(purr_train::Error::Interrupted { .. }) => INTERRUPTED.into(),
        _ => ExitCode::FAILURE,
    }
}
