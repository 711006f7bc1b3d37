//! Burn's own operations, as ONNX operators. Those on constants alone are worked out at once.

use std::ops::{Add, Div, Mul, Sub};

use burn::backend::ir::{
    ActivationOperationIr as Activation, BaseOperationIr as Base, BinaryOpIr,
    FloatOperationIr as Float, NumericOperationIr as Numeric, OperationIr, ScalarOpIr, TensorIr,
    UnaryOpIr,
};
use burn::tensor::{Device, Tensor, activation};
use purr_kernels::trace::Operation;

use super::graph::Graph;
use super::kernel_operations;
use super::proto::Attribute;
use super::values::Layout::{AsTraced, ChannelsFirst};
use super::values::{Values, padded};
use crate::{Error, Result};

type Arithmetic = fn(Tensor<4>, Tensor<4>) -> Tensor<4>;

pub struct Writer<'a> {
    pub graph: &'a Graph,
    pub values: Values<'a>,
}

impl Writer<'_> {
    pub fn write(&mut self, operation: &OperationIr) -> Result<()> {
        let written = match operation {
            OperationIr::Init(_) => Some(()),
            OperationIr::BaseFloat(base) => self.rearrange(base),
            OperationIr::NumericFloat(_, numeric) => self.compute(numeric),
            OperationIr::Float(_, Float::Sqrt(op)) => self.unary("Sqrt", op, Tensor::sqrt),
            OperationIr::Float(_, Float::Matmul(op)) => {
                let [left, right] = [&op.lhs, &op.rhs].map(|side| self.values.name(side, AsTraced));
                self.set(&op.out, self.graph.node("MatMul", &[&left, &right]))
            }
            OperationIr::Activation(Activation::Sigmoid(op)) => {
                self.unary("Sigmoid", op, activation::sigmoid)
            }
            OperationIr::Activation(Activation::Softmax(op)) => {
                let (input, axis) = (self.values.name(&op.input, AsTraced), axis(op.axis));
                self.set(&op.out, self.graph.node_with("Softmax", &[&input], axis))
            }
            OperationIr::Custom(custom) => Operation::recorded_as(custom).and_then(|operation| {
                kernel_operations::write(operation, custom, self.graph, &mut self.values)
            }),
            _ => None,
        };
        written.ok_or_else(|| Error::Export(format!("it has no operator for {operation:?}")))
    }

    fn rearrange(&mut self, base: &Base) -> Option<()> {
        let (graph, values) = (self.graph, &mut self.values);
        match base {
            Base::Zeros(op) => self.fold(&op.out, filled(&op.out, 0.0)),
            Base::Ones(op) => self.fold(&op.out, filled(&op.out, 1.0)),
            Base::Reshape(op) => self.reshape(&op.input, &op.out),
            Base::Permute(op) => {
                let input = values.name(&op.input, AsTraced);
                self.set(&op.out, graph.transpose(&input, &op.axes))
            }
            Base::Cat(op) => {
                let parts = Vec::from_iter(op.tensors.iter().map(|one| values.name(one, AsTraced)));
                let parts = Vec::from_iter(parts.iter().map(String::as_str));
                self.set(&op.out, graph.node_with("Concat", &parts, axis(op.dim)))
            }
            Base::Slice(op) => {
                let mut value = values.name(&op.tensor, AsTraced);
                let is_cut = |&axis: &usize| op.out.shape[axis] < op.tensor.shape[axis];
                for axis in (0..op.ranges.len()).filter(is_cut) {
                    let start = op.ranges[axis].start as i64;
                    let [start, end, axis] =
                        [start, start + op.out.shape[axis] as i64, axis as i64]
                            .map(|number| graph.ints(&[number]));
                    value = graph.node("Slice", &[&value, &start, &end, &axis]);
                }
                self.set(&op.out, value)
            }
            _ => None,
        }
    }

    fn reshape(&mut self, input: &TensorIr, output: &TensorIr) -> Option<()> {
        if let Some(values) = self.values.constant(input) {
            return self.fold(output, values);
        }
        let layout = self.values.layout(input);
        if input.shape == output.shape {
            let same = self.values.name(input, layout);
            self.values.set(output.id, layout, same);
            return Some(());
        }
        // A picture of one pixel is the same in both layouts.
        let is_one_pixel = matches!(input.shape[..], [_, 1, 1, _]);
        let input = self.values.name(input, if is_one_pixel { layout } else { AsTraced });
        // Our models keep the batch first, and ONNX works out a size that is given as -1.
        let dims = [-1].into_iter().chain(output.shape[1..].iter().map(|&size| size as i64));
        self.set(output, self.graph.reshape(&input, &dims.collect::<Vec<_>>()))
    }

    fn compute(&mut self, numeric: &Numeric) -> Option<()> {
        match numeric {
            Numeric::Add(op) => self.binary("Add", op, Add::add),
            Numeric::Sub(op) => self.binary("Sub", op, Sub::sub),
            Numeric::Mul(op) => self.binary("Mul", op, Mul::mul),
            Numeric::Div(op) => self.binary("Div", op, Div::div),
            Numeric::AddScalar(op) => self.with_number("Add", op, Add::add),
            Numeric::MulScalar(op) => self.with_number("Mul", op, Mul::mul),
            Numeric::DivScalar(op) => self.with_number("Div", op, Div::div),
            Numeric::Neg(op) => self.unary("Neg", op, Tensor::neg),
            Numeric::Full(op) => self.fold(&op.out, filled(&op.out, op.value.elem())),
            Numeric::SumDim(op) => {
                let (input, axes) =
                    (self.values.name(&op.input, AsTraced), self.graph.ints(&[op.axis as i64]));
                let keep = [Attribute::of_int("keepdims", 1)];
                self.set(&op.out, self.graph.node_with("ReduceSum", &[&input, &axes], keep))
            }
            _ => None,
        }
    }

    fn unary(
        &mut self,
        name: &str,
        op: &UnaryOpIr,
        fold: fn(Tensor<4>) -> Tensor<4>,
    ) -> Option<()> {
        match self.values.constant(&op.input) {
            Some(input) => self.fold(&op.out, fold(input)),
            None => self.each_value([&op.input], &op.out, |graph, [x]| graph.node(name, &[&x])),
        }
    }

    fn with_number(&mut self, name: &str, op: &ScalarOpIr, fold: Arithmetic) -> Option<()> {
        let number = op.rhs.elem();
        match self.values.constant(&op.lhs) {
            Some(left) => self.fold(&op.out, fold(left, filled(&op.out, number))),
            None => self.each_value([&op.lhs], &op.out, |graph, [x]| graph.by(name, &x, number)),
        }
    }

    fn binary(&mut self, name: &str, op: &BinaryOpIr, fold: Arithmetic) -> Option<()> {
        match self.values.constant(&op.lhs).zip(self.values.constant(&op.rhs)) {
            Some((left, right)) => self.fold(&op.out, fold(left, right)),
            None => self.each_value([&op.lhs, &op.rhs], &op.out, |graph, [left, right]| {
                graph.node(name, &[&left, &right])
            }),
        }
    }

    /// For an operator that treats every value alike, and so works in either layout.
    fn each_value<const N: usize>(
        &mut self,
        inputs: [&TensorIr; N],
        output: &TensorIr,
        write: impl FnOnce(&Graph, [String; N]) -> String,
    ) -> Option<()> {
        let is_first = inputs.iter().any(|input| self.values.layout(input) == ChannelsFirst);
        let layout = if is_first { ChannelsFirst } else { AsTraced };
        let name = write(self.graph, inputs.map(|input| self.values.name(input, layout)));
        self.values.set(output.id, layout, name);
        Some(())
    }

    fn fold(&mut self, output: &TensorIr, values: Tensor<4>) -> Option<()> {
        self.values.set_constant(output, values);
        Some(())
    }

    fn set(&mut self, output: &TensorIr, name: String) -> Option<()> {
        self.values.set(output.id, AsTraced, name);
        Some(())
    }
}

fn axis(axis: usize) -> [Attribute; 1] {
    [Attribute::of_int("axis", axis)]
}

fn filled(like: &TensorIr, value: f32) -> Tensor<4> {
    Tensor::full(padded(&like.shape), value, &Device::flex())
}
