//! An ONNX graph while it is written. A value is known by its name.

use std::cell::RefCell;

use super::proto::{self, Attribute, FLOAT, INT64, Node};

/// Shared, so that one node can be written among the inputs of another.
#[derive(Default)]
pub struct Graph(RefCell<proto::Graph>);

impl Graph {
    pub fn node(&self, operator: &str, inputs: &[&str]) -> String {
        self.node_with(operator, inputs, [])
    }

    pub fn node_with(
        &self,
        operator: &str,
        inputs: &[&str],
        attributes: impl Into<Vec<Attribute>>,
    ) -> String {
        let nodes = &mut self.0.borrow_mut().node;
        let output = format!("{operator}_{}", nodes.len());
        nodes.push(Node {
            input: inputs.iter().map(|&name| name.into()).collect(),
            output: output.clone(),
            op_type: operator.into(),
            attribute: attributes.into(),
        });
        output
    }

    /// An operator on `value` and a constant `number`.
    pub fn by(&self, operator: &str, value: &str, number: f32) -> String {
        self.node(operator, &[value, &self.number(number)])
    }

    pub fn reshape(&self, value: &str, dims: &[i64]) -> String {
        self.node("Reshape", &[value, &self.ints(dims)])
    }

    pub fn transpose(&self, value: &str, axes: &[usize]) -> String {
        self.node_with("Transpose", &[value], [Attribute::of_ints("perm", axes)])
    }

    pub fn number(&self, number: f32) -> String {
        self.floats(&[number], &[])
    }

    pub fn floats(&self, values: &[f32], dims: &[usize]) -> String {
        self.constant(FLOAT, bytemuck::cast_slice(values), dims)
    }

    pub fn ints(&self, values: &[i64]) -> String {
        self.constant(INT64, bytemuck::cast_slice(values), &[values.len()])
    }

    fn constant(&self, data_type: i32, bytes: &[u8], dims: &[usize]) -> String {
        let constants = &mut self.0.borrow_mut().initializer;
        let name = format!("constant_{}", constants.len());
        let dims = dims.iter().map(|&size| size as i64).collect();
        constants.push(proto::Tensor {
            dims,
            data_type,
            name: name.clone(),
            raw_data: bytes.into(),
        });
        name
    }

    /// Each of the `outputs` is a value, and what it is to be called.
    pub fn finish(
        self,
        input: proto::ValueInfo,
        outputs: Vec<(String, proto::ValueInfo)>,
    ) -> proto::Graph {
        let mut graph = self.0.into_inner();
        for (value, output) in outputs {
            let (input, op_type) = (vec![value], "Identity".into());
            graph.node.push(Node {
                input,
                output: output.name.clone(),
                op_type,
                attribute: vec![],
            });
            graph.output.push(output);
        }
        proto::Graph { name: "classifier".into(), input: vec![input], ..graph }
    }
}
