//! `purr train`

use anyhow::Result;
use clap::Args;
use serde_json::json;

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
  purr train --from-names \"cat,dog\"      A model from names alone, with no pictures
  purr train mnist --resume              Go on after Ctrl-C")]
#[command(mut_arg("data", |data| data.required(false).required_unless_present("from_names")))]
pub struct Train {
    /// The learning rate
    #[arg(long, alias = "learning-rate", value_name = "X", allow_negative_numbers = true)]
    lr: Option<f64>,
    /// Make a model from its classes' names, in place of data
    #[arg(long, value_name = "NAME,NAME", value_delimiter = ',', conflicts_with_all = for_data_only())]
    from_names: Option<Vec<String>>,
    #[command(flatten)]
    flags: TrainFlags,
}

impl Train {
    pub fn run(self, common: &Common) -> Result<()> {
        let console = Console::new(!common.json);
        console.catch_interrupts()?;
        if let Some(names) = &self.from_names {
            return self.make_from_names(names, console, common);
        }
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

    fn make_from_names(&self, names: &[String], console: Console, common: &Common) -> Result<()> {
        let names: Vec<_> = names.iter().map(|name| name.trim().to_owned()).collect();
        let out = self.flags.out.as_deref();
        let made = purr_train::train_from_names(&names, out, &common.processor()?, &console)?;
        drop(console);
        let (folder, model) = (made.folder.display(), made.classifier.architecture());
        if common.json {
            return output::json(&json!({
                "folder": folder.to_string(),
                "model": model.to_string(),
                "classes": names,
                "validation": null,
                "test": null,
            }));
        }
        say!("Made a model of {} classes from their names alone. It is in {folder}", names.len())?;
        Ok(say!(
            "It has seen none of your pictures, so its accuracy is unmeasured. To measure it: purr eval {folder} DATA"
        )?)
    }
}

/// The flags that mean nothing without data, which is all but `--out`.
fn for_data_only() -> Vec<clap::Id> {
    let flags = TrainFlags::augment_args(clap::Command::new(""));
    let flags = flags.get_arguments().map(|flag| flag.get_id().clone());
    flags.filter(|flag| flag != "out").chain(["lr".into()]).collect()
}
