//! A backbone of any family.

use std::sync::Arc;

use burn::module::Module;
use burn::tensor::Tensor;
use purr_kernels::{autocast, standardize_colours};

use super::config::{BackboneConfig, Family};
use super::convnext::ConvNext;
use super::features::{Collector, FeatureSet};
use super::mobilenet::MobileNetV3;
use super::resnet::ResNet;
use super::transformer::Transformer;
use crate::Init;
use crate::layers::{Projection, Roundable};

#[derive(Module, Debug)]
pub struct Backbone {
    inner: Body,
    #[module(skip)]
    pub(super) config: Arc<BackboneConfig>,
}

#[derive(Module, Debug)]
#[allow(clippy::large_enum_variant)]
enum Body {
    Transformer(Transformer),
    ResNet(ResNet),
    ConvNext(ConvNext),
    MobileNetV3(MobileNetV3),
}

impl Backbone {
    /// With random weights, in floats. `config` must have passed its check.
    pub fn new(config: &BackboneConfig, init: &mut Init) -> Self {
        let inner = match &config.network {
            Family::Transformer(sizes) => {
                Body::Transformer(Transformer::new(sizes, config.side, init))
            }
            Family::ResNet(sizes) => Body::ResNet(ResNet::new(sizes, init)),
            Family::ConvNext(sizes) => Body::ConvNext(ConvNext::new(sizes, init)),
            Family::MobileNetV3 => Body::MobileNetV3(MobileNetV3::new(init)),
        };
        Self { inner, config: config.clone().into() }
    }

    pub fn config(&self) -> &BackboneConfig {
        &self.config
    }

    /// The same weights, giving other features.
    pub fn giving(mut self, features: FeatureSet) -> Self {
        Arc::make_mut(&mut self.config).features = features;
        self
    }

    /// `[batch, side, side, 3]`, in 0..1, to `[batch, features]`.
    pub fn features(&self, pictures: Tensor<4>) -> Tensor<2> {
        let pictures = standardize_colours(pictures, self.config.mean, self.config.deviation);
        let mut collector = Collector::new(&self.config.features);
        let pooled = autocast(self.config.bf16, || match &self.inner {
            Body::Transformer(network) => network.forward(pictures, &mut collector),
            Body::ResNet(network) => network.forward(pictures, &mut collector),
            Body::ConvNext(network) => network.forward(pictures, &mut collector),
            Body::MobileNetV3(network) => network.forward(pictures, &mut collector),
        });
        collector.joined_to(pooled)
    }

    /// The layers that 8 bits apply to, each with its name.
    pub(super) fn roundable(&mut self) -> Vec<(String, &mut dyn Roundable)> {
        match self.inner {
            Body::ResNet(ref mut network) => {
                network.convolutions().into_iter().map(|(name, conv)| (name, conv as _)).collect()
            }
            _ => {
                self.projections().into_iter().map(|(_, name, dense)| (name, dense as _)).collect()
            }
        }
    }

    /// Its dense layers, each with the index of its block and its name.
    pub(super) fn projections(&mut self) -> Vec<(usize, String, &mut Projection)> {
        match &mut self.inner {
            Body::Transformer(network) => network.projections(),
            Body::ConvNext(network) => network.projections(),
            Body::ResNet(_) | Body::MobileNetV3(_) => Vec::new(),
        }
    }
}
