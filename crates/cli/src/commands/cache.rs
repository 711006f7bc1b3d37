//! `purr cache`

use anyhow::Result;
use indicatif::DecimalBytes;
use purr_data::CachePart;
use serde_json::json;

use crate::common::Common;
use crate::output::{self, say};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  purr cache
  purr cache clear")]
pub struct Cache {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Delete the cached features. Runs and models do not need them
    Clear {
        /// Delete the downloaded weights too
        #[arg(long)]
        weights: bool,
    },
}

impl Cache {
    pub fn run(self, common: &Common) -> Result<()> {
        if let Some(Action::Clear { weights }) = self.action {
            CachePart::Features.clear()?;
            weights.then(|| CachePart::Weights.clear()).transpose()?;
        }
        let folder = purr_data::cache_folder()?;
        let (features, weights) = (CachePart::Features.bytes()?, CachePart::Weights.bytes()?);
        if common.json {
            let folder = folder.to_string_lossy();
            return output::json(
                &json!({"folder": folder, "features": features, "weights": weights}),
            );
        }
        say!("{}", folder.display())?;
        Ok(say!("Features: {}\nWeights:  {}", DecimalBytes(features), DecimalBytes(weights))?)
    }
}
