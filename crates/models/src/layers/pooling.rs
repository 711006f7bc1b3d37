//! From a value at every place in a picture to one for the whole of it.

use burn::tensor::Tensor;
use purr_kernels::layer_norm;

/// The mean, then the standard deviation, of each channel over normalized tokens: `[batch, tokens,
/// channels]` to `[batch, 2 * channels]`. Together they tell a texture, and a small flaw in one.
pub fn token_statistics(tokens: Tensor<3>) -> Tensor<2> {
    let ([batch, count, channels], device) = (tokens.dims(), tokens.device().without_autodiff());
    // A few tokens are far longer than the rest, and would drown them.
    let tokens = layer_norm(
        tokens,
        Tensor::ones([channels], &device),
        Tensor::zeros([channels], &device),
        1e-5,
    );
    let mean = tokens.clone().sum_dim(1) / count as f32;
    let centred = tokens - mean.clone();
    let deviation = ((centred.clone() * centred).sum_dim(1) / count as f32 + 1e-8).sqrt();
    Tensor::cat(vec![mean, deviation], 2).reshape([batch, 2 * channels])
}
