//! Burn modules, and the model file that makes one a whole classifier.
//!
//! ```
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let run_folder = "../../tests/fixtures/v1/finished";
//! # let picture = "../../tests/fixtures/v1/seven.png";
//! use purr_models::Classifier;
//!
//! let classifier = Classifier::load(run_folder)?;
//! let prediction = classifier.classify(picture)?;
//! println!("{} ({:.0}%)", prediction.label, 100.0 * prediction.probability);
//! # assert_eq!(prediction.label, "7");
//! # Ok(())
//! # }
//! ```
//!
//! To read the code, start with [`Logistic`] and [`Softmax`], then [`Network`].

mod adapted;
mod architecture;
mod backbones;
mod batch;
mod blueprint;
mod classifier;
mod error;
mod familiarity;
mod heat_map;
mod init;
mod layers;
mod logistic;
mod model;
mod model_file;
mod network;
mod onnx;
mod prediction;
mod reading;
mod softmax;
pub mod tensor_file;
pub mod weights;

pub use adapted::Adapted;
pub use architecture::{Architecture, LayerKind};
pub use backbones::{
    Adapters, Backbone, BackboneConfig, BackboneKind, BackboneName, CheckpointConfig, Extent,
    Family, FeatureSet, Provenance, Published, TextTower, TokenBlock, Tokenizer,
};
pub use batch::Batch;
pub use blueprint::{Blueprint, LayerInfo};
pub use classifier::Classifier;
pub use error::{Error, Result};
pub use familiarity::Familiarity;
pub use heat_map::HeatMap;
pub use init::Init;
pub use layers::Dense;
pub use logistic::Logistic;
pub use model::{Footprint, Model, forward_in_batches, in_batches, probabilities};
pub use model_file::MODEL_FILE;
pub use network::{Head, Network};
pub use onnx::{ONNX_MARK, OnnxInput};
pub use prediction::{Answer, Prediction, likeliest};
pub use reading::{check_device, read_all, read_values};
pub use softmax::Softmax;
