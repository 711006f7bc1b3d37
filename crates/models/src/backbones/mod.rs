//! Pretrained networks that turn a photo into features. Fields are named as the published weights' keys.
//!
//! Their batch norms always use the published statistics, also while fine-tuning: a few small
//! batches of one user's photos would only make them worse.

mod dinov2;
mod mobilenet;
mod published;
mod resnet;

use burn::module::Module;
use burn::tensor::{Tensor, TensorData};
use purr_pictures::{Framing, Preparation, Scale, Shape};

use self::{dinov2::DinoV2, mobilenet::MobileNetV3, resnet::ResNet18};
use crate::{Footprint, Init};

/// The side of the pictures that every backbone takes.
const SIDE: usize = 224;
/// The statistics of ImageNet's red, green and blue, by which all three were trained.
const MEAN: [f32; 3] = [0.485, 0.456, 0.406];
const DEVIATION: [f32; 3] = [0.229, 0.224, 0.225];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BackboneKind {
    DinoV2,
    MobileNetV3,
    ResNet18,
}

#[derive(Module, Debug)]
#[allow(clippy::large_enum_variant)]
pub enum Backbone {
    DinoV2(DinoV2),
    MobileNetV3(MobileNetV3),
    ResNet18(ResNet18),
}

impl BackboneKind {
    /// Takes the usual spellings: `dinov2-small`, `mobilenet_v3`, `resnet-18`.
    pub(crate) fn named(name: &str) -> Option<Self> {
        match name.replace(['-', '_'], "").as_str() {
            "dinov2" | "dinov2small" => Some(Self::DinoV2),
            "mobilenetv3" | "mobilenetv3large" => Some(Self::MobileNetV3),
            "resnet18" => Some(Self::ResNet18),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::DinoV2 => "dinov2",
            Self::MobileNetV3 => "mobilenetv3",
            Self::ResNet18 => "resnet18",
        }
    }

    /// How many features it finds in a picture.
    pub fn features(self) -> usize {
        match self {
            Self::DinoV2 => dinov2::WIDTH,
            Self::MobileNetV3 => mobilenet::FEATURES,
            Self::ResNet18 => resnet::FEATURES,
        }
    }

    pub fn footprint(self) -> Footprint {
        let stem = SIDE / 2 * SIDE / 2 * 64;
        match self {
            Self::DinoV2 => {
                Footprint { widest: dinov2::TOKENS * dinov2::MLP_WIDTH, held: 60_000_000 }
            }
            Self::MobileNetV3 => Footprint { widest: stem, held: 16_000_000 },
            Self::ResNet18 => Footprint { widest: stem, held: 6_000_000 },
        }
    }

    /// The centre crop on which all three are published.
    pub fn preparation(self) -> Preparation {
        Preparation::new(
            Shape { height: SIDE, width: SIDE, channels: 3 },
            Framing::Crop { kept: 0.875 },
            Scale::Levels { divisor: 255.0 },
        )
    }

    /// With random weights.
    pub fn build(self, init: &mut Init) -> Backbone {
        match self {
            Self::DinoV2 => Backbone::DinoV2(DinoV2::new(init)),
            Self::MobileNetV3 => Backbone::MobileNetV3(MobileNetV3::new(init)),
            Self::ResNet18 => Backbone::ResNet18(ResNet18::new(init)),
        }
    }
}

impl Backbone {
    pub fn kind(&self) -> BackboneKind {
        match self {
            Self::DinoV2(_) => BackboneKind::DinoV2,
            Self::MobileNetV3(_) => BackboneKind::MobileNetV3,
            Self::ResNet18(_) => BackboneKind::ResNet18,
        }
    }

    /// `[batch, 224, 224, 3]`, in 0..1, to `[batch, features]`.
    pub fn features(&self, pictures: Tensor<4>) -> Tensor<2> {
        let (dims, device) = (pictures.dims(), pictures.device());
        // A whole row at a time, because three values are too few to fill a vector.
        let along_a_row = |colour: [f32; 3]| {
            Tensor::from_data(TensorData::new(colour.repeat(SIDE), [1, 1, SIDE * 3]), &device)
        };
        let rows = pictures.reshape([dims[0], SIDE, SIDE * 3]);
        let pictures =
            ((rows - along_a_row(MEAN)) * along_a_row(DEVIATION.map(f32::recip))).reshape(dims);
        match self {
            Self::DinoV2(network) => network.forward(pictures),
            Self::MobileNetV3(network) => network.forward(pictures),
            Self::ResNet18(network) => network.forward(pictures),
        }
    }
}
