//! `purr sweep`

use anyhow::Result;
use purr_report::{Metrics, Score};
use serde_json::json;

use crate::common::Common;
use crate::console::Console;
use crate::flags::TrainFlags;
use crate::output::{self, percent, say};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  purr sweep cat --lr 0.01,0.001,0.0001 --iterations 1500")]
pub struct Sweep {
    /// The learning rates
    #[arg(
        long,
        alias = "learning-rate",
        value_name = "X,Y,Z",
        value_delimiter = ',',
        required = true,
        allow_negative_numbers = true
    )]
    lr: Vec<f64>,
    #[command(flatten)]
    flags: TrainFlags,
}

impl Sweep {
    pub fn run(self, common: &Common) -> Result<()> {
        let console = Console::new(false);
        console.catch_interrupts()?;
        let request = self.flags.into_request(None, common)?;
        let purr_train::Sweep { folder, runs, diverged } =
            purr_train::sweep(&request, &self.lr, &console)
                .map_err(|error| console.explain(error))?;
        drop(console);
        if common.json {
            let entry = |run: &Metrics| {
                let mut entry = json!(run);
                (entry["last_cost"], entry["rates_diverged"]) =
                    (json!(run.last_cost()), json!(diverged));
                entry
            };
            return output::json(&runs.iter().map(entry).collect::<Vec<_>>());
        }

        let cell = |score: Option<&Score>| {
            score.map_or("-".into(), |score| {
                format!("{} ({}/{})", percent(score.accuracy), score.correct, score.total)
            })
        };
        say!("{:<10}{:>12}{:>23}{:>23}{:>23}", "Rate", "Last cost", "Train", "Validation", "Test")?;
        for run in &runs {
            let (rate, cost) =
                (format!("{:?}", run.learning_rate), run.last_cost().unwrap_or(f64::NAN));
            let [train, validation, test] =
                [Some(&run.train), run.validation.as_ref(), run.test.as_ref()].map(cell);
            say!("{rate:<10}{cost:>12.6}{train:>23}{validation:>23}{test:>23}")?;
        }
        for run in diverged {
            say!("{:<10} diverged by step {}", format!("{:?}", run.learning_rate), run.step)?;
        }
        if let Some(test) = runs.first().and_then(|run| run.test.as_ref()) {
            say!(
                "\nAlways answering \"{}\" scores {} on the test split.",
                test.baseline_class,
                percent(test.baseline_accuracy)
            )?;
        }
        output::remark(&purr_report::sweep_verdict(&runs))?;
        Ok(say!("The runs, cost.svg and report.html are in {}", folder.display())?)
    }
}
