//! Flags that several commands share, and the library values that they become.

use std::path::PathBuf;

use clap::Args;
use purr_data::OpenOptions;
use purr_train::{Augment, Overrides, Request, Source};

use crate::common::Common;
use crate::repeatable;
use crate::settings::SettingFlags;

#[derive(Args)]
#[command(next_help_heading = "Ambiguous files")]
pub struct ArrayFlags {
    /// The array that holds the pictures
    #[arg(long, value_name = "ARRAY")]
    pixels: Option<String>,
    /// The array that holds the labels, or a table's column by name or number
    #[arg(long, value_name = "ARRAY")]
    labels: Option<String>,
}

impl ArrayFlags {
    pub fn source(&self, name: impl Into<String>) -> Source {
        Source {
            name: name.into(),
            options: OpenOptions { pixels: self.pixels.clone(), labels: self.labels.clone() },
        }
    }
}

/// The flags of `train` and `sweep`, but for the rate.
#[derive(Args)]
pub struct TrainFlags {
    /// cat, mnist, fashion-mnist, cifar10, a data file, or a folder with a subfolder per class
    #[arg(required = true)]
    data: Option<String>,
    #[arg(long, value_name = "NAME|FILE", help = format!("The settings to start from: a TOML file, or {}", purr_train::built_in_names().join(", ")))]
    recipe: Option<String>,
    /// Test data, instead of the data's own
    #[arg(long, value_name = "DATA")]
    test: Option<String>,
    /// The run folder [default: runs/<name>-<n>]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Go on with the interrupted run in --out, or else the latest one on this data
    #[arg(long)]
    resume: bool,
    #[command(flatten)]
    settings: SettingFlags,
    /// Give the output layer no bias
    #[arg(long, help_heading = "Model")]
    no_intercept: bool,
    /// After the head, train the backbone too
    #[arg(long, help_heading = "Backbone")]
    fine_tune: bool,
    #[command(flatten)]
    augment: AugmentFlags,
    #[command(flatten)]
    arrays: ArrayFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Augmentation (any of these replaces all of the recipe's)")]
struct AugmentFlags {
    /// Move pictures by up to this share of their side
    #[arg(long, value_name = "FRACTION")]
    shift: Option<f64>,
    /// Mirror half of the pictures
    #[arg(long)]
    flip: bool,
    /// Turn pictures by up to this much
    #[arg(long, value_name = "DEGREES")]
    rotate: Option<f64>,
    /// Grow or shrink pictures by up to this share
    #[arg(long, value_name = "FRACTION")]
    scale: Option<f64>,
    /// Leave pictures as they are
    #[arg(long, conflicts_with_all = ["shift", "flip", "rotate", "scale"])]
    no_augment: bool,
}

impl TrainFlags {
    pub fn into_request(
        self,
        learning_rate: Option<f64>,
        common: &Common,
    ) -> purr_train::Result<Request> {
        let Self { data, recipe, test, out, resume, settings, augment, arrays, .. } = self;
        let overrides = Overrides {
            learning_rate,
            intercept: self.no_intercept.then_some(false),
            fine_tune: self.fine_tune,
            augment: augment.given(),
            ..settings.0
        };
        Ok(repeatable(Request {
            data: arrays.source(data.unwrap_or_default()),
            test,
            recipe,
            overrides,
            out,
            resume,
            processor: common.processor()?,
            repeat_command: None,
        }))
    }
}

impl AugmentFlags {
    fn given(self) -> Option<Augment> {
        let amounts = [self.shift, self.rotate, self.scale];
        let [shift, rotate, scale] = amounts.map(Option::unwrap_or_default);
        (self.no_augment || self.flip || amounts.iter().any(Option::is_some)).then_some(Augment {
            shift,
            flip: self.flip,
            rotate,
            scale,
        })
    }
}
