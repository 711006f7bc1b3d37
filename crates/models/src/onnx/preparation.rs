//! A picture's preparation, inside the graph.
//!
//! Runtimes differ in their `Resize`, and some ignore its antialiasing. So the picture is multiplied
//! on each side by a matrix of the filter's weights, which the graph works out from its size.

use std::f32::consts::LN_2;

use purr_pictures::{Filter, Framing, LUMA, Preparation, Scale};

use super::graph::Graph;
use super::proto::{Attribute, FLOAT};
use crate::{Error, Result};

/// From the bytes `[height, width, 3]` of `picture` to the model's `[1, channels, height, width]`, in 0..1.
pub fn prepare(graph: &Graph, picture: &str, how: &Preparation) -> Result<String> {
    let kept = match how.fit {
        Framing::Digit => return refuse("it finds and redraws a digit"),
        _ if how.scale == Scale::Raw || how.shape.is_table_row() => {
            return refuse("it takes no ordinary pictures");
        }
        Framing::Stretch => None,
        Framing::Crop { kept } => Some(kept),
    };
    let sizes = as_floats(graph, &graph.node("Shape", &[picture]));
    let [height, width] = [0, 1].map(|axis| {
        let size = graph.node("Slice", &[&sizes, &graph.ints(&[axis]), &graph.ints(&[axis + 1])]);
        graph.reshape(&size, &[])
    });
    let sides = [(&height, how.shape.height), (&width, how.shape.width)];
    let square = kept.map(|kept| graph.by("Mul", &graph.node("Min", &[&height, &width]), kept));
    let [down, across] = sides.map(|(side, length)| {
        let window = square.as_ref().map_or(side.clone(), |square| {
            // A picture that has the model's size already is not cropped.
            let [high, wide] = sides.map(|(side, length)| graph.by("Equal", side, length as f32));
            graph.node("Where", &[&graph.node("And", &[&high, &wide]), side, square])
        });
        resampling(graph, side, &window, length, how.filter)
    });

    // As purr does, it rounds to bytes after each pass, and a half upwards.
    let to_levels = |value: &str| {
        let rounded = graph.node("Floor", &[&graph.by("Add", value, 0.5)]);
        graph.node("Clip", &[&rounded, &graph.number(0.0), &graph.number(255.0)])
    };
    let planes = graph.transpose(&as_floats(graph, picture), &[2, 0, 1]);
    let lower = to_levels(&graph.node("MatMul", &[&down, &planes]));
    let mut levels =
        to_levels(&graph.node("MatMul", &[&lower, &graph.transpose(&across, &[1, 0])]));
    if how.shape.channels == 1 {
        let weighted = graph.node("Mul", &[&levels, &graph.floats(&LUMA, &[3, 1, 1])]);
        levels = to_levels(&graph.node("ReduceSum", &[&weighted, &graph.ints(&[0])]));
    }
    Ok(graph.node("Unsqueeze", &[&graph.by("Div", &levels, 255.0), &graph.ints(&[0])]))
}

fn refuse(reason: &str) -> Result<String> {
    Err(Error::Export(format!("{reason}, so it cannot take any size. Export it at its own size")))
}

fn as_floats(graph: &Graph, value: &str) -> String {
    graph.node_with("Cast", &[value], [Attribute::of_int("to", FLOAT as usize)])
}

/// `[length, side]`: how much each new pixel takes from each old one, for a `window` in the middle.
fn resampling(graph: &Graph, side: &str, window: &str, length: usize, filter: Filter) -> String {
    // Places count from the middle, in `length`ths of an old pixel, which keeps them exact.
    let from_middle = Vec::from_iter((0..length).map(|at| at as f32 + 0.5 - length as f32 / 2.0));
    let new_centres = graph.node("Mul", &[&graph.floats(&from_middle, &[length, 1]), window]);
    let from_edge = graph.node("Range", &[&graph.number(0.5), side, &graph.number(1.0)]);
    let old_centres = graph.node("Sub", &[&from_edge, &graph.by("Div", side, 2.0)]);
    let old_centres = graph.by("Mul", &old_centres, length as f32);
    let apart = graph.node("Abs", &[&graph.node("Sub", &[&new_centres, &old_centres])]);
    // The filter widens as much as the picture shrinks.
    let distance = graph.node("Div", &[&apart, &graph.by("Max", window, length as f32)]);

    let within =
        |reach| graph.node("Relu", &[&graph.node("Sub", &[&graph.number(reach), &distance])]);
    let weights = match filter {
        Filter::Bilinear => within(1.0),
        // Catmull-Rom's spline is the sum of two cubics, `x^2 (slope x + base)`.
        Filter::Bicubic => {
            let [far, near] = [(2.0, 0.5, -0.5), (1.0, -2.0, 1.0)].map(|(reach, slope, base)| {
                let x = within(reach);
                let line = graph.by("Add", &graph.by("Mul", &x, slope), base);
                graph.node("Mul", &[&graph.node("Mul", &[&x, &x]), &line])
            });
            graph.node("Add", &[&far, &near])
        }
    };
    let totals = graph.node("ReduceSum", &[&weights, &graph.ints(&[1])]);
    in_fixed_point(graph, &graph.node("Div", &[&weights, &totals]))
}

/// purr's resizer holds weights in 16 bits, scaled by the largest power of two that fits. That decides
/// which way a pixel on a half falls, and a backbone notices.
fn in_fixed_point(graph: &Graph, weights: &str) -> String {
    let limit = graph.number(f32::from(i16::MAX) + 0.5);
    let room = graph.node("Div", &[&limit, &graph.node("ReduceMax", &[weights])]);
    let bits = graph.node("Floor", &[&graph.by("Div", &graph.node("Log", &[&room]), LN_2)]);
    let scale = graph.node("Pow", &[&graph.number(2.0), &bits]);
    let whole = graph.node("Round", &[&graph.node("Mul", &[weights, &scale])]);
    graph.node("Div", &[&whole, &scale])
}
