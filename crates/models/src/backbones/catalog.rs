//! The backbones that have a name of their own, and where their weights are published.

use std::ops::Range;

use purr_pictures::Filter;

use super::config::{BackboneConfig, Family, Provenance};
use super::convnext::ConvNextConfig;
use super::resnet::ResNetConfig;
use super::transformer::TransformerConfig;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BackboneKind {
    SigLip2,
    DinoV2,
    DinoV2Base,
    ConvNext,
    MobileNetV3,
    ResNet18,
}

/// A `model.safetensors` on Hugging Face.
pub struct Published {
    pub repository: &'static str,
    pub revision: &'static str,
    pub extent: Extent,
}

/// How much of the file is used, with its SHA-256.
pub enum Extent {
    Whole(&'static str),
    /// The JSON of its header, and one run of its tensors.
    Part {
        header: (Range<u64>, &'static str),
        tensors: (Range<u64>, &'static str),
    },
}

const DINO_V2_SMALL: TransformerConfig = TransformerConfig {
    patch: 14,
    width: 384,
    depth: 12,
    heads: 6,
    mlp_width: 1536,
    epsilon: 1e-6,
    tanh_gelu: false,
    layer_scale: true,
    class_token: true,
};
const DINO_V2_BASE: TransformerConfig =
    TransformerConfig { width: 768, heads: 12, mlp_width: 3072, ..DINO_V2_SMALL };
pub(super) const SIGLIP_BASE: TransformerConfig = TransformerConfig {
    patch: 16,
    tanh_gelu: true,
    layer_scale: false,
    class_token: false,
    ..DINO_V2_BASE
};
const CONVNEXT_TINY: ConvNextConfig =
    ConvNextConfig { depths: [3, 3, 9, 3], widths: [96, 192, 384, 768], epsilon: 1e-6 };
const RESNET_18: ResNetConfig =
    ResNetConfig { stem_width: 64, depths: [2; 4], widths: [64, 128, 256, 512], bottlenecks: None };

impl BackboneKind {
    pub const ALL: [Self; 6] = [
        Self::SigLip2,
        Self::DinoV2,
        Self::DinoV2Base,
        Self::ConvNext,
        Self::MobileNetV3,
        Self::ResNet18,
    ];

    /// Takes the usual spellings: `dinov2-small`, `mobilenet_v3`, `resnet-18`.
    pub(crate) fn named(name: &str) -> Option<Self> {
        match name.to_lowercase().replace(['-', '_'], "").as_str() {
            "siglip2" | "siglip2base" => Some(Self::SigLip2),
            "dinov2" | "dinov2small" => Some(Self::DinoV2),
            "dinov2base" => Some(Self::DinoV2Base),
            "convnext" | "convnexttiny" => Some(Self::ConvNext),
            "mobilenetv3" | "mobilenetv3large" => Some(Self::MobileNetV3),
            "resnet18" => Some(Self::ResNet18),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::SigLip2 => "siglip2",
            Self::DinoV2 => "dinov2",
            Self::DinoV2Base => "dinov2-base",
            Self::ConvNext => "convnext",
            Self::MobileNetV3 => "mobilenetv3",
            Self::ResNet18 => "resnet18",
        }
    }

    pub fn config(self) -> BackboneConfig {
        let network = match self {
            Self::SigLip2 => Family::Transformer(SIGLIP_BASE),
            Self::DinoV2 => Family::Transformer(DINO_V2_SMALL),
            Self::DinoV2Base => Family::Transformer(DINO_V2_BASE),
            Self::ConvNext => Family::ConvNext(CONVNEXT_TINY),
            Self::MobileNetV3 => Family::MobileNetV3,
            Self::ResNet18 => Family::ResNet(RESNET_18),
        };
        let (statistics, filter) = match self {
            Self::SigLip2 => ([[0.5; 3]; 2], Filter::Bilinear),
            _ => (BackboneConfig::IMAGENET, Filter::Bicubic),
        };
        let Published { repository, revision, .. } = self.published();
        let weights = Provenance {
            source: format!("hf:{repository}@{revision}"),
            licence: Some("apache-2.0".into()),
        };
        BackboneConfig::new(network, statistics, filter, weights)
    }

    pub fn published(self) -> Published {
        let (repository, revision, extent) = match self {
            // The rest of the file is the text tower.
            Self::SigLip2 => (
                "google/siglip2-base-patch16-224",
                "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
                Extent::Part {
                    header: (
                        8..49_024,
                        "c131f2c0f44415b5469e9c9415c7d47cff3d45ee1330ed4f1eb650983ac13eb8",
                    ),
                    tensors: (
                        1_129_264_008..1_500_800_904,
                        "18961e504f32bb65c0c1bb0ae3d0b23b7b2d587c733644d3df1be655b4a52fb5",
                    ),
                },
            ),
            Self::DinoV2 => (
                "facebook/dinov2-small",
                "ed25f3a31f01632728cabb09d1542f84ab7b0056",
                Extent::Whole("ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"),
            ),
            Self::DinoV2Base => (
                "facebook/dinov2-base",
                "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
                Extent::Whole("d73036b56966966d07975d696bde331762f37297e2f095de8cea0040c3aa0841"),
            ),
            // The rest of the file is a classifier of 21,841 classes.
            Self::ConvNext => (
                "timm/convnext_tiny.fb_in22k",
                "342f2588bb2ea79d793d0712c9be16ec6ae0149a",
                Extent::Part {
                    header: (
                        8..18_004,
                        "db429d639b07bb5d23e2c6e44f2989707b7202619dace982e2d23e7498e74f95",
                    ),
                    tensors: (
                        67_200_920..178_481_432,
                        "1be127f86d8f2e9c63e50f32ce79d7df5224a752967b8a05fce601143b7786d9",
                    ),
                },
            ),
            Self::MobileNetV3 => (
                "timm/mobilenetv3_large_100.ra_in1k",
                "96f46a1c52932f27492dff66c72378eb99b443a7",
                Extent::Whole("f425af34cc1cead2b5d6211f789a1f30b94835dc32f9c0fcc5a916e4fd2dde85"),
            ),
            Self::ResNet18 => (
                "timm/resnet18.a1_in1k",
                "491b427b45c94c7fb0e78b5474cc919aff584bbf",
                Extent::Whole("80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612"),
            ),
        };
        Published { repository, revision, extent }
    }
}
