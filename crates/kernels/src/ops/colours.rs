//! Bringing pictures to the brightness and contrast that a backbone was trained on.

use burn::tensor::{Tensor, TensorData};

use crate::is_tuned;

/// `(pictures - mean) / deviation`, for red, green and blue.
pub fn standardize_colours(pictures: Tensor<4>, mean: [f32; 3], deviation: [f32; 3]) -> Tensor<4> {
    let (dims @ [batch, height, width, _], device) = (pictures.dims(), pictures.device());
    // On the CPU a whole row at a time, because three values are too few to fill a vector.
    let joined = if is_tuned(&device) { width } else { 1 };
    let repeated = |colour: [f32; 3]| {
        Tensor::from_data(TensorData::new(colour.repeat(joined), [1, 1, 1, joined * 3]), &device)
    };
    let centred = pictures.reshape([batch, height, width / joined, joined * 3]) - repeated(mean);
    (centred * repeated(deviation.map(f32::recip))).reshape(dims)
}
