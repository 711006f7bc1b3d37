//! The examples of each step: shuffled, augmented, and cut into pieces that fit in memory.

use std::sync::Arc;

use burn::tensor::Device;
use purr_data::{Values, check_memory};
use purr_models::{Batch, Footprint, Model, in_batches};
use rand::RngExt;
use rand::seq::SliceRandom;

use super::augment::augmented;
use super::loss::Targets;
use super::random::{Purpose, generator};
use super::{Lesson, device_of};
use crate::examples::class_counts;
use crate::{Error, Examples, Result};

/// About 1 GB of floats, for all that a piece holds for its backward pass.
const MOST_HELD: usize = 256 << 20;
/// 64 MB of floats in one tensor: half of the buffer that WebGPU promises on any adapter.
const LARGEST_TENSOR: usize = 16 << 20;

/// A batch, or part of one. The costs of a batch's pieces add up to its mean cost.
#[derive(Clone)]
pub struct Piece {
    pub pictures: Batch,
    pub targets: Targets,
    pub labels: Arc<[u32]>,
}

pub struct Batches<'a> {
    lesson: Lesson<'a>,
    device: Device,
    outputs: usize,
    class_weights: Vec<f32>,
    piece_size: usize,
    /// An epoch and its order.
    order: Option<(usize, Vec<usize>)>,
    /// The pieces of a full batch with no augmentation, which are the same at every step.
    unchanging: Option<Vec<Piece>>,
}

impl<'a> Batches<'a> {
    pub fn new(model: &impl Model, lesson: Lesson<'a>) -> Result<Self> {
        let (recipe, train, device) = (lesson.recipe, lesson.train, device_of(model)?);
        [Some(train), lesson.validation]
            .into_iter()
            .flatten()
            .try_for_each(|examples| check(examples, train))?;
        let [_, outputs] = model.valid().logits(train.batch(0..1, &device)).dims();
        if outputs.max(2) != train.classes {
            return Err(Error::Setting(format!(
                "the model has {outputs} outputs, but the data has {} classes",
                train.classes
            )));
        }
        let piece_size = piece_size(model.footprint(), lesson, &device)?;
        let class_weights = match recipe.balance_classes {
            true => balanced_weights(&class_counts(&train.labels, train.classes)),
            false => vec![1.0; train.classes],
        };

        let device = device.autodiff();
        let mut batches = Self {
            lesson,
            device,
            outputs,
            class_weights,
            piece_size,
            order: None,
            unchanging: None,
        };
        if recipe.batch_size.batches_in(train.len()) == 1 && !recipe.augment.is_on() {
            let pieces = in_batches(train.len(), batches.piece_size)
                .map(|rows| batches.piece(train, rows, train.len()));
            batches.unchanging = Some(pieces.collect());
        }
        Ok(batches)
    }

    /// The pieces of one step's batch, each made only when it is needed.
    pub fn at(&mut self, step: usize) -> impl Iterator<Item = Piece> {
        let Lesson { recipe, train, .. } = self.lesson;
        let per_epoch = recipe.batch_size.batches_in(train.len());
        let positions = recipe.batch_size.batch(step % per_epoch, train.len());
        if self.unchanging.is_none() {
            self.shuffle(step / per_epoch);
        }
        let mut rng = generator(recipe.seed, Purpose::Step, step);
        // For modules that use Burn's own dropout.
        self.device.seed(rng.random());

        in_batches(positions.len(), self.piece_size).enumerate().map(move |(index, rows)| {
            let mut piece = match (&self.unchanging, &self.order) {
                (Some(pieces), _) => pieces[index].clone(),
                (None, order) => {
                    let indices =
                        &order.as_ref().expect("shuffled above").1[positions.clone()][rows];
                    let mut examples = train.select(indices);
                    if recipe.augment.is_on() {
                        examples.pixels = augmented(&examples.pixels, recipe.augment, &mut rng);
                    }
                    self.piece(&examples, 0..indices.len(), positions.len())
                }
            };
            piece.pictures.seed = rng.random();
            piece
        })
    }

    fn shuffle(&mut self, epoch: usize) {
        if self.order.as_ref().is_none_or(|order| order.0 != epoch) {
            let mut order: Vec<_> = (0..self.lesson.train.len()).collect();
            order.shuffle(&mut generator(self.lesson.recipe.seed, Purpose::Order, epoch));
            self.order = Some((epoch, order));
        }
    }

    fn piece(&self, examples: &Examples, rows: std::ops::Range<usize>, batch_len: usize) -> Piece {
        let labels = &examples.labels[rows.clone()];
        let weights: Vec<_> =
            self.class_weights.iter().map(|weight| weight / batch_len as f32).collect();
        let targets = Targets::new(
            labels,
            &weights,
            self.lesson.recipe.label_smoothing as f32,
            self.outputs,
            &self.device,
        );
        Piece { pictures: examples.batch(rows, &self.device), targets, labels: labels.into() }
    }
}

/// The most examples in a piece, or an error if even so many do not fit in memory.
fn piece_size(
    footprint: Footprint,
    Lesson { recipe, train, .. }: Lesson,
    device: &Device,
) -> Result<usize> {
    let (input, is_tuned) = (train.pixels.shape.len(), purr_kernels::is_tuned(device));
    // Bytes take a quarter of a float's room, and a linear model on the CPU reads them as they are.
    let is_linear = footprint.widest <= train.classes && footprint.held > 0;
    let stays_bytes = is_tuned
        && is_linear
        && !recipe.augment.is_on()
        && matches!(train.pixels.values, Values::Bytes(_));
    let held = footprint.held + if stays_bytes { input.div_ceil(4) } else { input };
    let in_one_tensor =
        if is_tuned { usize::MAX } else { LARGEST_TENSOR / footprint.widest.max(input) };
    let size = (MOST_HELD / held).min(in_one_tensor).max(1);

    let examples = size.min(recipe.batch_size.batch(0, train.len()).len());
    let what = format!("a batch of {examples} examples (try a smaller --batch-size)");
    check_memory((examples * held * size_of::<f32>()) as u64, &what)?;
    Ok(size)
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
    use purr_data::{Pixels, Shape};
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
            let pieces: Vec<_> =
                steps.flat_map(|step| batches.at(step).collect::<Vec<_>>()).collect();
            let seen: Vec<_> = pieces
                .iter()
                .flat_map(|piece| read_values(piece.pictures.clone().rows()).unwrap())
                .map(|pixel| pixel as u32)
                .collect();
            assert!(
                pieces
                    .iter()
                    .flat_map(|piece| piece.labels.iter().copied())
                    .eq(seen.iter().map(|index| index % 3))
            );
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
            batches
                .at(1)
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
