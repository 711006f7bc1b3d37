//! Whether to train in the span. Sizes alone decide, so a run is the same on every machine.

use purr_models::{Architecture, LayerKind};
use purr_pictures::Values;

use crate::{Examples, Inputs, Lesson};

/// The set-up needs 24 bytes for each pair of examples, which is 2.4 GB for this many.
const MOST_EXAMPLES: usize = 10_000;

/// Whether the recipe allows it, and it gives the same model sooner.
pub fn is_worthwhile(lesson: Lesson) -> bool {
    let Lesson { recipe, train, validation, .. } = lesson;
    let outputs = match &recipe.model {
        Architecture::Logistic | Architecture::Softmax => train.classes,
        // Random weights have a part outside the span, which decay would shrink and validation would meet.
        Architecture::Layers(layers) if recipe.weight_decay == 0.0 && validation.is_none() => {
            match layers[..] {
                [LayerKind::Dense(units), ..] => units,
                _ => return false,
            }
        }
        _ => return false,
    };
    let is_exact = !recipe.optimizer.is_adaptive() && !recipe.augment.is_on();
    let is_bytes =
        [Some(train), validation].into_iter().flatten().all(|all| bytes_of(all).is_some());

    // In multiply-adds. With few outputs a step is bound by memory, where a float costs four bytes.
    let [count, features, outputs] =
        [train.len(), train.inputs.shape().size(), outputs].map(|size| size as f64);
    let visits = 2.0 * count * recipe.steps(train.len()) as f64
        / recipe.batch_size.batches_in(train.len()) as f64;
    let set_up = (count + validation.map_or(0.0, |examples| examples.len() as f64))
        * count
        * (features + 8.0 * count);
    let is_quicker =
        set_up + visits * count * outputs.max(16.0) < 0.7 * visits * features * outputs.max(4.0);
    recipe.span && is_exact && is_bytes && is_quicker && train.len() <= MOST_EXAMPLES
}

pub(super) fn bytes_of(examples: &Examples<dyn Inputs>) -> Option<&[u8]> {
    match examples.inputs.in_memory()? {
        Values::Bytes(bytes) => Some(bytes),
        Values::Floats(_) => None,
    }
}
