//! `purr`: arguments, progress and exit codes. The work is in the library crates.

mod advice;
mod commands;
mod common;
mod console;
mod files;
mod flags;
mod output;
mod settings;

use std::io;
use std::process::ExitCode;

use clap::Parser;

use crate::commands::Arguments;
use crate::console::INTERRUPTED;

// Training frees and allocates the same large buffers at every step. The system's allocator hands
// them back to the kernel each time, which can double a step's time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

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
