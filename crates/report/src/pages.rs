//! The pages of a run and of an evaluation.

use minijinja::value::Serde;
use minijinja::{Value, context};

use crate::axis::Quantity;
use crate::chart::Chart;
use crate::template::render;
use crate::{Analysis, Error, Metrics, Score, Weights, against_guessing, plots, remarks, weights};

/// A line in the head of an evaluation's page, and of no other.
pub const EVAL_PAGE_MARK: &str = r#"<meta name="generator" content="purr eval">"#;

/// The `report.html` of a run. `weights` is empty unless the model is linear.
pub fn run_page(
    metrics: &Metrics,
    analysis: &Analysis,
    weights: &[Weights],
) -> Result<String, Error> {
    let accuracies = match &metrics.head {
        Some(head) => plots::learning_curve(head, Quantity::Accuracy),
        None => plots::accuracies(metrics),
    };
    // A head's own steps tell little: it fits nearly any training pictures.
    let costs = match &metrics.head {
        Some(head) if metrics.fine_tuning.is_none() => plots::learning_curve(head, Quantity::Cost),
        _ => plots::costs(metrics),
    };
    let context = context! {
        run => Serde(metrics),
        result => score_view(&analysis.split, &analysis.score),
        scores => split_views(metrics),
        remarks => Serde(remarks(metrics)),
        seconds => metrics.seconds.total(),
        cost_chart => chart_view(&costs)?,
        accuracy_chart => chart_view(&accuracies)?,
        analysis => analysis.view()?,
        weights => weights::view(&metrics.classes, weights)?,
    };
    render("run.html", context)
}

/// A page on how a saved model does on some data. `model` and `data` are as the user named them.
pub fn eval_page(
    model: &str,
    data: &str,
    analysis: &Analysis,
    warnings: &[String],
) -> Result<String, Error> {
    let context = context! {
        messages => Serde(warnings),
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
        standing => Serde(against_guessing(score)),
        ..Serde(score)
    }
}

/// The splits that a run has, the one that tells the most about new pictures last.
pub(crate) fn split_views(run: &Metrics) -> Vec<Value> {
    run.scores().map(|(split, score)| score_view(split, score)).collect()
}

pub(crate) fn chart_view(chart: &Chart) -> Result<Option<Value>, Error> {
    if chart.is_empty() {
        return Ok(None);
    }
    Ok(Some(Value::from_safe_string(chart.svg(440, 260, None)?)))
}
