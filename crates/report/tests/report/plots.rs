use purr_report::{Metrics, cost_plot};

use crate::samples::run;

/// The heights of the points of the one curve that has `count` points. SVG's grow downwards.
fn heights(svg: &str, count: usize) -> Vec<f64> {
    let height = |point: &str| point.split_once(',').unwrap().1.parse().unwrap();
    let lines = svg.split("points=\"").skip(1).map(|rest| rest.split('"').next().unwrap());
    let mut lines = lines.map(|points| points.split_whitespace().map(height).collect::<Vec<_>>());
    lines.find(|line| line.len() == count).unwrap()
}

/// How far the middle of three points lies from the first towards the last.
fn middle_of(costs: [f64; 3]) -> f64 {
    let heights = heights(&cost_plot(&[run(0.1, &costs)]).unwrap(), 3);
    assert!(heights[0] < heights[2], "a falling cost must fall");
    (heights[1] - heights[0]) / (heights[2] - heights[0])
}

#[test]
fn costs_are_placed_linearly_or_by_their_logarithm() {
    assert!((middle_of([1.0, 0.8, 0.2]) - 0.25).abs() < 0.01);
    assert!((middle_of([20_000.0, 200.0, 2.0]) - 0.5).abs() < 0.01);
}

#[test]
fn each_run_is_labelled_by_its_rate() {
    let runs: Vec<Metrics> = (1..=12).map(|rate| run(f64::from(rate) / 1000.0, &[0.7])).collect();
    let svg = cost_plot(&runs).unwrap();
    assert!(svg.starts_with(r#"<svg width="720""#) && svg.contains("http://www.w3.org/2000/svg"));
    assert_eq!(svg.matches("learning rate ").count(), 12);
    assert!(svg.contains("learning rate 0.001\n") && svg.contains("learning rate 0.012\n"));
}

#[test]
fn every_finite_cost_gets_a_dot_however_odd() {
    for (costs, dots) in [
        (&[][..], 0),
        (&[0.693], 1),
        (&[0.0, 0.0], 2),
        (&[-1.0, 2.0], 2),
        (&[5e-324, f64::MAX], 2),
        (&[1e-30, 1e-30], 2),
        (&[1.0, f64::NAN, f64::INFINITY], 1),
    ] {
        let svg = cost_plot(&[run(0.1, costs)]).unwrap();
        assert_eq!(svg.matches("<circle").count(), dots, "{costs:?}");
    }
}
