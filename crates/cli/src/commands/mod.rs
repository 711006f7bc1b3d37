//! One file for each command.

mod cache;
mod check;
mod devices;
mod embed;
mod eval;
mod export;
mod predict;
mod serve;
mod show;
mod studio;
mod sweep;
mod train;

use std::io::Write;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use clap::CommandFactory;
use purr_data::Pictures;
use purr_models::{Classifier, MODEL_FILE};

use crate::common::Common;

/// Train image classifiers, from one neuron to a pretrained network
#[derive(clap::Parser)]
#[command(
    name = "purr",
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  purr train mnist                       Softmax regression on handwritten digits
  purr train my-photos                   Learn a folder with one subfolder per class
  purr studio my-heap                    Sort and learn unlabelled photos in the browser
  purr predict runs/my-photos-1 new.jpg  Classify a photo
  purr serve runs/mnist-1                Try a model in the browser"
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub common: Common,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Train a model, and write a run folder
    Train(train::Train),
    /// Train at several learning rates, and compare them
    Sweep(sweep::Sweep),
    /// Find wrong labels, copies, outliers and unreadable files in a data set
    Check(check::Check),
    /// Score a model on labelled data
    Eval(eval::Eval),
    /// Classify pictures
    Predict(predict::Predict),
    /// Write a backbone's features of pictures, for other tools
    Embed(embed::Embed),
    /// Describe a data set, and draw its pictures
    Show(show::Show),
    /// Write a model as ONNX
    Export(export::Export),
    /// Try a model in the browser
    Serve(serve::Serve),
    /// Label a folder of pictures in the browser, with a model that learns along
    Studio(studio::Studio),
    /// Show the size of the cache, or clear it
    Cache(cache::Cache),
    /// List the GPUs
    #[command(after_help = "Example:\n  purr devices\n  purr train mnist --device 1")]
    Devices,
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(purr completions bash)")]
    Completions { shell: clap_complete::Shell },
}

impl Command {
    pub fn run(self, common: &Common) -> Result<()> {
        match self {
            Self::Train(command) => command.run(common),
            Self::Sweep(command) => command.run(common),
            Self::Check(command) => command.run(common),
            Self::Eval(command) => command.run(common),
            Self::Predict(command) => command.run(common),
            Self::Show(command) => command.run(common),
            Self::Export(command) => command.run(common),
            Self::Serve(command) => command.run(common),
            Self::Embed(command) => command.run(common),
            Self::Studio(command) => command.run(common),
            Self::Cache(command) => command.run(common),
            Self::Devices => devices::run(common),
            Self::Completions { shell } => {
                // Through a buffer, because the generator panics on a closed pipe.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Arguments::command(), "purr", &mut script);
                Ok(std::io::stdout().write_all(&script)?)
            }
        }
    }
}

fn load_model(path: &Path, common: &Common) -> Result<Classifier> {
    Ok(Classifier::load_on(path, &common.processor()?.device)?)
}

/// The same, for a command whose `other` argument is often given first by mistake.
fn load_model_before(path: &Path, other: &Path, common: &Common) -> Result<Classifier> {
    load_model(path, common).map_err(|error| {
        let is_model = other.join(MODEL_FILE).is_file() || other.ends_with(MODEL_FILE);
        match is_model && !path.join(MODEL_FILE).is_file() && !path.ends_with(MODEL_FILE) {
            true => anyhow!(
                "{} is no model, but {} is. Give the model first",
                path.display(),
                other.display()
            ),
            false => error,
        }
    })
}

fn check_index(index: usize, pictures: &Pictures) -> Result<()> {
    let count = pictures.len();
    ensure!(
        index < count,
        "{} has {count} pictures there, so --index {index} is too large. Indices start at 0",
        pictures.origin()
    );
    Ok(())
}
