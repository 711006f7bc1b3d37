//! The page and the verdict on runs that differ in their learning rate.

use std::path::Path;

use minijinja::value::Serde;
use minijinja::{Value, context};
use plotters::style::RGBColor;
use purr_metrics::Winner;

use crate::chart::colour;
use crate::pages::{chart_view, split_views};
use crate::remarks::remark;
use crate::template::render;
use crate::text::{number, percent};
use crate::{Divergence, Error, Metrics, Remark, plots};

pub fn sweep_verdict(runs: &[Metrics]) -> Remark {
    let rates = |indices: &[usize]| {
        indices.iter().map(|&run| number(runs[run].learning_rate)).collect::<Vec<_>>().join(", ")
    };
    let accuracy = |run: usize| {
        runs[run].validation.as_ref().map(|score| percent(score.accuracy)).unwrap_or_default()
    };
    match Winner::of(runs) {
        Winner::Unvalidated => remark(
            "No rate is named the best.",
            "The training score rewards memorizing, and choosing by the test score would make that score too hopeful. To choose a rate fairly, add `--validation 0.2`.",
        ),
        Winner::NoneLearned => remark(
            "No rate beats guessing on validation.",
            "Try other rates, more `--iterations`, or a pretrained backbone with `--recipe photos`.",
        ),
        Winner::Tie(level) => remark(
            format!("The rates {} tie on validation.", rates(&level)),
            format!("Each scores {}.", accuracy(level[0])),
        ),
        Winner::Best { run, close } => remark(
            format!("Best on validation: rate {}.", rates(&[run])),
            match close.is_empty() {
                true => format!("It scores {}.", accuracy(run)),
                false => format!(
                    "It scores {}. Its lead over {} is small enough to be chance.",
                    accuracy(run),
                    rates(&close)
                ),
            },
        ),
    }
}

/// It lies beside the folders of the `runs`, and links to their reports.
pub fn sweep_page(runs: &[Metrics], diverged: &[Divergence]) -> Result<String, Error> {
    let (first, winner) = (runs.first().ok_or(Error::Empty)?, Winner::of(runs));
    let row = |(index, run): (usize, &Metrics)| -> Value {
        let RGBColor(red, green, blue) = colour(index);
        context! {
            run => Serde(run),
            subfolder => Path::new(&run.folder).file_name().unwrap_or_default().to_string_lossy(),
            colour => format!("#{red:02x}{green:02x}{blue:02x}"),
            scores => split_views(run),
            last_cost => run.last_cost(),
            is_best => matches!(winner, Winner::Best { run, .. } if run == index),
        }
    };
    let is_validated = winner != Winner::Unvalidated;
    let context = context! {
        first => Serde(first),
        rows => runs.iter().enumerate().map(row).collect::<Vec<_>>(),
        diverged => Serde(diverged),
        verdict => Serde(sweep_verdict(runs)),
        is_validated,
        cost_chart => chart_view(&plots::compared_costs(runs))?,
        accuracy_chart => chart_view(&plots::compared_accuracies(runs, is_validated))?,
    };
    render("sweep.html", context)
}
