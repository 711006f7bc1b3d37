//! DINOv2-small (Oquab et al., "DINOv2: Learning Robust Visual Features without Supervision").
//!
//! A vision transformer. Each 14x14 patch of the picture is a token, and one more token, the class
//! token, gathers what the others saw.

use burn::module::{Module, Param};
use burn::tensor::module::interpolate;
use burn::tensor::ops::{InterpolateMode, InterpolateOptions};
use burn::tensor::{Device, Tensor, TensorData};
use purr_kernels::{Activation, Epilogue, Window, attention, layer_norm};

use crate::Init;
use crate::layers::{Conv, Dense};
use crate::tensor_file::Tensors;

pub const WIDTH: usize = 384;
pub const MLP_WIDTH: usize = 4 * WIDTH;
pub const TOKENS: usize = GRID * GRID + 1;
const PATCH: usize = 14;
const GRID: usize = 16;
const DEPTH: usize = 12;
const HEADS: usize = 6;

#[derive(Module, Debug)]
pub struct DinoV2 {
    projection: Conv,
    cls_token: Param<Tensor<3>>,
    position_embeddings: Param<Tensor<3>>,
    layer: Vec<Block>,
    layernorm: LayerNorm,
}

impl DinoV2 {
    pub fn new(init: &mut Init) -> Self {
        Self {
            projection: Conv::new(3, WIDTH, Window::tiling(PATCH), init).with_bias(init),
            cls_token: init.filled([1, 1, WIDTH], 0.0),
            position_embeddings: init.filled([1, TOKENS, WIDTH], 0.0),
            layer: (0..DEPTH).map(|_| Block::new(init)).collect(),
            layernorm: LayerNorm::new(init),
        }
    }

    /// `[batch, 224, 224, 3]` to `[batch, 384]`
    pub fn forward(&self, pictures: Tensor<4>) -> Tensor<2> {
        let (batch, device) = (pictures.dims()[0], pictures.device());
        let patches: Tensor<3> =
            self.projection.forward(pictures, Epilogue::default()).flatten(1, 2);
        let first = |tokens: Tensor<3>| tokens.select(1, Tensor::from_ints([0], &device));
        // One class token a picture, made without naming the batch size, which an export leaves open.
        let class_tokens = first(patches.clone()) * 0.0 + self.cls_token.val();
        let mut tokens =
            Tensor::cat(vec![class_tokens, patches], 1) + self.position_embeddings.val();
        for (index, block) in self.layer.iter().enumerate() {
            tokens = block.attend(tokens);
            // Nothing reads the patches after the last attention.
            if index == DEPTH - 1 {
                tokens = first(tokens);
            }
            tokens = block.refine(tokens);
        }
        self.layernorm.forward(tokens).reshape([batch, WIDTH])
    }
}

#[derive(Module, Debug)]
struct Block {
    norm1: LayerNorm,
    query: Dense,
    key: Dense,
    value: Dense,
    output: Dense,
    layer_scale1: Param<Tensor<1>>,
    norm2: LayerNorm,
    fc1: Dense,
    fc2: Dense,
    layer_scale2: Param<Tensor<1>>,
}

impl Block {
    fn new(init: &mut Init) -> Self {
        Self {
            norm1: LayerNorm::new(init),
            query: Dense::new(WIDTH, WIDTH, 1.0, init),
            key: Dense::new(WIDTH, WIDTH, 1.0, init),
            value: Dense::new(WIDTH, WIDTH, 1.0, init),
            output: Dense::new(WIDTH, WIDTH, 1.0, init),
            layer_scale1: init.filled([WIDTH], 1.0),
            norm2: LayerNorm::new(init),
            fc1: Dense::new(WIDTH, MLP_WIDTH, 1.0, init),
            fc2: Dense::new(MLP_WIDTH, WIDTH, 1.0, init),
            layer_scale2: init.filled([WIDTH], 1.0),
        }
    }

    /// Every token takes something from the others.
    fn attend(&self, tokens: Tensor<3>) -> Tensor<3> {
        let normal = self.norm1.forward(tokens.clone());
        let inputs = [&self.query, &self.key, &self.value]
            .map(|layer| layer.apply(normal.clone(), Epilogue::default()));
        self.output.apply(attention(inputs, HEADS), added_to(tokens, &self.layer_scale1))
    }

    /// Every token goes through a small network by itself.
    fn refine(&self, tokens: Tensor<3>) -> Tensor<3> {
        let hidden = self.fc1.apply(self.norm2.forward(tokens.clone()), Activation::Gelu.into());
        self.fc2.apply(hidden, added_to(tokens, &self.layer_scale2))
    }
}

fn added_to(tokens: Tensor<3>, scale: &Param<Tensor<1>>) -> Epilogue<3> {
    Epilogue { scale: Some(scale.val()), shortcut: Some(tokens), ..Epilogue::default() }
}

#[derive(Module, Debug)]
struct LayerNorm {
    weight: Param<Tensor<1>>,
    bias: Param<Tensor<1>>,
}

impl LayerNorm {
    fn new(init: &mut Init) -> Self {
        Self { weight: init.filled([WIDTH], 1.0), bias: init.filled([WIDTH], 0.0) }
    }

    fn forward(&self, tokens: Tensor<3>) -> Tensor<3> {
        layer_norm(tokens, self.weight.val(), self.bias.val(), 1e-6)
    }
}

/// Shortens the published names, and fits the position embeddings to our picture size.
pub fn adapt(published: Tensors) -> Tensors {
    const WRAPPERS: [&str; 7] =
        ["embeddings", "patch_embeddings", "encoder", "attention", "dense", "mlp", "lambda1"];
    let adapt_one = |(name, data): (String, TensorData)| {
        let name =
            name.split('.').filter(|part| !WRAPPERS.contains(part)).collect::<Vec<_>>().join(".");
        let data = if name == "position_embeddings" { resize_positions(data) } else { data };
        (name, data)
    };
    published.into_iter().map(adapt_one).collect()
}

/// They are published for a 37x37 grid of patches, and PyTorch resizes them as a picture, bicubically.
fn resize_positions(published: TensorData) -> TensorData {
    const PUBLISHED: usize = 37;
    if published.shape()[..] != [1, PUBLISHED * PUBLISHED + 1, WIDTH] {
        return published;
    }
    let positions = Tensor::<3>::from_data(published, &Device::flex());
    let of_class = positions.clone().narrow(1, 0, 1);
    let grid =
        positions.narrow(1, 1, PUBLISHED * PUBLISHED).reshape([1, PUBLISHED, PUBLISHED, WIDTH]);
    let options = InterpolateOptions::new(InterpolateMode::Bicubic)
        .with_align_corners(false)
        .with_output_size([GRID, GRID]);
    let of_patches =
        interpolate(grid.permute([0, 3, 1, 2]), options).permute([0, 2, 3, 1]).flatten(1, 2);
    Tensor::cat(vec![of_class, of_patches], 1).into_data()
}
