//! Every model that `purr` builds: something that finds features, then a linear head.

use burn::module::Module;
use burn::tensor::Tensor;
use burn::tensor::activation::sigmoid;

use crate::layers::Layer;
use crate::{Backbone, Batch, Dense, Footprint, Logistic, Model, Softmax, probabilities};

/// Made by [`crate::Blueprint::build`]. With no backbone and no layers, the features are the pixels.
#[derive(Module, Debug)]
pub struct Network {
    pub backbone: Option<Backbone>,
    pub(crate) layers: Vec<Layer>,
    pub head: Head,
    #[module(skip)]
    pub(crate) footprint: Footprint,
}

#[derive(Module, Debug)]
pub enum Head {
    Logistic(Logistic),
    Softmax(Softmax),
}

impl Network {
    /// A head that has learned from a backbone's features, as a whole network.
    pub fn on_top_of(self, backbone: Backbone) -> Self {
        Self { backbone: Some(backbone), ..self }
    }

    /// What the head sees.
    pub(crate) fn features(&self, mut batch: Batch) -> Batch {
        let is_training = self.head.linear().weight.val().is_autodiff();
        let step = std::mem::take(&mut batch.step);
        if let Some(backbone) = &self.backbone {
            batch = backbone.features(batch.pictures()).into();
        }
        Layer::forward_all(&self.layers, batch, &step, is_training)
    }

    /// The layer that meets the pixels, if it is a dense one.
    pub fn first_dense(&mut self) -> Option<&mut Dense> {
        match (&self.backbone, self.layers.first_mut()) {
            (None, Some(Layer::Dense(dense))) => Some(dense),
            (None, None) => Some(self.head.linear_mut()),
            _ => None,
        }
    }
}

impl Head {
    pub fn linear(&self) -> &Dense {
        let (Self::Logistic(Logistic { linear }) | Self::Softmax(Softmax { linear })) = self;
        linear
    }

    pub fn linear_mut(&mut self) -> &mut Dense {
        let (Self::Logistic(Logistic { linear }) | Self::Softmax(Softmax { linear })) = self;
        linear
    }

    /// Whether each class has a neuron of its own, whose answer does not depend on the others.
    pub fn is_multi_label(&self) -> bool {
        matches!(self, Self::Logistic(_)) && self.linear().weight.dims()[0] > 1
    }

    pub fn probabilities(&self, logits: Tensor<2>) -> Tensor<2> {
        if self.is_multi_label() { sigmoid(logits) } else { probabilities(logits) }
    }

    /// Multiplies every logit by `factor`, which is one over a temperature.
    pub fn sharpen(&mut self, factor: f32) {
        let linear = self.linear_mut();
        linear.weight = linear.weight.clone().map(|weight| weight * factor);
        linear.bias = linear.bias.take().map(|bias| bias.map(|bias| bias * factor));
    }

    /// Adds `shift` to the logit of one `class`, by way of its bias.
    pub fn favour(&mut self, class: usize, shift: f32) {
        let shifts = match self {
            Self::Logistic(_) => vec![if class == 1 { shift } else { -shift }],
            Self::Softmax(Softmax { linear }) => {
                (0..linear.weight.dims()[0]).map(|row| shift * f32::from(row == class)).collect()
            }
        };
        let shifted = |bias: Tensor<1>| Tensor::from_data(&shifts[..], &bias.device()) + bias;
        let linear = self.linear_mut();
        linear.bias = linear.bias.take().map(|bias| bias.map(shifted));
    }
}

impl Model for Head {
    fn logits(&self, features: Batch) -> Tensor<2> {
        match self {
            Self::Logistic(logistic) => logistic.logits(features),
            Self::Softmax(softmax) => softmax.logits(features),
        }
    }
}

impl Model for Network {
    fn logits(&self, batch: Batch) -> Tensor<2> {
        self.head.logits(self.features(batch))
    }

    /// A backbone's steps are long enough without, and copy constants from the CPU.
    fn is_replayable(&self) -> bool {
        self.backbone.is_none()
    }

    fn footprint(&self) -> Footprint {
        self.backbone.as_ref().map_or(self.footprint, |backbone| backbone.config().footprint())
    }
}
