//! Training a dense first layer in the span of the examples.
//!
//! The gradient of such a layer's weights is a weighted sum of the examples. So under an optimizer
//! that only adds and scales gradients, they move only within the space that the examples span.
//! With 209 pictures of 12,288 values, that space has at most 209 dimensions. In an orthonormal
//! basis of it, the same loop takes the same steps on 60 times fewer numbers.
//!
//! The basis comes from the Cholesky factorization `X X^T = L L^T` of the pictures' dot products:
//! row `i` of `L` is picture `i`'s coordinates. Pivoting passes over a picture that adds no new
//! direction, such as a copy.

use std::sync::Arc;

use burn::module::Param;
use burn::tensor::{Tensor, TensorData};
use purr_data::{Pixels, Shape, Values, check_memory};
use purr_kernels::byte_gram;
use purr_models::{Architecture, LayerKind, Network, read_values};
use rayon::prelude::*;

use crate::{Examples, Fitted, Lesson, Recipe, Result, fit};

/// The dot products are exact, so whatever is left below this share of the largest is rounding.
const NEGLIGIBLE: f64 = 1e-12;

pub struct Span {
    /// The pictures that each added a direction, in order.
    pivots: Arc<Vec<u8>>,
    features: usize,
    /// The pivots' coordinates: a lower triangle.
    triangle: Vec<Vec<f64>>,
    /// The training examples, as coordinates.
    train: Examples,
}

impl Span {
    /// The span of `train`, if training in it gives the same model sooner.
    pub fn if_worthwhile(
        recipe: &Recipe,
        train: &Examples,
        validation: Option<&Examples>,
    ) -> Option<Self> {
        let outputs = match &recipe.model {
            Architecture::Logistic | Architecture::Softmax => train.classes,
            // Random weights have a part outside the span, which decay would shrink and validation would meet.
            Architecture::Layers(layers) if recipe.weight_decay == 0.0 && validation.is_none() => {
                match layers[..] {
                    [LayerKind::Dense(units), ..] => units,
                    _ => return None,
                }
            }
            _ => return None,
        };
        let is_exact = !recipe.optimizer.is_adaptive() && !recipe.augment.is_on();
        let is_bytes = validation.is_none_or(|examples| bytes_of(&examples.pixels).is_some());

        // In multiply-adds. With few outputs a step is bound by memory, where a float costs four bytes.
        let [count, features, outputs] =
            [train.len(), train.pixels.shape.len(), outputs].map(|size| size as f64);
        let visits = 2.0 * count * recipe.steps(train.len()) as f64
            / recipe.batch_size.batches_in(train.len()) as f64;
        let set_up = (count + validation.map_or(0.0, |examples| examples.len() as f64))
            * count
            * (features + 8.0 * count);
        let is_quicker = set_up + visits * count * outputs.max(16.0)
            < 0.7 * visits * features * outputs.max(4.0);
        let fits = || check_memory(24 * (train.len() as u64).pow(2), "the span").is_ok();
        (is_exact && is_bytes && is_quicker && fits()).then(|| Self::of(train)).flatten()
    }

    /// `None` unless the pixels are bytes, and not all black.
    fn of(train: &Examples) -> Option<Self> {
        let (bytes, features, count) =
            (bytes_of(&train.pixels)?, train.pixels.shape.len(), train.len());
        let gram = byte_gram(bytes, bytes, features);
        // The squared distance of each picture from the span of the pivots so far.
        let mut unexplained: Vec<_> = (0..count).map(|index| gram[index * count + index]).collect();
        let threshold = NEGLIGIBLE * unexplained.iter().copied().fold(0.0, f64::max);
        let (mut coordinates, mut pivots) = (vec![Vec::new(); count], Vec::new());
        loop {
            let pivot = (0..count).max_by(|&a, &b| unexplained[a].total_cmp(&unexplained[b]))?;
            if unexplained[pivot] <= threshold {
                break;
            }
            let (of_pivot, distance) = (coordinates[pivot].clone(), unexplained[pivot].sqrt());
            for (index, row) in coordinates.iter_mut().enumerate() {
                let is_explained = unexplained[index] <= threshold;
                let along = if is_explained {
                    0.0
                } else {
                    (gram[pivot * count + index] - dot(row, &of_pivot)) / distance
                };
                row.push(along);
                unexplained[index] -= along * along;
            }
            unexplained[pivot] = 0.0;
            pivots.push(pivot);
        }
        Some(Self {
            pivots: bytes_of(&train.pixels.select(&pivots))
                .filter(|bytes| !bytes.is_empty())?
                .clone(),
            features,
            triangle: pivots.iter().map(|&pivot| coordinates[pivot].clone()).collect(),
            train: with_rows(train, &coordinates),
        })
    }

    /// Gives what [`fit`] would, for a network whose first layer is dense.
    pub fn fit(&self, mut network: Network, lesson: Lesson) -> Result<Fitted<Network>> {
        let on_pixels = first_weights(&mut network)?;
        let at_start = self.to_coordinate_weights(&on_pixels);
        set_first_weights(&mut network, at_start.clone(), self.triangle.len());

        let validation = lesson.validation.and_then(|examples| self.project(examples));
        let mut fitted =
            fit(network, Lesson { train: &self.train, validation: validation.as_ref(), ..lesson })?;

        let change: Vec<_> = first_weights(&mut fitted.model)?
            .iter()
            .zip(at_start)
            .map(|(end, start)| end - start)
            .collect();
        let at_end = self
            .to_pixel_weights(&change)
            .iter()
            .zip(on_pixels)
            .map(|(change, start)| start + change)
            .collect();
        set_first_weights(&mut fitted.model, at_end, self.features);
        Ok(fitted)
    }

    /// The coordinates of a vector, from its dot products with the pivots.
    fn coordinates(&self, products: &[f64]) -> Vec<f64> {
        let mut row = Vec::with_capacity(products.len());
        for (index, (product, pivot)) in products.iter().zip(&self.triangle).enumerate() {
            row.push((product - dot(&row, pivot)) / pivot[index]);
        }
        row
    }

    /// Other examples' coordinates. What lies outside the span meets only zero weights.
    fn project(&self, examples: &Examples) -> Option<Examples> {
        let products = byte_gram(bytes_of(&examples.pixels)?, &self.pivots, self.features);
        let rows = products.chunks(self.triangle.len()).map(|products| self.coordinates(products));
        Some(with_rows(examples, &rows.collect::<Vec<_>>()))
    }

    /// Turns rows of weights on pixels into rows of weights on coordinates.
    fn to_coordinate_weights(&self, weights: &[f32]) -> Vec<f32> {
        let project = |weights: &[f32]| {
            let with_pivot = |pixels: &[u8]| {
                pixels
                    .iter()
                    .zip(weights)
                    .map(|(&pixel, &weight)| f64::from(pixel) * f64::from(weight))
                    .sum()
            };
            self.coordinates(&self.pivots.chunks(self.features).map(with_pivot).collect::<Vec<_>>())
        };
        weights
            .par_chunks(self.features)
            .flat_map_iter(project)
            .map(|weight| weight as f32)
            .collect()
    }

    /// Turns rows of weights on coordinates into rows of weights on pixels.
    fn to_pixel_weights(&self, weights: &[f32]) -> Vec<f32> {
        let expand = |weights: &[f32]| {
            let mut rest: Vec<f64> = weights.iter().map(|&weight| weight.into()).collect();
            let mut sums = vec![0.0; self.features];
            for (index, (pivot, pixels)) in
                self.triangle.iter().zip(self.pivots.chunks(self.features)).enumerate().rev()
            {
                let amount = rest[index] / pivot[index];
                rest.iter_mut()
                    .zip(&pivot[..index])
                    .for_each(|(rest, along)| *rest -= amount * along);
                sums.iter_mut()
                    .zip(pixels)
                    .for_each(|(sum, &pixel)| *sum += amount * f64::from(pixel));
            }
            sums.into_iter().map(|sum| sum as f32)
        };
        weights.par_chunks(self.triangle.len()).flat_map_iter(expand).collect()
    }
}

fn first_weights(network: &mut Network) -> Result<Vec<f32>> {
    Ok(read_values(network.first_dense().expect("the first layer is dense").weight.val())?)
}

fn set_first_weights(network: &mut Network, values: Vec<f32>, inputs: usize) {
    let weight = &mut network.first_dense().expect("the first layer is dense").weight;
    let dims = [values.len() / inputs, inputs];
    let tensor = Tensor::from_data(TensorData::new(values, dims), &weight.lazy_device());
    *weight = Param::initialized(weight.id, tensor).set_require_grad(true);
}

fn bytes_of(pixels: &Pixels) -> Option<&Arc<Vec<u8>>> {
    match &pixels.values {
        Values::Bytes(bytes) => Some(bytes),
        Values::Floats(_) => None,
    }
}

/// Over the length of `short`. Four separate sums let the compiler use vectors.
fn dot(short: &[f64], long: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (short.as_chunks::<4>(), long[..short.len()].as_chunks::<4>());
    let sums = a
        .iter()
        .zip(b)
        .fold([0.0; 4], |sums, (a, b)| std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]));
    sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)).sum()
}

fn with_rows(examples: &Examples, rows: &[Vec<f64>]) -> Examples {
    let shape = Shape { height: 1, width: 1, channels: rows[0].len() };
    let values =
        Values::Floats(Arc::new(rows.iter().flatten().map(|&value| value as f32).collect()));
    Examples { pixels: Pixels { shape, values }, labels: examples.labels.clone(), ..*examples }
}

#[cfg(test)]
mod tests {
    use burn::tensor::Device;
    use purr_models::{Blueprint, weights};
    use rand::rngs::ChaCha8Rng;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::{BatchSize, OptimizerKind};

    /// Random pictures among which are copies, black ones, and ones a single level from another.
    fn awkward_examples(
        count: usize,
        features: usize,
        classes: usize,
        rng: &mut ChaCha8Rng,
    ) -> Examples {
        let mut rows: Vec<Vec<u8>> = vec![(0..features).map(|_| rng.random()).collect()];
        while rows.len() < count {
            let mut row = rows[rng.random_range(0..rows.len())].clone();
            match rng.random_range(0..8) {
                0 => (),
                1 => row.fill(0),
                2 => row[0] ^= 1,
                _ => rng.fill(&mut row[..]),
            }
            rows.push(row);
        }
        let pixels = Pixels {
            shape: Shape { height: 1, width: features, channels: 1 },
            values: Values::Bytes(rows.concat().into()),
        };
        Examples {
            pixels,
            divisor: 255.0,
            labels: (0..count).map(|_| rng.random_range(0..classes as u32)).collect(),
            classes,
        }
    }

    #[test]
    fn gives_the_weights_and_history_of_training_on_pixels() {
        for seed in 0..24 {
            let rng = &mut ChaCha8Rng::seed_from_u64(seed);
            let (count, features, classes) =
                (rng.random_range(2..70), rng.random_range(20..500), rng.random_range(2..6));
            let [train, validation] =
                [count, 9].map(|count| awkward_examples(count, features, classes, rng));
            let is_linear = seed % 3 > 0;
            let recipe = Recipe {
                model: if !is_linear {
                    "dense:6,dense:4".parse().unwrap()
                } else if classes == 2 {
                    Architecture::Logistic
                } else {
                    Architecture::Softmax
                },
                optimizer: if rng.random() { OptimizerKind::Sgd } else { OptimizerKind::Nesterov },
                batch_size: if rng.random() { BatchSize::Full } else { BatchSize::Of(8) },
                learning_rate: Some(0.003),
                weight_decay: if is_linear { 0.1 } else { 0.0 },
                iterations: Some(40),
                ..Recipe::default()
            };
            let blueprint = Blueprint {
                architecture: recipe.model.clone(),
                input: train.pixels.shape,
                classes,
                intercept: true,
            };
            let lesson = Lesson {
                validation: is_linear.then_some(&validation),
                ..Lesson::new(&recipe, &train)
            };
            let network = || blueprint.build(0, &Device::flex()).unwrap().0;

            let [expected, found] =
                [fit(network(), lesson), Span::of(&train).unwrap().fit(network(), lesson)].map(
                    |fitted| {
                        let fitted = fitted.unwrap();
                        let costs = fitted.history.iter().flat_map(|entry| {
                            [entry.train_cost, entry.validation_cost.unwrap_or(0.0)]
                        });
                        let weights = weights::collect(&fitted.model);
                        weights
                            .values()
                            .flat_map(|data| data.iter::<f64>())
                            .chain(costs)
                            .collect::<Vec<_>>()
                    },
                );
            assert!(
                expected.len() == found.len()
                    && expected.iter().zip(found).all(|(a, b)| (a - b).abs() < 5e-6),
                "seed {seed}"
            );
        }
    }

    #[test]
    fn is_used_only_where_it_is_exact_and_quicker() {
        let rng = &mut ChaCha8Rng::seed_from_u64(0);
        let [wide, tall] = [(30, 2000), (300, 200)]
            .map(|(count, features)| awkward_examples(count, features, 2, rng));
        let recipe = Recipe::load("cat-logistic").unwrap();
        let is_used =
            |recipe: &Recipe, examples| Span::if_worthwhile(recipe, examples, None).is_some();
        assert!(is_used(&recipe, &wide) && !is_used(&recipe, &tall));
        assert!(!is_used(&Recipe { optimizer: OptimizerKind::Adam, ..recipe }, &wide));
        let deeper = Recipe::load("cat-2-layer").unwrap();
        assert!(
            is_used(&deeper, &wide) && !is_used(&Recipe { weight_decay: 0.1, ..deeper }, &wide)
        );
    }
}
