//! `purr serve`

use std::path::PathBuf;

use anyhow::Result;
use purr_models::{Classifier, Prediction, likeliest};
use purr_serve::{Answer, Server, Views};
use serde_json::json;

use crate::common::Common;
use crate::output::{self, say};

/// What stands for the path of a picture that has none.
const UPLOAD: &str = "upload";

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  purr serve runs/mnist-1
  curl --data-binary @seven.png http://127.0.0.1:8000/predict")]
pub struct Serve {
    /// A run folder, or its model.safetensors
    model: PathBuf,
    /// The port on 127.0.0.1; 0 takes any free one
    #[arg(long, value_name = "N", default_value_t = 8000)]
    port: u16,
}

impl Serve {
    pub fn run(self, common: &Common) -> Result<()> {
        let classifier = super::load_model(&self.model, common)?;
        let server = Server::bind(self.port)?;
        let url = format!("http://{}", server.address());
        match common.json {
            true => output::json(&json!({"url": url}))?,
            false => say!("Open {url} in a browser. Ctrl-C stops.")?,
        }
        Ok(server.run(&self.model.display().to_string(), Served(classifier))?)
    }
}

struct Served(Classifier);

impl purr_serve::Classifier for Served {
    fn classes(&self) -> &[String] {
        self.0.classes()
    }

    fn is_grey(&self) -> bool {
        self.0.preparation().shape.channels == 1
    }

    fn classify(&self, file_bytes: &[u8], with_views: bool) -> Result<Answer, String> {
        answer(&self.0, file_bytes, with_views)
    }
}

/// A model's answer for an uploaded file.
pub fn answer(model: &Classifier, file_bytes: &[u8], with_views: bool) -> Result<Answer, String> {
    let pixels = purr_data::prepare_encoded("the file", file_bytes, model.preparation())
        .map_err(of_upload)?;
    let answer = || -> Result<Answer> {
        let answer = model.answers(&pixels)?.remove(0);
        let views = || -> Result<Views> {
            let heat = model.heat_map(&pixels, likeliest(&answer.probabilities))?;
            Ok(Views { seen_png: pixels.png(0), heat_png: purr_report::heat_layer(&heat.cells)? })
        };
        let prediction = Prediction::new(UPLOAD.into(), model.classes(), &answer);
        // Through text, so that each probability has the digits that `predict` prints.
        let prediction = serde_json::to_string(&prediction)?.parse()?;
        Ok(Answer { prediction, views: with_views.then(views).transpose()? })
    };
    answer().map_err(|error| error.to_string())
}

/// Why a picture cannot be read, as a sentence. An upload lies in no folder to remove it from.
pub fn of_upload(error: impl ToString) -> String {
    error.to_string().replacen("the file: ", "the file ", 1).replace(", or remove it", "")
}
