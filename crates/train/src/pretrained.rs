//! Finding a backbone's description and published weights: on disk, or on Hugging Face.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use burn::tensor::Device;
use purr_data::{CachePart, HubFile};
use purr_models::tensor_file::header_of_part;
use purr_models::{
    Backbone, BackboneConfig, BackboneKind, BackboneName, CheckpointConfig, Extent, Published,
    TextTower, TokenBlock, Tokenizer,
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
    let file = weights_of(kind);
    match kind.published().extent {
        Extent::Whole(sha256) => Ok(file.fetch(Some(sha256), watcher)?),
        Extent::Part { header, tensors } => {
            download_tensors(file, kind.name(), &header, tensors, watcher)
        }
    }
}

fn weights_of(kind: BackboneKind) -> HubFile<'static> {
    let Published { repository, revision, .. } = kind.published();
    HubFile { repository, revision, name: WEIGHTS }
}

fn part_path(file: HubFile, name: &str) -> Result<PathBuf> {
    Ok(CachePart::Weights.folder()?.join(file.revision).join(name))
}

/// A file that has one run of the tensors of `file`: the whole one if that is here, or else a part.
fn download_tensors(
    file: HubFile,
    name: &str,
    header: &(Range<u64>, &str),
    (bytes, sha256): (Range<u64>, &str),
    watcher: Watcher,
) -> Result<PathBuf> {
    if file.path()?.is_file() {
        return Ok(file.path()?);
    }
    let path = part_path(file, &format!("{name}.safetensors"))?;
    if !path.is_file() {
        let header = header_of_part(&file.read_part(header.0.clone(), header.1)?, bytes.clone());
        let header = header.map_err(|error| purr_models::Error::damaged(&path, error))?;
        file.fetch_part(&path, &header, bytes, sha256, watcher)?;
    }
    Ok(path)
}

/// SigLIP 2's text tower and its tokenizer. Each part is downloaded once, when it is first needed.
pub(crate) struct PretrainedText {
    tower: TextTower,
    tokenizer: Tokenizer,
}

impl PretrainedText {
    pub fn fetch(device: &Device, watcher: Watcher) -> Result<Self> {
        let Extent::Part { header, .. } = BackboneKind::SigLip2.published().extent else {
            unreachable!("the picture tower is a part of its file")
        };
        let (weights, (name, sha256)) = (weights_of(BackboneKind::SigLip2), Tokenizer::FILE);
        let tokenizer = HubFile { name, ..weights }.fetch(Some(sha256), watcher)?;
        let part = |(name, tensors)| download_tensors(weights, name, &header, tensors, watcher);
        let parts = ["text-positions", "text-tower"].into_iter().zip(TextTower::PARTS).map(part);
        let mut files = parts.collect::<Result<Vec<_>>>()?;
        files.dedup();
        Ok(Self {
            tower: TextTower::pretrained(&files, device)?,
            tokenizer: Tokenizer::read(&tokenizer)?,
        })
    }

    /// A row of length 1 for each sentence.
    pub fn embed(&self, sentences: &[String], watcher: Watcher) -> Result<Vec<f32>> {
        let tokens = sentences.iter().flat_map(|sentence| self.tokenizer.tokens(sentence));
        let rows = tokens.map(|token| token_row(token, watcher)).collect::<Result<Vec<_>>>()?;
        Ok(self.tower.embed(rows.as_flattened())?)
    }
}

fn token_row(token: usize, watcher: Watcher) -> Result<[f32; TextTower::WIDTH]> {
    let file = weights_of(BackboneKind::SigLip2);
    let (mut path, mut row) = (file.path()?, [0.0; TextTower::WIDTH]);
    let unknown = || purr_models::Error::damaged(Tokenizer::FILE.0, "it has too many tokens");
    let TokenBlock { index, bytes, sha256, mut row_offset } =
        TokenBlock::of(token).ok_or_else(unknown)?;
    if path.is_file() {
        row_offset += bytes.start;
    } else {
        path = part_path(file, &format!("text-tokens-{index}"))?;
        if !path.is_file() {
            file.fetch_part(&path, &[], bytes, sha256, watcher)?;
        }
    }
    let mut read = || {
        let mut table = File::open(&path)?;
        table.seek(SeekFrom::Start(row_offset))?;
        table.read_exact(bytemuck::cast_slice_mut(&mut row[..]))
    };
    read().map_err(purr_pictures::Error::io(&path))?;
    Ok(row)
}
