//! `purr export`

use std::path::PathBuf;

use anyhow::Result;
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
}

impl Export {
    pub fn run(self, common: &Common) -> Result<()> {
        let classifier = super::load_model(&self.model, common)?;
        files::write(&self.onnx, Kind::Onnx, classifier.to_onnx()?)?;
        let (path, classes, shape) =
            (self.onnx.display().to_string(), classifier.classes(), classifier.preparation().shape);
        if common.json {
            return output::json(
                &json!({"path": path, "classes": classes, "preparation": classifier.preparation()}),
            );
        }
        let input = format!("[batch, {}, {}, {}]", shape.channels, shape.height, shape.width);
        Ok(say!("Wrote {path}: pictures {input} to probabilities [batch, {}]", classes.len())?)
    }
}
