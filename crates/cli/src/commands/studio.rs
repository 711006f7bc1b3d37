//! `purr studio`

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use purr_models::Architecture;
use purr_serve::{Answer, Server};
use purr_train::Overrides;
use purr_train::studio::{self, Options};
use serde_json::{Value, from_value, json};

use super::serve::{answer, of_upload};
use crate::common::Common;
use crate::output::{self, say};
use crate::repeat::{model_from_anywhere, repeat_command};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  purr studio my-heap    Labels go to my-heap/purr-labels.csv
  purr train my-heap     The same model, from that table")]
pub struct Studio {
    /// The pictures, in any layout. They are never moved or changed
    folder: PathBuf,
    /// The port on 127.0.0.1; 0 takes any free one
    #[arg(long, value_name = "N", default_value_t = 8000)]
    port: u16,
    /// The backbone. Only the default reads class names [default: siglip2]
    #[arg(long, value_name = "SPEC")]
    model: Option<Architecture>,
    /// Suggest nothing from the class names, which spares a download of about 400 MB
    #[arg(long)]
    ignore_names: bool,
}

impl Studio {
    pub fn run(self, common: &Common) -> Result<()> {
        let server = Server::bind(self.port)?;
        let model = self.model.map(model_from_anywhere);
        let studio = studio::Studio::open(Options {
            folder: self.folder,
            overrides: Overrides { model, ..Overrides::default() },
            processor: common.processor()?,
            ignore_names: self.ignore_names,
            repeat_command: Some(repeat_command),
        })?;
        let url = server.studio_url();
        match common.json {
            true => output::json(&json!({"url": url}))?,
            false => say!("Open {url} in a browser. Labels are saved as you go. Ctrl-C stops.")?,
        }
        Ok(server.run_studio(Served(studio))?)
    }
}

struct Served(studio::Studio);

impl purr_serve::Studio for Served {
    fn view(&self, known: u64, patience: Duration) -> Value {
        json!(self.0.view(known, patience))
    }

    fn names(&self, first: usize) -> Vec<String> {
        self.0.names(first)
    }

    fn thumbnail_jpeg(&self, picture: usize) -> Result<Vec<u8>, String> {
        self.0.thumbnail(picture).map_err(text)
    }

    fn original(&self, picture: usize) -> Result<Vec<u8>, String> {
        self.0.original(picture).map_err(text)
    }

    fn edit(&self, edit: Value) -> Result<(), String> {
        self.0.edit(from_value(edit).map_err(text)?).map_err(text)
    }

    fn undo(&self) -> Result<(), String> {
        self.0.undo().map_err(text)
    }

    fn add(&self, name: &str, file_bytes: &[u8]) -> Result<usize, String> {
        self.0.add(name, file_bytes).map_err(of_upload)
    }

    fn classify(&self, file_bytes: &[u8]) -> Result<Answer, String> {
        answer(&*self.0.classifier().map_err(text)?, file_bytes, true)
    }

    fn deliver(&self, product: Value) -> Result<String, String> {
        let path = self.0.deliver(from_value(product).map_err(text)?).map_err(text)?;
        Ok(path.display().to_string())
    }
}

fn text(error: impl ToString) -> String {
    error.to_string()
}
