//! Fetching a backbone's published weights.

use std::path::{Path, PathBuf};

use burn::tensor::Device;
use purr_models::{Backbone, BackboneKind};
use purr_pictures::Watcher;

use crate::Result;

/// The published weights' file, downloaded into Hugging Face's cache unless it is there.
pub fn download(kind: BackboneKind, watcher: Watcher) -> Result<PathBuf> {
    let [repository, revision, sha256] = kind.source();
    Ok(purr_data::hub_file(repository, revision, "model.safetensors", sha256, watcher)?)
}

/// With the weights in a file, or else the published ones.
pub fn load_backbone(
    kind: BackboneKind,
    weights: Option<&Path>,
    device: &Device,
    watcher: Watcher,
) -> Result<Backbone> {
    let weights = weights.map_or_else(|| download(kind, watcher), |file| Ok(file.into()))?;
    Ok(kind.pretrained(&weights, device)?)
}
