//! How much of a batch fits in memory at once.

use burn::tensor::Device;
use purr_kernels::{is_gpu, is_tuned, largest_tensor};
use purr_models::Footprint;
use purr_pictures::{Values, check_memory};

use super::Lesson;
use crate::Result;

/// About 1 GB of floats, for all that a micro-batch holds for its backward pass.
const MOST_HELD: usize = 256 << 20;

/// The most values that a micro-batch holds. It has one example at least.
pub fn held_at_once(footprint: Footprint) -> usize {
    footprint.held.max(MOST_HELD)
}

/// The most examples in a micro-batch, or an error if even so many do not fit in memory.
pub fn size(footprint: Footprint, lesson: Lesson, device: &Device) -> Result<usize> {
    let Lesson { recipe, train, .. } = lesson;
    // Bytes take a quarter of a float's room, and a linear model reads them as they are.
    let is_linear = footprint.widest <= train.classes && footprint.held > 0;
    let is_not_widened = match is_gpu(device) {
        true => lesson.repeats_one_batch(),
        false => is_tuned(device) && !recipe.augment.is_on(),
    };
    let input = match train.inputs.in_memory() {
        Some(Values::Bytes(_)) if is_linear && is_not_widened => {
            train.inputs.shape().size().div_ceil(4)
        }
        _ => train.inputs.shape().size(),
    };
    let (held, widest) = (footprint.held + input, footprint.widest.max(input) * size_of::<f32>());
    let in_one_tensor = largest_tensor(device).map_or(usize::MAX, |bytes| bytes as usize / widest);
    let batch = recipe.batch_size.batch(0, train.len()).len();
    let size = (MOST_HELD / held).min(in_one_tensor).clamp(1, batch);

    if !is_gpu(device) {
        let what = format!("a batch of {size} examples (try a smaller batch size)");
        check_memory((size * held * size_of::<f32>()) as u64, &what)?;
    }
    Ok(size)
}
