//! Finding a backbone's description and published weights: on disk, or on Hugging Face.

use std::path::{Path, PathBuf};

use burn::tensor::Device;
use purr_data::{CachePart, HubFile};
use purr_models::tensor_file::header_of_part;
use purr_models::{
    Backbone, BackboneConfig, BackboneKind, BackboneName, CheckpointConfig, Extent, Published,
};
use purr_pictures::Watcher;
use purr_pictures::paths::file_name;

use crate::Result;

const WEIGHTS: &str = "model.safetensors";
const CONFIG: &str = "config.json";
const PREPROCESSOR: &str = "preprocessor_config.json";
const CARD: &str = "README.md";

/// A backbone that is ready to be loaded.
#[derive(Clone, Debug)]
pub struct Pretrained {
    /// One on the hub has its revision by now, so that a recipe with this name repeats its run.
    pub name: BackboneName,
    pub config: BackboneConfig,
    file: PathBuf,
}

impl Pretrained {
    /// With the `weights` in a file, or else the published ones, which are downloaded once.
    pub fn fetch(name: &BackboneName, weights: Option<&Path>, watcher: Watcher) -> Result<Self> {
        let given_or = |published: &dyn Fn() -> Result<PathBuf>| {
            weights.map_or_else(published, |file| Ok(file.into()))
        };
        let (name, mut config, file) = match name {
            BackboneName::Known(kind) => {
                (name.clone(), kind.config(), given_or(&|| download(*kind, watcher))?)
            }
            BackboneName::Folder(folder) => {
                let folder = Path::new(folder);
                let source = file_name(&folder.canonicalize().unwrap_or_else(|_| folder.into()));
                let config = describe(&folder.join(CONFIG), &source, |name| {
                    Some(folder.join(name)).filter(|path| path.exists())
                })?;
                (name.clone(), config, given_or(&|| Ok(folder.join(WEIGHTS)))?)
            }
            BackboneName::Hub { repository, revision } => {
                let asked = HubFile {
                    repository,
                    revision: revision.as_deref().unwrap_or("main"),
                    name: WEIGHTS,
                };
                let (commit, sha256) = asked.resolve()?;
                let file = |name| HubFile { revision: &commit, name, ..asked };
                let name = BackboneName::Hub {
                    repository: repository.clone(),
                    revision: Some(commit.clone()),
                };
                // The description comes first, so that nothing large is fetched in vain.
                let config = file(CONFIG).fetch(None, watcher)?;
                let config = describe(&config, &name.to_string(), |name| {
                    file(name).fetch(None, watcher).ok()
                })?;
                (name, config, given_or(&|| Ok(file(WEIGHTS).fetch(sha256.as_deref(), watcher)?))?)
            }
        };
        if weights.is_some() {
            config.weights.source = format!("a file laid out as {}", config.weights.source);
            config.weights.licence = None;
        }
        Ok(Self { name, config, file })
    }

    /// In floats, whatever its config says, and with a hash of its weights.
    pub fn load(&self, device: &Device) -> Result<(Backbone, u64)> {
        Ok(Backbone::pretrained(&self.config, &self.file, device)?)
    }

    /// `backbone`, in the precision that the config says.
    pub fn in_its_precision(&self, backbone: Backbone, device: &Device) -> Result<Backbone> {
        Ok(if self.config.int8 { backbone.rounded(device)? } else { backbone })
    }
}

fn describe(
    config: &Path,
    source: &str,
    optional: impl Fn(&'static str) -> Option<PathBuf>,
) -> Result<BackboneConfig> {
    let [preprocessor, card] = [PREPROCESSOR, CARD].map(optional);
    Ok(CheckpointConfig { config, preprocessor: preprocessor.as_deref(), card: card.as_deref() }
        .describe(source)?)
}

/// A file with the published weights. A whole one is kept in Hugging Face's cache, and is used if it
/// is there. Where only a part is needed, that is kept in purr's own.
pub fn download(kind: BackboneKind, watcher: Watcher) -> Result<PathBuf> {
    let Published { repository, revision, extent } = kind.published();
    let file = HubFile { repository, revision, name: WEIGHTS };
    match extent {
        Extent::Whole(sha256) => Ok(file.fetch(Some(sha256), watcher)?),
        Extent::Part { .. } if file.path()?.is_file() => Ok(file.path()?),
        Extent::Part { header, tensors: (bytes, sha256) } => {
            let path = CachePart::Weights
                .folder()?
                .join(revision)
                .join(format!("{}.safetensors", kind.name()));
            if !path.is_file() {
                let header = header_of_part(&file.read_part(header.0, header.1)?, bytes.clone());
                let header = header.map_err(|error| purr_models::Error::damaged(&path, error))?;
                file.fetch_part(&path, &header, bytes, sha256, watcher)?;
            }
            Ok(path)
        }
    }
}
