//! Training a dense first layer in the span of the examples.
//!
//! The gradient of such a layer's weights is a weighted sum of the examples. So under an optimizer
//! that only adds and scales gradients, they move only within the space that the examples span.
//! With 209 pictures of 12,288 values, that space has at most 209 dimensions. In an orthonormal
//! basis of it, the same loop takes the same steps on 60 times fewer numbers.

mod basis;
mod decision;

use burn::module::Param;
use burn::tensor::{Tensor, TensorData};
use purr_models::{Network, read_values};
use purr_pictures::{Values, check_memory};

use self::basis::Basis;
use self::decision::bytes_of;
pub use self::decision::is_worthwhile;
use crate::examples::Vectors;
use crate::{Event, Fitted, Lesson, Result, fit};

/// Gives what [`fit`] would, where that [`is_worthwhile`], and the number of coordinates.
pub fn fit_in_span(
    mut network: Network,
    lesson: Lesson,
) -> Result<(Fitted<Network>, Option<usize>)> {
    let (train, divisor) = (lesson.train, lesson.train.inputs.divisor());
    check_memory(24 * (train.len() as u64).pow(2), "the span of the examples (turn `span` off)")?;
    let basis = bytes_of(train).and_then(|bytes| Basis::of(bytes, train.inputs.shape().size()));
    let Some((basis, rows)) = basis else {
        return Ok((fit(network, lesson)?, None));
    };
    lesson.observer.on(Event::Span { coordinates: basis.dimensions(), pixels: basis.features });
    let train = &train.with_inputs(coordinates(&rows, divisor));
    let validation = lesson.validation.and_then(|examples| {
        Some(examples.with_inputs(coordinates(&basis.project(bytes_of(examples)?), divisor)))
    });
    let lesson = Lesson { train, validation: validation.as_ref().map(|all| all as _), ..lesson };

    let on_pixels = first_weights(&mut network)?;
    let at_start = basis.to_coordinate_weights(&on_pixels);
    set_first_weights(&mut network, at_start.clone(), basis.dimensions());
    let mut fitted = fit(network, lesson)?;

    let at_end = first_weights(&mut fitted.model)?;
    let change: Vec<_> = at_end.iter().zip(at_start).map(|(end, start)| end - start).collect();
    let on_pixels = basis
        .to_pixel_weights(&change)
        .iter()
        .zip(on_pixels)
        .map(|(change, start)| start + change)
        .collect();
    set_first_weights(&mut fitted.model, on_pixels, basis.features);
    Ok((fitted, Some(basis.dimensions())))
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

/// Pictures as points in the span. They keep the `divisor` of their pixels.
fn coordinates(rows: &[Vec<f64>], divisor: f32) -> Vectors {
    let values: Vec<_> = rows.iter().flatten().map(|&value| value as f32).collect();
    let values = Values::Floats(values.into());
    Vectors { values, width: rows[0].len(), divisor, fingerprints: None }
}

#[cfg(test)]
mod tests {
    use burn::tensor::Device;
    use purr_models::{Architecture, Blueprint, weights};
    use purr_pictures::{Pixels, Shape, Values};
    use rand::rngs::ChaCha8Rng;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::{BatchSize, Examples, OptimizerKind, Recipe, ScaledPixels};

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
            labelling: Default::default(),
            inputs: ScaledPixels { pixels, divisor: 255.0 },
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
                input: train.inputs.pixels.shape,
                classes,
                intercept: true,
                is_multi_label: false,
            };
            let lesson = Lesson {
                validation: is_linear.then_some(&validation as _),
                ..Lesson::new(&recipe, &train)
            };
            let network = || blueprint.build(0, &Device::flex()).unwrap().0;

            let [expected, found] =
                [fit(network(), lesson), fit_in_span(network(), lesson).map(|(fitted, _)| fitted)]
                    .map(|fitted| {
                        let fitted = fitted.unwrap();
                        let costs = fitted.history.iter().flat_map(|entry| {
                            [entry.train_cost, entry.validation_cost.unwrap_or(0.0)]
                        });
                        let weights = weights::collect(&fitted.model).unwrap();
                        weights
                            .values()
                            .flat_map(|data| data.iter::<f64>())
                            .chain(costs)
                            .collect::<Vec<_>>()
                    });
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
            |recipe: &Recipe, examples: &Examples| is_worthwhile(Lesson::new(recipe, examples));
        assert!(is_used(&recipe, &wide) && !is_used(&recipe, &tall));
        assert!(!is_used(&Recipe { span: false, ..recipe.clone() }, &wide));
        assert!(!is_used(&Recipe { optimizer: OptimizerKind::Adam, ..recipe }, &wide));
        let deeper = Recipe::load("cat-2-layer").unwrap();
        assert!(
            is_used(&deeper, &wide) && !is_used(&Recipe { weight_decay: 0.1, ..deeper }, &wide)
        );
    }
}
