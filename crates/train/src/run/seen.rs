//! The run folder's record of which pictures its model has learned from.

use std::collections::HashSet;
use std::path::Path;

use burn::tensor::TensorData;
use purr_models::MODEL_FILE;
use purr_models::tensor_file::Format;
use serde_json::{Value, json};

use super::folder::SEEN;
use super::labelled::Labelled;
use super::splits::Splits;
use crate::Result;

const FORMAT: Format = Format { name: "purr_seen", version: 1 };
const TENSOR: &str = "fingerprints";

/// Half of the fingerprint of each training picture, and of each known copy of one.
pub struct SeenPictures(HashSet<[u8; 8]>);

impl SeenPictures {
    pub fn write(folder: &Path, splits: &Splits<Labelled>) -> Result<()> {
        let others = [&splits.validation, &splits.test].into_iter().flatten();
        let copies = others.flat_map(|split| split.fingerprints.iter().zip(&split.is_copy));
        let copies = copies.filter_map(|(picture, is_copy)| is_copy.then_some(picture));
        let all =
            splits.train.fingerprints.iter().chain(copies).flat_map(|&picture| short(picture));
        let bytes: Vec<_> = all.map(u8::cast_signed).collect();
        let shape = [bytes.len() / 8, 8];
        let tensors = [(TENSOR.into(), TensorData::new(bytes, shape))].into();
        Ok(FORMAT.write(&folder.join(SEEN), &json!({}), &tensors)?)
    }

    /// That of a run folder, or of the model file in one, if it has any.
    pub fn of_model(model: &Path) -> Result<Option<Self>> {
        let path =
            if model.ends_with(MODEL_FILE) { model.with_file_name(SEEN) } else { model.join(SEEN) };
        if !path.is_file() {
            return Ok(None);
        }
        let (_, tensors): (Value, _) = FORMAT.read(&path)?;
        let all = tensors.get(TENSOR).map(|all| all.as_bytes().as_chunks().0);
        Ok(all.map(|all| Self(all.iter().copied().collect())))
    }

    pub(super) fn has(&self, fingerprint: u128) -> bool {
        self.0.contains(&short(fingerprint))
    }
}

fn short(fingerprint: u128) -> [u8; 8] {
    (fingerprint as u64).to_le_bytes()
}
