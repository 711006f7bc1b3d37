//! Export to ONNX: burn-onnx traces the same forward pass that `predict` runs.

use std::collections::{HashMap, HashSet};

use burn::module::Module;
use burn::tensor::{Device, Tensor};
use burn_onnx::export::OnnxExporter;
use onnx_ir::{AttributeProto, AttributeType, GraphProto, Message, ModelProto, NodeProto};
use purr_kernels::stand_in::{self, Operator};
use purr_pictures::{Scale, Shape};
use serde_json::json;

use crate::{Classifier, Error, Model, Result};

/// The `producer_name` field of an export, as it is encoded near the start of the file.
pub const ONNX_MARK: &[u8] = b"\x12\x04purr";

const INPUT: &str = "pictures";
const OUTPUT: &str = "probabilities";

impl Classifier {
    /// An ONNX graph from `pictures [batch, channels, height, width]`, in 0..1, to `probabilities [batch, classes]`.
    pub fn to_onnx(&self) -> Result<Vec<u8>> {
        let mut model = self.trace().map_err(|error| Error::Export(error.to_string()))?;
        model.producer_name = "purr".into();
        let graph = model.graph.mut_or_insert_default();
        replace_stand_ins(graph)?;
        open_batch_size(graph);
        rename(graph, &graph.input[0].name.clone(), INPUT);
        rename(graph, &graph.output[0].name.clone(), OUTPUT);
        let weights = self.backbone_config().map(|config| ("weights", json!(config.weights)));
        let thresholds = self.thresholds().map(|all| ("thresholds", json!(all)));
        let metadata =
            [("classes", json!(self.classes())), ("preparation", json!(self.preparation()))];
        for (key, value) in metadata.into_iter().chain(weights).chain(thresholds) {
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
        let sample = Tensor::<4>::zeros([2, channels, height, width], &Device::flex());
        // The exporter moves a clone, and clones share their running statistics; `valid` copies them.
        let mut network = self.network().clone();
        network.backbone = network.backbone.map(|backbone| backbone.widened(&self.device()));
        let traced = OnnxExporter::new().export(
            &network.valid(),
            sample,
            |network, pictures: Tensor<4>| {
                network.head.probabilities(
                    network.logits(stand_in::permute(pictures * gain, [0, 2, 3, 1]).into()),
                )
            },
        )?;
        Ok(ModelProto::parse_from_bytes(traced.as_bytes())?)
    }
}

/// Swaps each stand-in's nodes for the operator that it stands for.
fn replace_stand_ins(graph: &mut GraphProto) -> Result<()> {
    let scalars =
        graph.initializer.iter().filter(|tensor| tensor.raw_data.len() == size_of::<f32>());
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

/// Frees the graph from the traced batch size, which burn-onnx cannot follow through attention.
///
/// Our models keep the batch first, so only a reshape's first size can depend on it, and ONNX works
/// out a size that is given as -1.
fn open_batch_size(graph: &mut GraphProto) {
    let shapes: HashSet<_> = graph
        .node
        .iter()
        .filter(|node| node.op_type == "Reshape")
        .map(|node| &node.input[1])
        .collect();
    for shape in graph.initializer.iter_mut().filter(|tensor| shapes.contains(&tensor.name)) {
        shape.raw_data =
            [&(-1i64).to_le_bytes(), &shape.raw_data[size_of::<i64>()..]].concat().into();
    }
    for end in graph.input.iter_mut().chain(&mut graph.output) {
        end.type_.mut_or_insert_default().mut_tensor_type().shape.mut_or_insert_default().dim[0]
            .set_dim_param("batch".into());
    }
}

fn rename(graph: &mut GraphProto, from: &str, to: &str) {
    let at_the_ends = graph.input.iter_mut().chain(&mut graph.output).map(|value| &mut value.name);
    let in_nodes =
        graph.node.iter_mut().flat_map(|node| node.input.iter_mut().chain(&mut node.output));
    at_the_ends.chain(in_nodes).filter(|name| *name == from).for_each(|name| *name = to.into());
}
