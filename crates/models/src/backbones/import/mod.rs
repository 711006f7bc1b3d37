//! Reading checkpoints as timm and transformers publish them.

mod describe;
pub(super) mod rename;

use std::path::Path;

use burn::module::Module;
use burn::tensor::module::interpolate;
use burn::tensor::ops::{InterpolateMode, InterpolateOptions};
use burn::tensor::{Device, Tensor, TensorData};

pub use self::describe::CheckpointConfig;
use super::transformer::TransformerConfig;
use super::{Backbone, BackboneConfig, Family};
use crate::tensor_file::{self, Tensors};
use crate::{Error, Init, Result, weights};

impl Backbone {
    /// With the weights of a published file, as floats. Also returns a hash of those that it took.
    pub fn pretrained(
        config: &BackboneConfig,
        file: &Path,
        device: &Device,
    ) -> Result<(Self, u64)> {
        config.check().map_err(Error::Architecture)?;
        let mut tensors = Tensors::new();
        for (name, data) in tensor_file::read_some(file, |name| rename::ours(config.network, name))?
        {
            tensors.extend(in_our_layout(config, name, data));
        }
        let checksum = tensor_file::checksum(&tensors);
        let floats = BackboneConfig { int8: false, ..config.clone() };
        let loaded = weights::assign(Self::new(&floats, &mut Init::new(0, device)), tensors);
        let wrong = |fault| Error::WrongWeights {
            path: file.into(),
            fault,
            expected: config.weights.source.clone(),
        };
        Ok((loaded.map_err(wrong)?.valid(), checksum))
    }
}

/// The tensors that a published one stands for. One of a wrong shape passes, to be named later.
fn in_our_layout(
    config: &BackboneConfig,
    name: String,
    data: TensorData,
) -> Vec<(String, TensorData)> {
    let (shape, cpu) = (data.shape().to_vec(), &Device::flex());
    let data = match (config.network, &shape[..]) {
        (_, &[rows, ..]) if name.contains(".qkv.") && rows % 3 == 0 => {
            let part_shape = [&[rows / 3], &shape[1..]].concat();
            let values: Vec<f32> = data.iter().collect();
            let parts =
                ["query", "key", "value"].into_iter().zip(values.chunks(values.len().max(3) / 3));
            return parts
                .map(|(part, values)| {
                    (
                        name.replace("qkv", part),
                        TensorData::new(values.to_vec(), part_shape.clone()),
                    )
                })
                .collect();
        }
        (Family::Transformer(sizes), _) if name == "position_embeddings" => {
            fit_positions(data, &sizes, config.side)
        }
        // Some ConvNeXts write a dense layer as a convolution of one pixel.
        (Family::ConvNext(_), &[outputs, inputs, 1, 1]) => {
            Tensor::<4>::from_data(data, cpu).reshape([outputs, inputs]).into_data()
        }
        (_, [_, _, _, _]) => Tensor::<4>::from_data(data, cpu).permute([0, 2, 3, 1]).into_data(),
        _ => data,
    };
    vec![(name, data)]
}

/// They may be published for another grid of patches. PyTorch resizes them as a picture, bicubically.
fn fit_positions(published: TensorData, config: &TransformerConfig, side: usize) -> TensorData {
    let (width, first, grid) = (config.width, usize::from(config.class_token), side / config.patch);
    let tokens = published.num_elements() / width;
    let from = tokens.saturating_sub(first).isqrt();
    if from == 0 || (from * from + first) * width != published.num_elements() {
        return published;
    }
    let values: Vec<f32> = published.iter().collect();
    let positions =
        Tensor::<3>::from_data(TensorData::new(values, [1, tokens, width]), &Device::flex());
    if from == grid {
        return positions.into_data();
    }
    let picture = positions.clone().narrow(1, first, from * from).reshape([1, from, from, width]);
    let options = InterpolateOptions::new(InterpolateMode::Bicubic)
        .with_align_corners(false)
        .with_output_size([grid, grid]);
    let of_patches =
        interpolate(picture.permute([0, 3, 1, 2]), options).permute([0, 2, 3, 1]).flatten(1, 2);
    let of_class = config.class_token.then(|| positions.narrow(1, 0, 1));
    Tensor::cat(of_class.into_iter().chain([of_patches]).collect(), 1).into_data()
}
