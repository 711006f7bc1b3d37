//! The examples of each step: shuffled, augmented, and cut into pieces that fit in memory.

use std::ops::Range;
use std::sync::Arc;

use burn::tensor::Device;
use purr_kernels::Motion;
use purr_models::{Batch, Model, in_batches};
use rand::RngExt;
use rand::seq::SliceRandom;

use super::augment::{moved, random_motion};
use super::loss::Targets;
use super::random::{Purpose, generator};
#[cfg(feature = "wgpu")]
use super::resident::Resident;
use super::room::piece_size;
use super::{Lesson, device_of};
use crate::examples::class_counts;
use crate::{Error, Examples, Result};

/// A batch, or part of one. The costs of a batch's pieces add up to its mean cost.
#[derive(Clone)]
pub struct Piece {
    pub pictures: Batch,
    pub targets: Targets,
}

/// What chance decided for one piece.
pub struct Draw {
    /// Places in the epoch's order.
    places: Range<usize>,
    /// One for each picture, or none without augmentation.
    pub motions: Vec<Motion>,
    pub seed: u64,
}

pub struct Batches<'a> {
    lesson: Lesson<'a>,
    device: Device,
    outputs: usize,
    class_weights: Vec<f32>,
    piece_size: usize,
    source: Source,
    /// The examples in the order of `epoch`.
    order: Vec<usize>,
    epoch: Option<usize>,
    /// The present batch.
    draws: Vec<Draw>,
    labels: Arc<[u32]>,
}

enum Source {
    /// A full batch with no augmentation, whose pieces are the same at every step.
    Unchanging(Vec<Piece>),
    /// The CPU gathers each piece.
    Host,
    #[cfg(feature = "wgpu")]
    Gpu(Box<Resident>),
}

impl<'a> Batches<'a> {
    pub fn new(model: &impl Model, lesson: Lesson<'a>) -> Result<Self> {
        let (recipe, train, device) = (lesson.recipe, lesson.train, device_of(model)?);
        [Some(train), lesson.validation]
            .into_iter()
            .flatten()
            .try_for_each(|examples| check(examples, train))?;
        let outputs = count_outputs(model, train, &device)?;
        let class_weights = match recipe.balance_classes {
            true => balanced_weights(&class_counts(&train.labels, train.classes)),
            false => vec![1.0; train.classes],
        };
        let mut batches = Self {
            lesson,
            piece_size: piece_size(model.footprint(), lesson, &device)?,
            device: device.autodiff(),
            outputs,
            class_weights,
            source: Source::Host,
            order: Vec::new(),
            epoch: None,
            draws: Vec::new(),
            labels: train.labels[..].into(),
        };
        batches.source = batches.best_source();
        Ok(batches)
    }

    fn best_source(&self) -> Source {
        let train = self.lesson.train;
        if self.lesson.repeats_one_batch() {
            let pieces = in_batches(train.len(), self.piece_size);
            return Source::Unchanging(pieces.map(|rows| self.piece(train, rows)).collect());
        }
        #[cfg(feature = "wgpu")]
        if let Some(resident) = Resident::if_it_fits(train, &self.device) {
            return Source::Gpu(resident.into());
        }
        Source::Host
    }

    /// Whether the device can make the pieces by itself, once they are drawn.
    pub fn are_on_device(&self) -> bool {
        !matches!(self.source, Source::Host)
    }

    /// The most examples that are worked on at once.
    pub fn at_once(&self) -> usize {
        self.piece_size
    }

    /// Decides the batch of `step`, and returns its labels.
    pub fn draw(&mut self, step: usize) -> Arc<[u32]> {
        let Lesson { recipe, train, .. } = self.lesson;
        let per_epoch = recipe.batch_size.batches_in(train.len());
        let places = recipe.batch_size.batch(step % per_epoch, train.len());
        if !self.lesson.repeats_one_batch() {
            self.shuffle(step / per_epoch);
            self.labels = self.order[places.clone()].iter().map(|&at| train.labels[at]).collect();
        }
        let mut rng = generator(recipe.seed, Purpose::Step, step);
        // For modules that use Burn's own dropout.
        self.device.seed(rng.random());

        let draw = |rows: Range<usize>| {
            let moving = if recipe.augment.is_on() { rows.len() } else { 0 };
            let motion = |_| random_motion(recipe.augment, train.pixels.shape, &mut rng);
            let motions = (0..moving).map(motion).collect();
            let places = places.start + rows.start..places.start + rows.end;
            Draw { places, motions, seed: rng.random() }
        };
        self.draws = in_batches(places.len(), self.piece_size).map(draw).collect();
        #[cfg(feature = "wgpu")]
        if let Source::Gpu(resident) = &self.source {
            for (index, (draw, labels)) in
                self.draws.iter().zip(self.labels.chunks(self.piece_size)).enumerate()
            {
                let targets = self.targets(labels, &Device::flex());
                resident.load(index, &self.order[draw.places.clone()], draw, targets);
            }
        }
        self.labels.clone()
    }

    /// The pieces of the batch last drawn, each made only when it is needed.
    pub fn pieces(&self) -> impl Iterator<Item = Piece> {
        self.draws.iter().enumerate().map(|(index, draw)| {
            let mut piece = match &self.source {
                Source::Unchanging(pieces) => pieces[index].clone(),
                Source::Host => {
                    let mut examples = self.lesson.train.select(&self.order[draw.places.clone()]);
                    if !draw.motions.is_empty() {
                        examples.pixels = moved(&examples.pixels, &draw.motions);
                    }
                    self.piece(&examples, 0..examples.len())
                }
                #[cfg(feature = "wgpu")]
                Source::Gpu(resident) => resident.piece(index, draw.places.len()),
            };
            piece.pictures.seed = draw.seed;
            piece
        })
    }

    fn shuffle(&mut self, epoch: usize) {
        if self.epoch.replace(epoch) != Some(epoch) {
            self.order = (0..self.lesson.train.len()).collect();
            self.order.shuffle(&mut generator(self.lesson.recipe.seed, Purpose::Order, epoch));
        }
    }

    fn piece(&self, examples: &Examples, rows: Range<usize>) -> Piece {
        let targets = self.targets(&examples.labels[rows.clone()], &self.device);
        Piece { pictures: examples.batch(rows, &self.device), targets }
    }

    /// For some of the present batch.
    fn targets(&self, labels: &[u32], device: &Device) -> Targets {
        let weights: Vec<_> =
            self.class_weights.iter().map(|weight| weight / self.labels.len() as f32).collect();
        let smoothing = self.lesson.recipe.label_smoothing as f32;
        Targets::new(labels, &weights, smoothing, self.outputs, device)
    }
}

fn count_outputs(model: &impl Model, train: &Examples, device: &Device) -> Result<usize> {
    let [_, outputs] = model.valid().logits(train.batch(0..1, device)).dims();
    match outputs.max(2) == train.classes {
        true => Ok(outputs),
        false => Err(Error::Setting(format!(
            "the model has {outputs} outputs, but the data has {} classes",
            train.classes
        ))),
    }
}

fn check(examples: &Examples, train: &Examples) -> Result<()> {
    let is_whole = !examples.is_empty() && examples.pixels.len() == examples.len();
    let is_alike = (examples.pixels.shape, examples.classes) == (train.pixels.shape, train.classes);
    match is_whole && is_alike && examples.labels.iter().all(|&label| (label as usize) < train.classes) {
        true => Ok(()),
        false => Err(Error::Setting("the examples must be one or more pictures of one shape, each labelled with a known class".into())),
    }
}

/// Weights that give every class present the same total, and average 1 over the examples.
fn balanced_weights(counts: &[usize]) -> Vec<f32> {
    let present = counts.iter().filter(|&&count| count > 0).count();
    let per_class = counts.iter().sum::<usize>() as f32 / present as f32;
    counts.iter().map(|&count| per_class / count.max(1) as f32).collect()
}

#[cfg(test)]
mod tests {
    use purr_data::{Pixels, Shape, Values};
    use purr_models::{Dense, Init, Softmax, read_values};

    use super::*;
    use crate::fit::loss::cross_entropy;
    use crate::{BatchSize, Recipe};

    /// Example `i` is the one pixel `i`.
    fn numbered() -> (Softmax, Examples) {
        let pixels = Pixels {
            shape: Shape { height: 1, width: 1, channels: 1 },
            values: Values::Bytes(Arc::new((0..50).collect())),
        };
        let model = Softmax { linear: Dense::new(1, 3, 0.01, &mut Init::new(0, &Device::flex())) };
        (
            model,
            Examples {
                pixels,
                divisor: 1.0,
                labels: (0..50).map(|index| index % 3).collect(),
                classes: 3,
            },
        )
    }

    #[test]
    fn each_epoch_has_every_example_once_with_its_label_in_a_new_order() {
        let ((model, examples), recipe) =
            (numbered(), Recipe { batch_size: BatchSize::Of(16), ..Recipe::default() });
        let mut batches = Batches::new(&model, Lesson::new(&recipe, &examples)).unwrap();
        let [first, second] = [0..4, 4..8].map(|steps| {
            let mut seen = Vec::new();
            for step in steps {
                let labels = batches.draw(step);
                let pixels =
                    batches.pieces().flat_map(|piece| read_values(piece.pictures.rows()).unwrap());
                let indices: Vec<_> = pixels.map(|pixel| pixel as u32).collect();
                assert!(indices.iter().map(|index| index % 3).eq(labels.iter().copied()));
                seen.extend(indices);
            }
            assert!(
                (0..50).all(|index| seen.contains(&index)) && seen.len() == 50 && !seen.is_sorted()
            );
            seen
        });
        assert_ne!(first, second);
    }

    #[test]
    fn the_costs_of_the_pieces_add_up_to_that_of_the_batch() {
        let ((model, examples), recipe) =
            (numbered(), Recipe { batch_size: BatchSize::Of(20), ..Recipe::default() });
        let [whole, in_pieces] = [20, 7].map(|piece_size| {
            let mut batches = Batches {
                piece_size,
                ..Batches::new(&model, Lesson::new(&recipe, &examples)).unwrap()
            };
            batches.draw(1);
            batches
                .pieces()
                .map(|piece| {
                    cross_entropy(model.logits(piece.pictures), &piece.targets).into_scalar()
                })
                .collect::<Vec<f32>>()
        });
        assert_eq!((whole.len(), in_pieces.len()), (1, 3));
        assert!((whole[0] - in_pieces.iter().sum::<f32>()).abs() < 1e-5);
    }

    #[test]
    fn balancing_gives_each_class_the_same_total() {
        assert_eq!(balanced_weights(&[30, 10, 0])[..2], [20.0 / 30.0, 2.0]);
    }
}
