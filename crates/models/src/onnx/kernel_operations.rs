//! The operations of `purr-kernels`, as ONNX operators.

use std::f32::consts::{FRAC_2_PI, SQRT_2};

use burn::backend::ir::CustomOpIr;
use purr_kernels::trace::Operation;
use purr_kernels::{Activation, Window};

use super::graph::Graph;
use super::proto::Attribute;
use super::values::Layout::{AsTraced, ChannelsFirst};
use super::values::Values;

/// `None` if a weight is no constant.
pub fn write(
    operation: Operation,
    traced: &CustomOpIr,
    graph: &Graph,
    values: &mut Values,
) -> Option<()> {
    let inputs = &traced.inputs;
    let layout = match operation {
        Operation::Conv(_) | Operation::MaxPool(_) | Operation::GlobalAverage => ChannelsFirst,
        Operation::Linear | Operation::LayerNorm { .. } => AsTraced,
        Operation::Activation(_) => values.layout(&inputs[0]),
    };
    let (x, rank) = (&values.name(&inputs[0], layout), inputs[0].shape.num_dims());
    let bias = inputs.get(2).map(|bias| values.name(bias, AsTraced));
    let weighted = |operator, weight: &str, attributes: Vec<Attribute>| {
        let inputs = [Some(x.as_str()), Some(weight), bias.as_deref()];
        graph.node_with(operator, &Vec::from_iter(inputs.into_iter().flatten()), attributes)
    };
    let name = match operation {
        Operation::Conv(window) => {
            let groups = Attribute::of_int("group", inputs[0].shape[3] / inputs[1].shape[3]);
            let attributes = [sliding(window), vec![groups]].into_iter().flatten().collect();
            weighted("Conv", &values.name(&inputs[1], ChannelsFirst), attributes)
        }
        Operation::MaxPool(window) => graph.node_with("MaxPool", &[x], sliding(window)),
        Operation::GlobalAverage => graph.node("GlobalAveragePool", &[x]),
        Operation::Linear if rank == 2 => {
            let transposed = vec![Attribute::of_int("transB", 1)];
            weighted("Gemm", &values.name(&inputs[1], AsTraced), transposed)
        }
        Operation::Linear => {
            let weight = values.write(values.constant(&inputs[1])?.transpose(), 2);
            let sums = graph.node("MatMul", &[x, &weight]);
            bias.iter().fold(sums, |sums, bias| graph.node("Add", &[&sums, bias]))
        }
        Operation::LayerNorm { epsilon } => {
            let attributes =
                vec![Attribute::of_int("axis", rank - 1), Attribute::of_float("epsilon", epsilon)];
            weighted("LayerNormalization", &values.name(&inputs[1], AsTraced), attributes)
        }
        Operation::Activation(activation) => activate(graph, activation, x),
    };
    values.set(traced.outputs[0].id, layout, name);
    Some(())
}

fn sliding(Window { size, stride, padding }: Window) -> Vec<Attribute> {
    vec![
        Attribute::of_ints("kernel_shape", &[size; 2]),
        Attribute::of_ints("strides", &[stride; 2]),
        Attribute::of_ints("pads", &[padding; 4]),
    ]
}

/// Opset 18 has no GELU. Runtimes know both of these spellings, and fuse them.
fn activate(graph: &Graph, activation: Activation, x: &str) -> String {
    match activation {
        Activation::None => x.into(),
        Activation::Relu => graph.node("Relu", &[x]),
        // With a slope of 1/6, OpenCV would take its product with anything at all for a hard-swish.
        Activation::HardSigmoid => {
            let line = [Attribute::of_float("alpha", 1.0), Attribute::of_float("beta", 0.5)];
            graph.node_with("HardSigmoid", &[&graph.by("Mul", x, 1.0 / 6.0)], line)
        }
        Activation::HardSwish => graph.node("HardSwish", &[x]),
        Activation::Gelu => {
            let erf = graph.node("Erf", &[&graph.by("Div", x, SQRT_2)]);
            graph.by("Mul", &graph.node("Mul", &[x, &graph.by("Add", &erf, 1.0)]), 0.5)
        }
        Activation::GeluTanh => {
            let cubic = graph.by("Mul", &graph.by("Pow", x, 3.0), 0.044_715);
            let inner = graph.by("Mul", &graph.node("Add", &[x, &cubic]), FRAC_2_PI.sqrt());
            let gate = graph.by("Add", &graph.node("Tanh", &[&inner]), 1.0);
            graph.node("Mul", &[&graph.by("Mul", x, 0.5), &gate])
        }
    }
}
