//! Measuring a model on labelled examples.

use burn::tensor::activation::sigmoid;
use purr_models::{Model, in_batches, probabilities, read_all};
use purr_pictures::Watcher;

use crate::device::device_of;
use crate::{Evaluation, Examples, Inputs, Result};

/// Batches whose answers are read back at once, since each reading makes a GPU stop.
const READ_TOGETHER: usize = 8;

/// Runs the model on every example, in batches and without autodiff.
pub fn evaluate(model: &impl Model, examples: &Examples<dyn Inputs>) -> Result<Evaluation> {
    evaluate_or_stop(model, examples, Watcher::NONE)
}

pub(crate) fn evaluate_or_stop(
    model: &impl Model,
    examples: &Examples<dyn Inputs>,
    watcher: Watcher,
) -> Result<Evaluation> {
    let model = model.valid();
    let device = device_of(&model)?;
    let size = model.footprint().batch_size(examples.inputs.shape().size(), &device);
    let mut evaluation = Evaluation::new(examples.labelling.clone(), examples.classes);
    let probabilities = if examples.labelling.is_multi_label() { sigmoid } else { probabilities };
    for batches in in_batches(examples.len(), size).collect::<Vec<_>>().chunks(READ_TOGETHER) {
        watcher.check()?;
        (watcher.progress)("Scoring", batches[0].start as u64, examples.len() as u64);
        let answer = |rows| Ok(probabilities(model.logits(examples.batch(rows, &device)?)));
        let all = read_all(batches.iter().cloned().map(answer).collect::<Result<_>>()?)?;
        let rows = all.iter().flat_map(|batch| batch.chunks(examples.classes));
        let truths = &examples.labels[batches[0].start..];
        rows.zip(truths).for_each(|(row, &truth)| evaluation.add(row, truth));
    }
    (watcher.progress)("Scoring", 1, 1);
    Ok(evaluation)
}
