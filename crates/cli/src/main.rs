//! `purr`: arguments, progress and exit codes. The work is in the library crates.

mod commands;
mod console;
mod flags;
mod output;

use std::io;
use std::process::ExitCode;

use clap::Parser;
use purr_train::{Backend, Processor};

use crate::commands::Command;

// Training frees and allocates the same large buffers at every step. The system's allocator hands
// them back to the kernel each time, which can double a step's time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const WRONG_CALL: u8 = 2;
/// What shells report for Ctrl-C.
const INTERRUPTED: u8 = 130;

/// Train image classifiers, from one neuron to a pretrained network
#[derive(Parser)]
#[command(
    name = "purr",
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  purr train mnist                       Softmax regression on handwritten digits
  purr train my-photos                   Learn a folder with one subfolder per class
  purr predict runs/my-photos-1 new.jpg  Classify a photo
  purr serve runs/mnist-1                Try a model in the browser"
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Every command")]
struct Common {
    /// Where to compute: cpu (the default), ndarray or wgpu
    #[arg(long, global = true, value_name = "NAME")]
    backend: Option<Backend>,
    /// Which GPU: an index or part of a name from `purr devices`. Implies --backend wgpu
    #[arg(long, global = true, value_name = "GPU")]
    device: Option<String>,
    /// Print results as JSON
    #[arg(long, global = true)]
    json: bool,
}

impl Common {
    fn processor(&self) -> purr_train::Result<Processor> {
        match (self.backend, &self.device) {
            (backend, None) => backend.unwrap_or_default().open(),
            (None | Some(Backend::Wgpu), Some(choice)) => Processor::on_adapter(choice),
            (Some(backend), Some(_)) => Err(purr_train::Error::Setting(format!(
                "--device chooses a GPU, which --backend {backend} does not use. Leave one of them out"
            ))),
        }
    }
}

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
