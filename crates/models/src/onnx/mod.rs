//! Export to ONNX. The forward pass that `predict` runs is traced, so no network is described twice.

mod burn_operations;
mod graph;
mod kernel_operations;
mod preparation;
mod proto;
mod values;

use burn::backend::capture::{CapturedGraph, TensorId};
use burn::backend::ir::TensorIr;
use burn::module::Module;
use burn::tensor::{Device, Tensor};
use prost::Message;
use purr_kernels::trace::traced;
use purr_pictures::{Scale, Shape};
use serde_json::json;

use self::burn_operations::Writer;
use self::graph::Graph;
use self::proto::{BOOL, Dimension, FLOAT, UINT8, ValueInfo};
use self::values::{Layout, Values};
use crate::{Classifier, Error, Model, Result};

/// The `producer_name` field of an export, as it is encoded near the start of the file.
pub const ONNX_MARK: &[u8] = b"\x12\x04purr";

/// What an exported graph takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnnxInput {
    /// `pictures [batch, channels, height, width]`, in 0..1. It gives `probabilities [batch, classes]`.
    Prepared,
    /// The bytes of one `picture [height, width, 3]`. It also gives `labels`, `unfamiliar` and `features`.
    AnySize,
}

struct Trace {
    captured: CapturedGraph,
    input: TensorId,
    /// The probabilities and then, if they were asked for, the embedding and any familiar share.
    outputs: Vec<TensorIr>,
}

impl Classifier {
    /// A graph of [`OnnxInput::Prepared`] pictures.
    pub fn to_onnx(&self) -> Result<Vec<u8>> {
        self.to_onnx_taking(OnnxInput::Prepared)
    }

    pub fn to_onnx_taking(&self, kind: OnnxInput) -> Result<Vec<u8>> {
        let (graph, Shape { height, width, channels }) =
            (Graph::default(), self.preparation().shape);
        let (input, pictures, batch) = match kind {
            OnnxInput::Prepared => {
                let batch = Dimension::open("batch");
                let sizes = [channels, height, width].map(Dimension::fixed);
                let dims = [batch.clone()].into_iter().chain(sizes).collect();
                (ValueInfo::new("pictures", FLOAT, dims), "pictures".into(), batch)
            }
            OnnxInput::AnySize => {
                let dims =
                    vec![Dimension::open("height"), Dimension::open("width"), Dimension::fixed(3)];
                let prepared = preparation::prepare(&graph, "picture", self.preparation())?;
                (ValueInfo::new("picture", UINT8, dims), prepared, Dimension::fixed(1))
            }
        };

        let Trace { captured, input: traced_input, outputs } = self.trace(kind)?;
        let values = Values::new(&graph, captured.values.into_iter());
        let mut writer = Writer { graph: &graph, values };
        writer.values.set(traced_input, Layout::ChannelsFirst, pictures);
        captured.graph.operations.iter().try_for_each(|operation| writer.write(operation))?;
        let outputs = outputs.iter().map(|output| writer.values.name(output, Layout::AsTraced));
        let outputs = self.described(&graph, &outputs.collect::<Vec<_>>(), batch);
        drop(writer);

        let model = proto::Model {
            ir_version: 8,
            producer_name: "purr".into(),
            graph: graph.finish(input, outputs),
            opset_import: proto::OperatorSet { version: 18 },
            metadata_props: self.metadata(),
        };
        Ok(model.encode_to_vec())
    }

    fn trace(&self, kind: OnnxInput) -> Result<Trace> {
        let Shape { height, width, channels } = self.preparation().shape;
        let mut network = self.network().clone();
        network.backbone = network.backbone.map(|backbone| backbone.widened(&self.device()));
        let (device, mut input, mut outputs) = (Device::capture(), None, Vec::new());
        let captured = device.capture_scope(|scope| {
            // Clones share their running statistics, which would move with this one; `valid` copies them.
            let network = network.valid().to_device(&device);
            let sample = Tensor::<4>::zeros([2, height, width, channels], &Device::flex());
            let mut pictures = sample.to_device(&device);
            input = Some(traced(pictures.clone()).id());
            if let Scale::Levels { divisor } = self.preparation().scale
                && divisor != 255.0
            {
                pictures = pictures * (255.0 / divisor);
            }
            let features = network.features(pictures.into());
            let mut results =
                vec![network.head.probabilities(network.head.logits(features.clone()))];
            if kind == OnnxInput::AnySize {
                results.push(self.embedding(features.clone()));
                let known = self.familiarity().map(|known| known.copied_to(&device));
                results.extend(known.map(|known| known.shares(features.rows())));
            }
            outputs.extend(results.into_iter().map(|result| traced(result).into_ir()));
            scope.complete([], [])
        });
        let captured = captured.map_err(|error| Error::Export(error.to_string()))?;
        Ok(Trace { captured, input: input.expect("the scope has run"), outputs })
    }

    /// The graph's outputs, given the `values` of a trace's.
    fn described(
        &self,
        graph: &Graph,
        values: &[String],
        batch: Dimension,
    ) -> Vec<(String, ValueInfo)> {
        let table = |name, kind, width| {
            ValueInfo::new(name, kind, vec![batch.clone(), Dimension::fixed(width)])
        };
        let classes = self.classes().len();
        let mut outputs = vec![(values[0].clone(), table("probabilities", FLOAT, classes))];
        let [probabilities, embedding, share @ ..] = values else { return outputs };

        if let Some(thresholds) = self.thresholds() {
            let thresholds = graph.floats(thresholds, &[1, classes]);
            let given = graph.node("GreaterOrEqual", &[probabilities, &thresholds]);
            outputs.push((given, table("labels", BOOL, classes)));
        }
        if let Some((share, known)) = share.first().zip(self.familiarity()) {
            let is_low = graph.by("Less", &graph.reshape(share, &[-1]), known.least_share);
            outputs.push((is_low, ValueInfo::new("unfamiliar", BOOL, vec![batch.clone()])));
        }
        outputs.push((embedding.clone(), table("features", FLOAT, self.embedding_width())));
        outputs
    }

    fn metadata(&self) -> Vec<proto::Entry> {
        let weights = self.backbone_config().map(|config| ("weights", json!(config.weights)));
        let thresholds = self.thresholds().map(|all| ("thresholds", json!(all)));
        let always =
            [("classes", json!(self.classes())), ("preparation", json!(self.preparation()))];
        let all = always.into_iter().chain(weights).chain(thresholds);
        all.map(|(key, value)| proto::Entry { key: key.into(), value: value.to_string() }).collect()
    }
}
