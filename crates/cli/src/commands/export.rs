//! `purr export`

use std::path::PathBuf;

use anyhow::Result;
use purr_models::OnnxInput;
use serde_json::json;

use crate::common::Common;
use crate::files::{self, Kind};
use crate::output::{self, say};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  purr export runs/mnist-1 --onnx mnist.onnx")]
pub struct Export {
    /// A run folder, or its model.safetensors
    model: PathBuf,
    /// The file to write
    #[arg(long, value_name = "FILE")]
    onnx: PathBuf,
    /// Put the preparation inside: the graph takes one decoded picture of any size
    #[arg(long)]
    any_size: bool,
}

impl Export {
    pub fn run(self, common: &Common) -> Result<()> {
        let classifier = super::load_model(&self.model, common)?;
        let kind = if self.any_size { OnnxInput::AnySize } else { OnnxInput::Prepared };
        files::write(&self.onnx, Kind::Onnx, classifier.to_onnx_taking(kind)?)?;
        let (path, classes, shape) =
            (self.onnx.display().to_string(), classifier.classes(), classifier.preparation().shape);
        if common.json {
            return output::json(
                &json!({"path": path, "classes": classes, "preparation": classifier.preparation()}),
            );
        }
        let (input, batch) = match kind {
            OnnxInput::AnySize => ("picture [height, width, 3]".into(), "1"),
            OnnxInput::Prepared => (
                format!("pictures [batch, {}, {}, {}]", shape.channels, shape.height, shape.width),
                "batch",
            ),
        };
        Ok(say!("Wrote {path}: {input} to probabilities [{batch}, {}]", classes.len())?)
    }
}
