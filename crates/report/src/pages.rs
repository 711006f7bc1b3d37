//! The three pages: of a run, of a sweep and of an evaluation.

use minijinja::value::Serde;
use minijinja::{Value, context};
use plotters::style::RGBColor;

use crate::axis::Quantity;
use crate::chart::{Chart, colour};
use crate::template::render;
use crate::{Analysis, Error, Metrics, Score, Weights, best_run, plots, weights};
use purr_metrics::{Generalization, Standing};

/// A line in the head of an evaluation's page, and of no other.
pub const EVAL_PAGE_MARK: &str = r#"<meta name="generator" content="purr eval">"#;

/// The `report.html` of a run. `weights` is empty unless the model is linear.
pub fn run_page(
    metrics: &Metrics,
    analysis: &Analysis,
    weights: &[Weights],
) -> Result<String, Error> {
    let held_out = metrics.test.as_ref().or(metrics.validation.as_ref());
    let accuracies = match &metrics.head {
        Some(head) => plots::learning_curve(head, Quantity::Accuracy),
        None => plots::accuracies(metrics),
    };
    let costs = match &metrics.head {
        Some(head) if metrics.steps == 0 => plots::learning_curve(head, Quantity::Cost),
        _ => plots::costs(metrics),
    };
    let context = context! {
        run => Serde(metrics),
        result => score_view(&analysis.split, &analysis.score),
        scores => split_views(metrics),
        fit => Serde(Generalization::of(&metrics.train, held_out)),
        cost_chart => chart_view(&costs)?,
        accuracy_chart => chart_view(&accuracies)?,
        analysis => analysis.view()?,
        weights => weights::view(&metrics.classes, weights)?,
    };
    render("run.html", context)
}

/// A page that compares runs which differ in their learning rate.
pub fn sweep_page(runs: &[Metrics]) -> Result<String, Error> {
    let first = runs.first().ok_or(Error::Empty)?;
    let best = best_run(runs);
    let best_low = best.and_then(|best| Some(runs[best].validation.as_ref()?.interval().low));
    let row = |(index, run): (usize, &Metrics)| {
        let RGBColor(red, green, blue) = colour(index);
        let is_best = best == Some(index);
        let near_best = (run.validation.as_ref().zip(best_low))
            .is_some_and(|(score, low)| !is_best && score.accuracy >= low);
        context! {
            run => Serde(run),
            colour => format!("#{red:02x}{green:02x}{blue:02x}"),
            scores => split_views(run),
            is_best,
            near_best,
        }
    };
    let context = context! {
        first => Serde(first),
        rows => runs.iter().enumerate().map(row).collect::<Vec<_>>(),
        cost_chart => chart_view(&plots::compared_costs(runs))?,
        accuracy_chart => chart_view(&plots::compared_accuracies(runs, best.is_some()))?,
    };
    render("sweep.html", context)
}

/// A page on how a saved model does on some data. `model` and `data` are as the user named them.
pub fn eval_page(model: &str, data: &str, analysis: &Analysis) -> Result<String, Error> {
    let context = context! {
        model,
        data,
        result => score_view(&analysis.split, &analysis.score),
        analysis => analysis.view()?,
    };
    render("eval.html", context)
}

fn score_view(split: &str, score: &Score) -> Value {
    context! {
        split,
        interval => Serde(score.interval()),
        standing => Serde(Standing::of(score)),
        ..Serde(score)
    }
}

/// The splits that a run has, the one that tells the most about new pictures last.
fn split_views(run: &Metrics) -> Vec<Value> {
    let splits = [
        ("training", Some(&run.train)),
        ("validation", run.validation.as_ref()),
        ("test", run.test.as_ref()),
    ];
    let view = |(split, score): (_, Option<_>)| Some(score_view(split, score?));
    splits.into_iter().filter_map(view).collect()
}

fn chart_view(chart: &Chart) -> Result<Option<Value>, Error> {
    if chart.is_empty() {
        return Ok(None);
    }
    Ok(Some(Value::from_safe_string(chart.svg(440, 260, None)?)))
}
