//! `purr train`

use anyhow::Result;

use crate::common::Common;
use crate::console::Console;
use crate::flags::TrainFlags;
use crate::output::{self, say};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  purr train cat                         The logistic regression tutorial
  purr train mnist --model dense:256     One hidden layer
  purr train mnist --recipe mnist-cnn    A convolutional network
  purr train my-photos                   Your own photos, one subfolder per class
  purr train mnist --resume              Go on after Ctrl-C")]
pub struct Train {
    /// The learning rate
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    lr: Option<f64>,
    #[command(flatten)]
    flags: TrainFlags,
}

impl Train {
    pub fn run(self, common: &Common) -> Result<()> {
        let console = Console::new(!common.json);
        console.catch_interrupts()?;
        let request = self.flags.into_request(self.lr, common)?;
        let metrics =
            purr_train::train(&request, &console).map_err(|error| console.explain(error))?.metrics;
        drop(console);
        if common.json {
            return output::json(&metrics);
        }

        say!("")?;
        metrics.scores().try_for_each(|(split, score)| output::score(split, score))?;
        if let Some((split, score)) = metrics.scores().last() {
            output::score_details(split, score)?;
        }
        purr_report::remarks(&metrics).iter().try_for_each(output::remark)?;
        let seconds = metrics.seconds.total();
        Ok(say!(
            "\nTrained in {seconds:.2} s. The model and report.html are in {}",
            metrics.folder
        )?)
    }
}
