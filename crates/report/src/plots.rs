//! Which curves each plot shows.

use plotters::style::{RGBColor, WHITE};

use purr_metrics::HeadSummary;

use crate::axis::Quantity;
use crate::chart::{Chart, Curve, GREY, colour};
use crate::text::number;
use crate::{Epoch, Error, Metrics};

/// A standalone SVG of the cost against the step: a curve per run, labelled by learning rate.
pub fn cost_plot(runs: &[Metrics]) -> Result<String, Error> {
    let chart = match runs {
        [] => return Err(Error::Empty),
        [Metrics { head: Some(head), steps: 0, .. }] => learning_curve(head, Quantity::Cost),
        _ => compared_costs(runs),
    };
    chart.svg(720, 400, Some(WHITE))
}

/// A head on a backbone is drawn against the number of pictures that it learns from.
pub fn learning_curve(head: &HeadSummary, quantity: Quantity) -> Chart {
    let points = head.learning_curve.iter().map(|point| match quantity {
        Quantity::Cost => (point.pictures, point.cost),
        Quantity::Accuracy => (point.pictures, point.accuracy),
    });
    Chart::new(quantity, 0, vec![Curve::new("held out", colour(1), points)])
        .across("training pictures")
}

pub fn compared_costs(runs: &[Metrics]) -> Chart {
    Chart::new(Quantity::Cost, most_steps(runs), curve_per_run(runs, step_costs))
}

/// Validation accuracy if `validated`, and otherwise training accuracy.
pub fn compared_accuracies(runs: &[Metrics], validated: bool) -> Chart {
    let accuracy = |epoch: &Epoch| match validated {
        true => epoch.validation_accuracy,
        false => Some(epoch.train_accuracy),
    };
    let curve = |run: &Metrics, label: &str, colour| per_epoch(run, label, colour, accuracy);
    Chart::new(Quantity::Accuracy, most_steps(runs), curve_per_run(runs, curve))
}

pub fn costs(run: &Metrics) -> Chart {
    // A small batch's cost is noisy, so the mean over each epoch is drawn on top of it.
    let in_batches = run.history.iter().any(|epoch| epoch.step > epoch.epoch);
    let training = if run.label_smoothing > 0.0 { "training, smoothed" } else { "training" };
    let mut curves = if in_batches {
        let mean = per_epoch(run, training, colour(0), |epoch| Some(epoch.train_cost));
        vec![step_costs(run, "one batch", GREY), mean]
    } else {
        vec![step_costs(run, training, colour(0))]
    };
    curves.push(per_epoch(run, "validation", colour(1), |epoch| epoch.validation_cost));
    Chart::new(Quantity::Cost, run.steps, curves).marking(kept_early(run))
}

pub fn accuracies(run: &Metrics) -> Chart {
    let curves = vec![
        per_epoch(run, "training", colour(0), |epoch| Some(epoch.train_accuracy)),
        per_epoch(run, "validation", colour(1), |epoch| epoch.validation_accuracy),
    ];
    Chart::new(Quantity::Accuracy, run.steps, curves).marking(kept_early(run))
}

fn most_steps(runs: &[Metrics]) -> usize {
    runs.iter().map(|run| run.steps).max().unwrap_or(0)
}

fn kept_early(run: &Metrics) -> Option<usize> {
    (run.kept_step < run.steps).then_some(run.kept_step)
}

fn curve_per_run(
    runs: &[Metrics],
    curve: impl Fn(&Metrics, &str, RGBColor) -> Curve,
) -> Vec<Curve> {
    let labelled = |(index, run): (usize, &Metrics)| {
        let label = format!("learning rate {}", number(run.learning_rate));
        curve(run, &label, colour(index)).dashed(index)
    };
    runs.iter().enumerate().map(labelled).collect()
}

fn step_costs(run: &Metrics, label: &str, colour: RGBColor) -> Curve {
    let recorded = run.costs.iter().map(|cost| (cost.step, cost.cost));
    // With full batches an epoch is one step, so the last one's cost ends the same curve.
    let last = run.history.last().filter(|last| last.step == last.epoch);
    let last = last.map(|last| (last.step - 1, last.train_cost));
    let is_unrecorded =
        |&(step, _): &(usize, f64)| run.costs.last().is_some_and(|cost| cost.step < step);
    Curve::new(label, colour, recorded.chain(last.filter(is_unrecorded)))
}

fn per_epoch(
    run: &Metrics,
    label: &str,
    colour: RGBColor,
    value: impl Fn(&Epoch) -> Option<f64>,
) -> Curve {
    let points = (run.history.iter()).filter_map(|epoch| Some((epoch.step, value(epoch)?)));
    Curve::new(label, colour, points)
}
