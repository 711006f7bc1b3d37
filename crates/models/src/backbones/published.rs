//! The published weights, and bringing them from PyTorch's layout to ours.

use std::path::Path;

use burn::module::Module;
use burn::tensor::{Device, Tensor};

use super::{Backbone, BackboneKind, dinov2};
use crate::{Error, Init, Result, tensor_file, weights};

/// The published classifiers, and what only pretraining used.
const NOT_FOR_FEATURES: [&str; 3] = ["fc.", "classifier.", "embeddings.mask_token"];

impl BackboneKind {
    /// The repository on Hugging Face, its revision, and the SHA-256 of its `model.safetensors`.
    pub fn source(self) -> [&'static str; 3] {
        match self {
            Self::DinoV2 => [
                "facebook/dinov2-small",
                "ed25f3a31f01632728cabb09d1542f84ab7b0056",
                "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
            ],
            Self::MobileNetV3 => [
                "timm/mobilenetv3_large_100.ra_in1k",
                "96f46a1c52932f27492dff66c72378eb99b443a7",
                "f425af34cc1cead2b5d6211f789a1f30b94835dc32f9c0fcc5a916e4fd2dde85",
            ],
            Self::ResNet18 => [
                "timm/resnet18.a1_in1k",
                "491b427b45c94c7fb0e78b5474cc919aff584bbf",
                "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
            ],
        }
    }

    /// The backbone with the weights of a file in the published layout.
    pub fn pretrained(self, file: &Path, device: &Device) -> Result<Backbone> {
        let mut tensors = tensor_file::read(file)?;
        tensors.retain(|name, _| !NOT_FOR_FEATURES.iter().any(|start| name.starts_with(start)));
        for data in tensors.values_mut().filter(|data| data.rank() == 4) {
            *data = Tensor::<4>::from_data(data.clone(), &Device::flex())
                .permute([0, 2, 3, 1])
                .into_data();
        }
        if self == Self::DinoV2 {
            tensors = dinov2::adapt(tensors);
        }
        let wrong = |fault| {
            Error::damaged(file, format!("{fault}, unlike the weights of {}", self.source()[0]))
        };
        Ok(weights::assign(self.build(&mut Init::new(0, device)), tensors).map_err(wrong)?.valid())
    }
}
