//! What can go wrong with a model or its file.

use std::path::PathBuf;

pub type Result<T> = std::result::Result<T, Error>;

/// Each message names the cause and the mend.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Pictures(#[from] purr_pictures::Error),
    /// The text of an architecture is wrong, or the architecture does not suit the data.
    #[error("{0}")]
    Architecture(String),
    #[error(
        "{name} cannot be a backbone: {lack}. Name a ViT, DINOv2, SigLIP, ResNet or ConvNeXt of timm or transformers"
    )]
    UnknownBackbone { name: String, lack: String },
    #[error("{path} is not {expected}: {fault}. Name the model that these weights belong to")]
    WrongWeights { path: PathBuf, fault: String, expected: String },
    #[error("cannot read {path}: {cause}. Check the path")]
    Read { path: PathBuf, cause: std::io::Error },
    #[error("{path} is damaged or of another kind: {cause}. Copy or make the file again")]
    Damaged { path: PathBuf, cause: String },
    #[error(
        "{path} has format version {found}, from a newer purr; this one reads up to {known}. Upgrade purr"
    )]
    Newer { path: PathBuf, found: u64, known: u64 },
    #[error("{0} holds no model.safetensors. Name the folder of a finished run, or a model file")]
    NoModel(PathBuf),
    #[error("the device failed: {0}. Check its driver, or use the CPU")]
    Device(String),
    #[error("the GPU ran out of memory. Close other programs that use it, or use the CPU")]
    GpuMemory,
    #[error(
        "{what} needs {} MB in one piece, and this GPU allows {} MB. Use smaller layers or pictures, or the CPU",
        needed.div_ceil(1_000_000), limit / 1_000_000
    )]
    GpuLimit { what: String, needed: u64, limit: u64 },
    #[error("cannot export this model to ONNX: {0}")]
    Export(String),
}

impl Error {
    pub fn damaged(path: impl Into<PathBuf>, cause: impl ToString) -> Self {
        Self::Damaged { path: path.into(), cause: cause.to_string() }
    }
}
