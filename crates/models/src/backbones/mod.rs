//! Pretrained networks that turn a photo into features. Each family is a config and one file.
//!
//! Their batch norms always use the published statistics, also while fine-tuning: a few small
//! batches of one user's photos would only make them worse.

mod adapters;
mod backbone;
mod catalog;
mod config;
mod convnext;
mod features;
mod import;
mod int8;
mod mobilenet;
mod name;
mod resnet;
mod text;
mod transformer;

pub use self::adapters::Adapters;
pub use self::backbone::Backbone;
pub use self::catalog::{BackboneKind, Extent, Published};
pub use self::config::{BackboneConfig, Family, Provenance};
pub use self::features::FeatureSet;
pub use self::import::CheckpointConfig;
pub use self::name::BackboneName;
pub use self::text::{TextTower, TokenBlock, Tokenizer};
