//! The description of a backbone, which a model file stores.

use std::ops::Range;

use purr_pictures::{Filter, Framing, Preparation, Scale, Shape};
use serde::{Deserialize, Serialize};

use super::convnext::ConvNextConfig;
use super::features::FeatureSet;
use super::mobilenet::MobileNetV3;
use super::resnet::ResNetConfig;
use super::transformer::TransformerConfig;
use crate::Footprint;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BackboneConfig {
    pub network: Family,
    /// Of the square pictures that it takes.
    pub side: usize,
    pub filter: Filter,
    /// What is taken from red, green and blue, in 0..1, and what they are then divided by.
    pub mean: [f32; 3],
    pub deviation: [f32; 3],
    pub features: FeatureSet,
    /// Whether its weights are of 8 bits.
    pub int8: bool,
    /// In 8 bits, the inputs of a dense layer that share a scale.
    #[serde(default = "group_size_of_version_2")]
    pub group_size: usize,
    /// Whether its products of floats may be in bf16.
    #[serde(default)]
    pub bf16: bool,
    pub weights: Provenance,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "family", rename_all = "lowercase")]
pub enum Family {
    Transformer(TransformerConfig),
    ResNet(ResNetConfig),
    ConvNext(ConvNextConfig),
    MobileNetV3,
}

/// Whose the pretrained weights are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Provenance {
    pub source: String,
    /// As the publisher names it, if they do.
    pub licence: Option<String>,
}

fn group_size_of_version_2() -> usize {
    BackboneConfig::GROUP_SIZE_OF_VERSION_2
}

impl BackboneConfig {
    /// Models of format version 2 state none.
    pub const GROUP_SIZE_OF_VERSION_2: usize = 768;

    /// The statistics of ImageNet, by which most backbones were trained.
    pub const IMAGENET: [[f32; 3]; 2] = [[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]];

    /// As published: 224 pixels a side, in floats, and with the pooled output alone.
    pub fn new(
        network: Family,
        [mean, deviation]: [[f32; 3]; 2],
        filter: Filter,
        weights: Provenance,
    ) -> Self {
        Self {
            network,
            side: 224,
            filter,
            mean,
            deviation,
            features: FeatureSet::default(),
            int8: false,
            group_size: 384,
            bf16: false,
            weights,
        }
    }

    pub fn shape(&self) -> Shape {
        Shape { height: self.side, width: self.side, channels: 3 }
    }

    pub fn preparation(&self, fit: Framing) -> Preparation {
        Preparation { filter: self.filter, ..Preparation::new(self.shape(), fit, Scale::BYTES) }
    }

    /// MobileNetV3 is not: in 8 bits its features lose their direction.
    pub fn is_roundable(&self) -> bool {
        self.network != Family::MobileNetV3
    }

    /// Whether most of its weights are in dense layers, which can take adapters.
    pub fn has_projections(&self) -> bool {
        matches!(self.network, Family::Transformer(_) | Family::ConvNext(_))
    }

    /// The features worth trying: those after a quarter, a half and three quarters of the blocks.
    pub fn candidate_features(&self) -> FeatureSet {
        let depth = self.widths().len();
        FeatureSet::with_blocks(
            (1..4).map(|quarters| quarters * depth / 4).filter(|&block| block > 0),
        )
    }

    /// How many features it finds in a picture.
    pub fn feature_count(&self) -> usize {
        self.columns_of(&self.features).last().map_or(0, |columns| columns.end)
    }

    /// How many of those, from the first on, are its pooled output.
    pub fn pooled_count(&self) -> usize {
        self.columns_of(&FeatureSet::default())[0].end
    }

    /// Where each part of `some` lies among its own features, the pooled output first.
    pub fn columns_of(&self, some: &FeatureSet) -> Vec<Range<usize>> {
        let widths = self.widths();
        let mut end = widths[widths.len() - 1];
        let pooled = std::iter::once(0..end);
        let inner = self.features.blocks().iter().filter_map(|block| {
            let start = end;
            end += 2 * widths[block - 1];
            some.blocks().contains(block).then_some(start..end)
        });
        pooled.chain(inner).collect()
    }

    pub fn footprint(&self) -> Footprint {
        // A convolutional network's stages have 1/16 of the pixels, and then a quarter as many each.
        let pixels = self.side * self.side;
        let in_stages = |depths: [usize; 4], widths: [usize; 4]| -> usize {
            (0..4).map(|stage| depths[stage] * widths[stage] * (pixels >> (4 + 2 * stage))).sum()
        };
        let (widest, held) = match self.network {
            Family::Transformer(config) => {
                let hidden = config.tokens(self.side) * config.mlp_width;
                (hidden, 12 * config.depth * hidden)
            }
            Family::ResNet(config) => {
                (16 * pixels, 48 * pixels + 5 * in_stages(config.depths, config.widths))
            }
            Family::ConvNext(config) => {
                (config.widths[0] * pixels / 4, 24 * in_stages(config.depths, config.widths))
            }
            Family::MobileNetV3 => (16 * pixels, 320 * pixels),
        };
        Footprint { widest, held, is_packed: self.int8 }
    }

    /// Says what is impossible about it, if anything, since it may come from anyone's file.
    pub fn check(&self) -> Result<(), String> {
        let within = |sizes: &[usize], most| sizes.iter().all(|size| (1..=most).contains(size));
        let (smallest_side, has_sound_sizes) = match self.network {
            Family::Transformer(TransformerConfig {
                patch,
                width,
                depth,
                heads,
                mlp_width,
                ..
            }) => (
                patch,
                within(&[patch, depth, heads], 256)
                    && within(&[width, mlp_width], 32_768)
                    && width % heads == 0,
            ),
            Family::ResNet(ResNetConfig { stem_width, depths, widths, bottlenecks }) => {
                let all = [&[stem_width][..], &widths, &bottlenecks.unwrap_or(widths)].concat();
                (32, within(&depths, 256) && within(&all, 8192))
            }
            Family::ConvNext(ConvNextConfig { depths, widths, .. }) => {
                (32, within(&depths, 256) && within(&widths, 8192))
            }
            Family::MobileNetV3 => (32, true),
        };
        if !has_sound_sizes || !self.deviation.iter().all(|deviation| deviation.is_normal()) {
            return Err("the backbone's sizes are impossible".into());
        }
        if !(smallest_side..=1024).contains(&self.side) {
            return Err(format!(
                "this backbone's picture size must be from {smallest_side} to 1024"
            ));
        }
        match self.widths().len() - 1 {
            last if !within(self.features.blocks(), last) => Err(format!(
                "this backbone has features after blocks 1 to {last}, not {}",
                self.features
            )),
            _ if !within(&[self.group_size], 8192) || !self.group_size.is_multiple_of(4) => {
                Err("the group size must be a multiple of 4, up to 8192".into())
            }
            _ if self.int8 && !self.is_roundable() => {
                Err("this backbone runs in f32 or bf16 only".into())
            }
            _ => Ok(()),
        }
    }

    /// The channels after each block. The last is the pooled output's.
    pub(crate) fn widths(&self) -> Vec<usize> {
        match self.network {
            Family::Transformer(config) => vec![config.width; config.depth],
            Family::ResNet(config) => config.widths.into(),
            Family::ConvNext(config) => config.widths.into(),
            Family::MobileNetV3 => MobileNetV3::widths(),
        }
    }
}
