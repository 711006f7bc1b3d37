//! `purr eval`

use std::path::PathBuf;

use anyhow::Result;
use purr_train::SeenPictures;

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
    /// Also write a page with the confusion matrix and the mistakes
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    arrays: ArrayFlags,
}

impl Eval {
    pub fn run(self, common: &Common) -> Result<()> {
        let classifier = super::load_model_before(&self.model, self.data.as_ref(), common)?;
        let (seen, data) = (SeenPictures::of_model(&self.model)?, self.arrays.source(&self.data));
        let scored = purr_train::score(&classifier, seen.as_ref(), &data, &Console::new(false))?;
        if let Some(path) = &self.report {
            let page = purr_report::eval_page(
                &self.model.display().to_string(),
                &self.data,
                &scored.analysis(&classifier)?,
                &scored.warnings,
            )?;
            files::write(path, Kind::EvalPage, page)?;
        }
        if common.json {
            return output::json(&scored.score);
        }
        output::score(scored.split, &scored.score)?;
        Ok(output::score_details(scored.split, &scored.score)?)
    }
}
