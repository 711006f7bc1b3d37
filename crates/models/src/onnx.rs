//! Export to ONNX: burn-onnx traces the same forward pass that `predict` runs.

use std::collections::{HashMap, HashSet};

use burn::module::Module;
use burn::tensor::{Device, Tensor};
use burn_onnx::export::{AxisSpec, InputSpec, OnnxExporter};
use onnx_ir::{AttributeProto, AttributeType, GraphProto, Message, ModelProto, NodeProto};
use purr_data::{Scale, Shape};
use purr_kernels::stand_in::{self, Operator};
use serde_json::json;

use crate::{Classifier, Error, Model, Result, probabilities};

const INPUT: &str = "pictures";
const OUTPUT: &str = "probabilities";

impl Classifier {
    /// An ONNX graph from `pictures [batch, channels, height, width]`, in 0..1, to `probabilities [batch, classes]`.
    pub fn to_onnx(&self) -> Result<Vec<u8>> {
        let mut model = self.trace().map_err(|error| Error::Export(error.to_string()))?;
        let graph = model.graph.mut_or_insert_default();
        replace_stand_ins(graph)?;
        rename(graph, &graph.input[0].name.clone(), INPUT);
        rename(graph, &graph.output[0].name.clone(), OUTPUT);
        for (key, value) in
            [("classes", json!(self.classes())), ("preparation", json!(self.preparation()))]
        {
            model.metadata_props.push(Default::default());
            if let Some(entry) = model.metadata_props.last_mut() {
                (entry.key, entry.value) = (key.into(), value.to_string());
            }
        }
        model.write_to_bytes().map_err(|error| Error::Export(error.to_string()))
    }

    fn trace(&self) -> std::result::Result<ModelProto, Box<dyn std::error::Error>> {
        let Shape { height, width, channels } = self.preparation().shape;
        let gain = match self.preparation().scale {
            Scale::Levels { divisor } => 255.0 / divisor,
            Scale::Raw => 1.0,
        };
        // Two traces show which sizes are the batch's. These primes are unlikely to be any other size.
        let [first, second] = [11, 13]
            .map(|batch| Tensor::<4>::zeros([batch, channels, height, width], &Device::flex()));
        let axes = InputSpec::new([
            AxisSpec::dynamic("batch"),
            AxisSpec::Static,
            AxisSpec::Static,
            AxisSpec::Static,
        ]);
        // Clones of a module share their running statistics, so each trace moves a fresh copy itself.
        let no_module: Option<crate::Head> = None;
        let traced = OnnxExporter::new().export_dynamic(
            &no_module,
            first,
            second,
            &[axes],
            |_, pictures: Tensor<4>| {
                let network = self.network().valid().to_device(&pictures.device());
                probabilities(
                    network.logits(stand_in::permute(pictures * gain, [0, 2, 3, 1]).into()),
                )
            },
        )?;
        Ok(ModelProto::parse_from_bytes(traced.as_bytes())?)
    }
}

/// Swaps each stand-in's nodes for the operator that it stands for.
fn replace_stand_ins(graph: &mut GraphProto) -> Result<()> {
    let scalars = graph.initializer.iter().filter(|tensor| tensor.dims.is_empty());
    let scalars: HashMap<_, _> = scalars
        .filter_map(|tensor| {
            Some((&tensor.name, f32::from_le_bytes(tensor.raw_data[..].try_into().ok()?)))
        })
        .collect();
    let factor = |node: &NodeProto| {
        node.input
            .get(1)
            .filter(|_| node.op_type == "Mul")
            .and_then(|name| scalars.get(name))
            .copied()
    };

    let (mut traced, mut nodes) = (std::mem::take(&mut graph.node).into_iter(), Vec::new());
    while let Some(mut node) = traced.next() {
        if let Some(operator) = factor(&node).and_then(Operator::from_code) {
            let end = traced.find(|node| factor(node) == Some(stand_in::END));
            node.output = end
                .ok_or_else(|| Error::Export(format!("the trace of {operator:?} has no end")))?
                .output;
            node.input.truncate(1);
            node.op_type = match operator {
                Operator::Erf => "Erf".into(),
                Operator::Softmax => "Softmax".into(),
                Operator::Transpose(axes) => {
                    let ints = axes.into_iter().map(|axis| axis as i64).collect();
                    node.attribute.push(AttributeProto {
                        name: "perm".into(),
                        type_: AttributeType::INTS.into(),
                        ints,
                        ..Default::default()
                    });
                    "Transpose".into()
                }
            };
        }
        nodes.push(node);
    }
    let used: HashSet<_> = nodes.iter().flat_map(|node| &node.input).collect();
    graph.initializer.retain(|tensor| used.contains(&tensor.name));
    graph.node = nodes;
    Ok(())
}

fn rename(graph: &mut GraphProto, from: &str, to: &str) {
    let at_the_ends = graph.input.iter_mut().chain(&mut graph.output).map(|value| &mut value.name);
    let in_nodes =
        graph.node.iter_mut().flat_map(|node| node.input.iter_mut().chain(&mut node.output));
    at_the_ends.chain(in_nodes).filter(|name| *name == from).for_each(|name| *name = to.into());
}
