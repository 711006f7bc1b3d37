//! A trained network with its class names and its way of preparing pictures.

use std::path::Path;

use burn::module::Module;
use burn::tensor::{Device, Tensor};
use purr_kernels::Job;
use purr_pictures::{Pictures, Pixels, Preparation, Progress, Watcher};

use crate::{Answer, Architecture, Backbone, BackboneConfig, Batch, Familiarity, Model, Network};
use crate::{Prediction, Result, forward_in_batches, read_values};

/// Everything needed to classify a picture: the contents of a model file.
pub struct Classifier {
    architecture: Architecture,
    network: Network,
    classes: Vec<String>,
    preparation: Preparation,
    familiarity: Option<Familiarity>,
    thresholds: Option<Vec<f32>>,
    published_checksum: Option<u64>,
}

impl Classifier {
    pub fn new(
        architecture: Architecture,
        network: &Network,
        classes: Vec<String>,
        preparation: Preparation,
    ) -> Self {
        Self {
            architecture,
            network: network.valid(),
            classes,
            preparation,
            familiarity: None,
            thresholds: None,
            published_checksum: None,
        }
    }

    /// With a way to tell unfamiliar pictures by its backbone's features.
    pub fn with_familiarity(self, familiarity: Option<Familiarity>) -> Self {
        Self { familiarity, ..self }
    }

    /// With the probability from which each class is given, where a picture may have several.
    pub fn with_thresholds(self, thresholds: Option<Vec<f32>>) -> Self {
        Self { thresholds, ..self }
    }

    /// With the hash of its backbone's published weights, if it still has those. Features that were
    /// cached in training are found again by that.
    pub fn with_published_checksum(self, published_checksum: Option<u64>) -> Self {
        Self { published_checksum, ..self }
    }

    pub fn published_checksum(&self) -> Option<u64> {
        self.published_checksum
    }

    pub fn thresholds(&self) -> Option<&[f32]> {
        self.thresholds.as_deref()
    }

    pub fn familiarity(&self) -> Option<&Familiarity> {
        self.familiarity.as_ref()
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
        Ok(Prediction::new(pictures.name(0), &self.classes, &self.answers(&pixels)?[0]))
    }

    /// Classifies many pictures, a few at a time. `each` gets, in order, every picture's index with its
    /// answer, or with the reason why it cannot be read.
    pub fn classify_all<E: From<crate::Error>>(
        &self,
        pictures: &Pictures,
        progress: Progress,
        mut each: impl FnMut(usize, purr_pictures::Result<Answer>) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        // Enough to keep every decoding thread busy, without holding many prepared photos.
        let chunk = ((10 << 20) / self.preparation.shape.len()).clamp(1, 8192).next_multiple_of(16);
        let rounds = pictures.prepare_in_rounds(
            &self.preparation,
            chunk,
            Watcher::NONE,
            |indices, prepared| {
                progress("Classifying", indices.start as u64, pictures.len() as u64);
                let rows = self.answers(&prepared.pixels).map_err(|error| Failure(error.into()))?;
                let (mut rows, mut skipped) =
                    (rows.into_iter(), prepared.skipped.into_iter().peekable());
                indices.enumerate().try_for_each(|(place, index)| {
                    let answer = match skipped.next_if(|(position, _)| *position == place) {
                        Some((_, error)) => Err(error),
                        None => Ok(rows.next().expect("a row for each picture that was read")),
                    };
                    each(index, answer).map_err(Failure)
                })
            },
        );
        rounds.map_err(|Failure(error)| error)?;
        progress("Classifying", pictures.len() as u64, pictures.len() as u64);
        Ok(())
    }

    /// One for each picture. `pixels` must have the model's shape, as they do when prepared by
    /// [`Self::preparation`].
    pub fn answers(&self, pixels: &Pixels) -> Result<Vec<Answer>> {
        Ok(self.answers_in(&self.in_batches_of(pixels, |features| self.finish(features))?))
    }

    /// `[pictures, embedding_width]`, for `pixels` as [`Self::answers`] takes them.
    pub fn embeddings(&self, pixels: &Pixels) -> Result<Vec<f32>> {
        self.in_batches_of(pixels, |features| self.embedding(features))
    }

    /// That of its backbone's pooled output or, with no backbone, of all that its head sees.
    pub fn embedding_width(&self) -> usize {
        let [_, seen] = self.network.head.linear().weight.dims();
        self.backbone_config().map_or(seen, BackboneConfig::pooled_count)
    }

    pub(crate) fn embedding(&self, features: Batch) -> Tensor<2> {
        features.rows().narrow(1, 0, self.embedding_width())
    }

    /// The values that `finish` makes of the features of each batch of `pixels`.
    fn in_batches_of(
        &self,
        pixels: &Pixels,
        finish: impl Fn(Batch) -> Tensor<2> + Sync,
    ) -> Result<Vec<f32>> {
        self.check_shape(pixels)?;
        let (device, divisor) = (self.device(), self.preparation.scale.divisor());
        let _job = Job::begin(&device);
        let size = self.network.footprint().batch_size(pixels.shape.len(), &device);
        forward_in_batches(pixels.len(), size, &device, |rows| {
            finish(self.network.features(Batch::new(pixels, rows, divisor, &device)))
        })
    }

    /// As [`Self::answers`], from what its backbone has found in some pictures: `[pictures, features]`.
    pub fn answers_to_features(&self, features: Tensor<2>) -> Result<Vec<Answer>> {
        Ok(self.answers_in(&read_values(self.finish(features.into()))?))
    }

    fn answers_in(&self, rows: &[f32]) -> Vec<Answer> {
        let (classes, familiarity) = (self.classes.len(), self.familiarity.as_ref());
        let answer = |row: &[f32]| Answer {
            probabilities: row[..classes].to_vec(),
            labels: self.thresholds().map(|least| Answer::labels_of(&row[..classes], least)),
            is_unfamiliar: familiarity.is_some_and(|known| row[classes] < known.least_share),
        };
        rows.chunks(classes + usize::from(familiarity.is_some())).map(answer).collect()
    }

    /// Each picture's probabilities, and then its familiar share if the model can tell that.
    fn finish(&self, features: Batch) -> Tensor<2> {
        let shares = self.familiarity.as_ref().map(|known| known.shares(features.clone().rows()));
        let head = &self.network.head;
        let probabilities = head.probabilities(head.logits(features));
        shares.into_iter().fold(probabilities, |row, more| Tensor::cat(vec![row, more], 1))
    }

    pub(crate) fn check_shape(&self, pixels: &Pixels) -> Result<()> {
        let (expected, found) = (self.preparation.shape, pixels.shape);
        match found == expected {
            true => Ok(()),
            false => Err(crate::Error::Architecture(format!(
                "the model takes {expected} pictures, not {found}. Prepare them first"
            ))),
        }
    }

    pub fn device(&self) -> Device {
        self.network.head.linear().weight.lazy_device()
    }
}

/// Lets a caller's error stand for a picture's too.
struct Failure<E>(E);

impl<E: From<crate::Error>> From<purr_pictures::Error> for Failure<E> {
    fn from(error: purr_pictures::Error) -> Self {
        Self(crate::Error::from(error).into())
    }
}
