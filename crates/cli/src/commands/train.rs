//! `purr train`

use anyhow::Result;

use crate::common::Common;
use crate::console::Console;
use crate::flags::TrainFlags;
use crate::output::{self, percent, say};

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
        if let Some(tuning) = metrics.fine_tuning {
            if let Some((frozen, tuned)) = tuning.frozen_accuracy.zip(tuning.tuned_accuracy) {
                say!(
                    "Held out, the frozen backbone scores {} and the fine-tuned one {}.",
                    percent(frozen),
                    percent(tuned)
                )?;
            }
            say!("Kept the {} model.", if tuning.is_kept { "fine-tuned" } else { "frozen" })?;
        } else if metrics.kept_step < metrics.steps {
            say!(
                "Kept the model of step {} of {}, which was best on validation.",
                metrics.kept_step,
                metrics.steps
            )?;
        }
        for (split, score) in [
            ("Train", Some(&metrics.train)),
            ("Validation", metrics.validation.as_ref()),
            ("Test", metrics.test.as_ref()),
        ] {
            score.map_or(Ok(()), |score| output::score(split, score))?;
        }
        if metrics.head.is_some_and(|head| head.is_cross_validated) {
            say!("Validation is of every training picture, each by a head that had not seen it.")?;
            say!("Near-copies, such as frames of one video, make it too hopeful.")?;
        }
        let seconds = metrics.seconds.features + metrics.seconds.train;
        Ok(say!(
            "\nTrained in {seconds:.2} s. The model and report.html are in {}",
            metrics.folder
        )?)
    }
}
