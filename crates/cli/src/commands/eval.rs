//! `purr eval`

use std::path::PathBuf;

use anyhow::Result;

use crate::common::Common;
use crate::console::Console;
use crate::files::{self, Kind};
use crate::flags::ArrayFlags;
use crate::output;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  purr eval runs/cat-1 cat
  purr eval runs/cat-1 my-photos --report mistakes.html")]
pub struct Eval {
    /// A run folder, or its model.safetensors
    model: PathBuf,
    /// A named set, a file or a folder. Its test split is scored, if it has one
    data: String,
    /// Also write a page with the confusion matrix and the worst mistakes
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    arrays: ArrayFlags,
}

impl Eval {
    pub fn run(self, common: &Common) -> Result<()> {
        let classifier = super::load_model(&self.model, common)?;
        let scored =
            purr_train::score(&classifier, &self.arrays.source(&self.data), &Console::new(false))?;
        if let Some(path) = &self.report {
            let page = purr_report::eval_page(
                &self.model.display().to_string(),
                &self.data,
                &scored.analysis(&classifier)?,
            )?;
            files::write(path, Kind::EvalPage, page)?;
        }
        match common.json {
            true => output::json(&scored.score),
            false => Ok(output::score(
                &(scored.split[..1].to_uppercase() + &scored.split[1..]),
                &scored.score,
            )?),
        }
    }
}
