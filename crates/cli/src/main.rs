//! The program. The Python package holds the same command.

use std::process::ExitCode;

fn main() -> ExitCode {
    purr::run(std::env::args_os()).into()
}
