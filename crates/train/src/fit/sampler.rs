//! All that chance decides about a batch: its examples, their transforms, and dropout's seed.

use std::ops::Range;
use std::sync::Arc;

use purr_kernels::AffineTransform;
use purr_models::in_batches;
use rand::RngExt;
use rand::seq::SliceRandom;

use super::Lesson;
use super::augment::random_transform;
use super::random::{Purpose, generator};
use crate::InputShape;

pub struct SampledBatch {
    pub indices: Arc<[usize]>,
    pub labels: Arc<[u32]>,
    /// Just one, unless the whole batch would not fit in memory.
    pub micro_batches: Vec<MicroBatch>,
    /// For modules that use Burn's own dropout.
    pub seed: u64,
}

pub struct MicroBatch {
    /// Its places in the batch.
    pub rows: Range<usize>,
    /// One for each picture, or none without augmentation.
    pub transforms: Vec<AffineTransform>,
    pub seed: u64,
}

pub struct Sampler<'a> {
    lesson: Lesson<'a>,
    micro_batch: usize,
    /// The examples in the order of `epoch`, with their labels.
    order: Arc<[usize]>,
    labels: Arc<[u32]>,
    epoch: Option<usize>,
}

impl<'a> Sampler<'a> {
    pub fn new(lesson: Lesson<'a>, micro_batch: usize) -> Self {
        let (order, labels) = ((0..lesson.train.len()).collect(), lesson.train.labels[..].into());
        Self { lesson, micro_batch, order, labels, epoch: None }
    }

    pub fn sample(&mut self, step: usize) -> SampledBatch {
        let Lesson { recipe, train, .. } = self.lesson;
        let (indices, labels) = self.examples_of(step);
        let mut rng = generator(recipe.seed, Purpose::Step, step);
        let seed = rng.random();
        let micro_batch = |rows: Range<usize>| {
            let transforms = match train.inputs.shape() {
                InputShape::Picture(shape) if recipe.augment.is_on() => rows
                    .clone()
                    .map(|_| random_transform(recipe.augment, shape, &mut rng))
                    .collect(),
                _ => Vec::new(),
            };
            MicroBatch { rows, transforms, seed: rng.random() }
        };
        let micro_batches = in_batches(indices.len(), self.micro_batch).map(micro_batch).collect();
        SampledBatch { indices, labels, micro_batches, seed }
    }

    fn examples_of(&mut self, step: usize) -> (Arc<[usize]>, Arc<[u32]>) {
        if self.lesson.repeats_one_batch() {
            return (self.order.clone(), self.labels.clone());
        }
        let Lesson { recipe, train, .. } = self.lesson;
        let (epoch, batch) =
            (step / self.lesson.steps_an_epoch(), step % self.lesson.steps_an_epoch());
        if self.epoch.replace(epoch) != Some(epoch) {
            let mut order: Vec<_> = (0..train.len()).collect();
            order.shuffle(&mut generator(recipe.seed, Purpose::Order, epoch));
            self.labels = order.iter().map(|&index| train.labels[index]).collect();
            self.order = order.into();
        }
        let places = recipe.batch_size.batch(batch, train.len());
        (self.order[places.clone()].into(), self.labels[places].into())
    }
}
