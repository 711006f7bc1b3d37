//! A trained network with its class names and its way of preparing pictures.

use std::path::Path;

use burn::module::Module;
use burn::tensor::Device;
use purr_pictures::{Pictures, Pixels, Preparation, Progress};

use crate::{Architecture, Backbone, BackboneConfig, Batch, Model, Network, Prediction, Result};
use crate::{forward_in_batches, in_batches, probabilities};

/// Everything needed to classify a picture: the contents of a model file.
pub struct Classifier {
    architecture: Architecture,
    network: Network,
    classes: Vec<String>,
    preparation: Preparation,
}

impl Classifier {
    pub fn new(
        architecture: Architecture,
        network: &Network,
        classes: Vec<String>,
        preparation: Preparation,
    ) -> Self {
        Self { architecture, network: network.valid(), classes, preparation }
    }

    pub fn architecture(&self) -> &Architecture {
        &self.architecture
    }

    pub fn network(&self) -> &Network {
        &self.network
    }

    /// The description of its backbone, with the source and licence of the weights.
    pub fn backbone_config(&self) -> Option<&BackboneConfig> {
        self.network.backbone.as_ref().map(Backbone::config)
    }

    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    pub fn preparation(&self) -> &Preparation {
        &self.preparation
    }

    /// Classifies one picture file.
    pub fn classify(&self, path: impl AsRef<Path>) -> Result<Prediction> {
        let pictures = Pictures::from_files(vec![path.as_ref().into()]);
        let pixels = pictures.prepare(&self.preparation, &|_, _, _| ())?.whole()?;
        Ok(Prediction::new(pictures.name(0), &self.classes, &self.probabilities(&pixels)?))
    }

    /// Classifies many pictures, a few at a time. `each` gets, in order, every picture's index with its
    /// probabilities, or with the reason why it cannot be read.
    pub fn classify_all<E: From<crate::Error>>(
        &self,
        pictures: &Pictures,
        progress: Progress,
        mut each: impl FnMut(usize, purr_pictures::Result<&[f32]>) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        // Enough to keep every decoding thread busy, without holding many prepared photos.
        let chunk = ((10 << 20) / self.preparation.shape.len()).clamp(1, 8192).next_multiple_of(16);
        for indices in in_batches(pictures.len(), chunk) {
            progress("Classifying", indices.start as u64, pictures.len() as u64);
            let some = pictures.select(&indices.clone().collect::<Vec<_>>());
            let prepared =
                some.prepare(&self.preparation, &|_, _, _| ()).map_err(crate::Error::from)?;
            let probabilities = self.probabilities(&prepared.pixels)?;
            let mut rows = probabilities.chunks(self.classes.len());
            let mut skipped = prepared.skipped.into_iter().peekable();
            for index in indices.clone() {
                match skipped.next_if(|(position, _)| indices.start + position == index) {
                    Some((_, error)) => each(index, Err(error))?,
                    None => {
                        each(index, Ok(rows.next().expect("a row for each picture that was read")))?
                    }
                }
            }
        }
        progress("Classifying", pictures.len() as u64, pictures.len() as u64);
        Ok(())
    }

    /// A probability for each class, one picture after another. `pixels` must have the model's shape,
    /// as they do when prepared by [`Self::preparation`].
    pub fn probabilities(&self, pixels: &Pixels) -> Result<Vec<f32>> {
        if pixels.shape != self.preparation.shape {
            let (expected, found) = (self.preparation.shape, pixels.shape);
            return Err(crate::Error::Architecture(format!(
                "the model takes {expected} pictures, not {found}. Prepare them first"
            )));
        }
        let (device, divisor) = (self.device(), self.preparation.scale.divisor());
        forward_in_batches(
            pixels.len(),
            self.network.footprint().batch_size(pixels.shape.len(), &device),
            &device,
            |rows| probabilities(self.network.logits(Batch::new(pixels, rows, divisor, &device))),
        )
    }

    pub(crate) fn device(&self) -> Device {
        self.network.head.linear().weight.lazy_device()
    }
}
