//! `purr embed`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use purr_data::{Pictures, find_pictures};
use purr_models::Architecture;
use purr_train::{Overrides, Precision};
use serde_json::json;

use crate::common::Common;
use crate::console::Console;
use crate::files::{self, Kind};
use crate::output::{self, say};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  purr embed my-photos --out features.npz")]
pub struct Embed {
    /// Pictures, or folders of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The file to write, with the arrays `paths` and `features`
    #[arg(long, value_name = "FILE.npz")]
    out: PathBuf,
    /// The backbone [default: siglip2]
    #[arg(long, value_name = "SPEC")]
    model: Option<Architecture>,
    /// Of the backbone [default: int8, where it has that]
    #[arg(long, value_name = "int8|bf16|f32")]
    precision: Option<Precision>,
}

impl Embed {
    pub fn run(self, common: &Common) -> Result<()> {
        // Before the features, which may take minutes.
        files::check_free(&self.out, Kind::Embedding)?;
        let mut all = Vec::new();
        for path in self.paths {
            let found = if path.is_file() { vec![path.clone()] } else { find_pictures(&path)? };
            ensure!(!found.is_empty(), "{} holds no pictures. Check the path", path.display());
            all.extend(found);
        }
        let overrides =
            Overrides { model: self.model, precision: self.precision, ..Overrides::default() };
        let (pictures, processor) = (Pictures::from_files(all), common.processor()?);
        let embedding = purr_train::embed(&pictures, &overrides, &processor, &Console::new(false))?;
        let (path, count, width) = (self.out.display(), embedding.paths.len(), embedding.width);
        ensure!(count > 0, "none of the pictures could be read, so {path} is not written");

        files::write(&self.out, Kind::Embedding, embedding.to_npz()?)?;
        if common.json {
            return output::json(&json!({
                "path": path.to_string(),
                "pictures": count,
                "features": width,
                "unreadable": embedding.unreadable,
            }));
        }
        Ok(say!("Wrote {path}: paths [{count}] and features [{count}, {width}]")?)
    }
}
