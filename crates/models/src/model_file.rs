//! Saving and loading a whole classifier.

use std::path::Path;

use burn::tensor::{DType, Device, TensorData};
use purr_kernels::Job;
use purr_pictures::Preparation;
use serde::{Deserialize, Serialize};

use crate::tensor_file::Format;
use crate::{
    Architecture, BackboneConfig, Blueprint, Classifier, Error, Familiarity, Result, check_device,
    weights,
};

/// The model's name in a run folder.
pub const MODEL_FILE: &str = "model.safetensors";

const FORMAT: Format = Format { name: "purr_model", version: 3 };

/// How the names of the backbone's tensors begin.
const BACKBONE: &str = "backbone.";
const FAMILIAR_DIRECTIONS: &str = "familiar_directions";

/// Far above any real model's, and low enough that no size derived from it can overflow.
const LARGEST_INPUT: usize = 1 << 28;

#[derive(Serialize, Deserialize)]
struct Note {
    architecture: Architecture,
    intercept: bool,
    classes: Vec<String>,
    preparation: Preparation,
    /// Version 1 has none. Its backbones are known ones, as they were published.
    backbone: Option<BackboneConfig>,
    /// From version 3, with a backbone.
    least_familiar_share: Option<f32>,
    /// From version 3, where a picture may have several labels.
    thresholds: Option<Vec<f32>>,
    /// From version 3, with a backbone that was not fine-tuned.
    published_checksum: Option<u64>,
}

impl Classifier {
    /// Loads a model file, or the one in a run folder, for the CPU.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::load_on(path, &Device::flex())
    }

    pub fn load_on(path: impl AsRef<Path>, device: &Device) -> Result<Self> {
        let _job = Job::begin(device);
        let path = match path.as_ref() {
            folder if folder.is_dir() && !folder.join(MODEL_FILE).exists() => {
                return Err(Error::NoModel(folder.into()));
            }
            folder if folder.is_dir() => folder.join(MODEL_FILE),
            file => file.into(),
        };
        let (note, mut tensors): (Note, _) = FORMAT.read(&path)?;
        let Note {
            architecture,
            intercept,
            classes,
            preparation,
            backbone,
            least_familiar_share,
            thresholds,
            published_checksum,
        } = note;
        let input = preparation.shape;
        let values = input.height.saturating_mul(input.width).saturating_mul(input.channels);
        if classes.len() < 2
            || thresholds.as_ref().is_some_and(|all| all.len() != classes.len())
            || !(1..=LARGEST_INPUT).contains(&values)
            || !preparation.scale.divisor().is_normal()
        {
            return Err(Error::damaged(
                path,
                "its classes or its picture preparation are impossible",
            ));
        }
        let blueprint = Blueprint {
            architecture: architecture.clone(),
            input,
            classes: classes.len(),
            intercept,
            is_multi_label: thresholds.is_some(),
        };
        let device = &device.clone().without_autodiff();
        let built = blueprint.build_on(backbone.as_ref(), 0, device);
        let (mut network, _) = built.map_err(|error| Error::damaged(&path, error))?;
        let damaged = |fault| Error::damaged(&path, fault);
        if let Some(backbone) = &mut network.backbone {
            backbone.take_int8(BACKBONE, &mut tensors).map_err(damaged)?;
        }
        let pooled = backbone.map(|config| config.pooled_count());
        let familiarity = least_familiar_share.map(|least| {
            let fits = |data: &TensorData| {
                data.dtype() == DType::F32
                    && matches!(data.shape()[..], [count, width] if count > 0 && Some(width) == pooled)
            };
            let directions = tensors.remove(FAMILIAR_DIRECTIONS).filter(fits);
            let wrong = || damaged(format!("its tensor {FAMILIAR_DIRECTIONS} is wrong or missing"));
            Result::Ok(Familiarity::new(directions.ok_or_else(wrong)?, least, device))
        });
        let familiarity = familiarity.transpose()?;
        let mut network = weights::assign(network, tensors).map_err(damaged)?;
        network.backbone = network.backbone.map(|backbone| backbone.fit_for(device));
        check_device(device)?;
        Ok(Self::new(architecture, &network, classes, preparation)
            .with_familiarity(familiarity)
            .with_thresholds(thresholds)
            .with_published_checksum(published_checksum))
    }

    /// Writes the model file atomically.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let note = Note {
            architecture: self.architecture().clone(),
            intercept: self.network().head.linear().bias.is_some(),
            classes: self.classes().to_vec(),
            preparation: *self.preparation(),
            backbone: self.backbone_config().cloned(),
            least_familiar_share: self.familiarity().map(|known| known.least_share),
            thresholds: self.thresholds().map(Vec::from),
            published_checksum: self.published_checksum(),
        };
        let mut network = self.network().clone();
        let rounded = network.backbone.as_mut().map(|backbone| backbone.int8_tensors(BACKBONE));
        let mut tensors = rounded.transpose()?.unwrap_or_default();
        tensors.append(&mut weights::collect(&network)?);
        if let Some(known) = self.familiarity() {
            tensors.insert(FAMILIAR_DIRECTIONS.into(), known.directions()?);
        }
        FORMAT.write(path.as_ref(), &note, &tensors)
    }
}
