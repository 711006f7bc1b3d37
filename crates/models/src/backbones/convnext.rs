//! ConvNeXt (Liu et al., "A ConvNet for the 2020s").

use burn::module::{Module, Param};
use burn::tensor::Tensor;
use purr_kernels::{Activation, Epilogue, Window};
use serde::{Deserialize, Serialize};

use super::features::Collector;
use crate::Init;
use crate::layers::{Conv, LayerNorm, Projection, global_average};

const EPSILON: f32 = 1e-6;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ConvNextConfig {
    /// The blocks in each stage, and their channels.
    pub depths: [usize; 4],
    pub widths: [usize; 4],
    /// Of the last layer norm.
    pub epsilon: f32,
}

#[derive(Module, Debug)]
pub struct ConvNext {
    stem: (Conv, LayerNorm),
    stages: Vec<Stage>,
    norm: LayerNorm,
}

#[derive(Module, Debug)]
struct Stage {
    downsample: Option<(LayerNorm, Conv)>,
    blocks: Vec<Block>,
}

impl ConvNext {
    pub fn new(config: &ConvNextConfig, init: &mut Init) -> Self {
        let ConvNextConfig { depths, widths, epsilon } = *config;
        let stage = |index: usize| Stage {
            downsample: index.checked_sub(1).map(|before| {
                let conv = Conv::new(widths[before], widths[index], Window::tiling(2), init)
                    .with_bias(init);
                (LayerNorm::new(widths[before], EPSILON, init), conv)
            }),
            blocks: (0..depths[index]).map(|_| Block::new(widths[index], init)).collect(),
        };
        Self {
            stages: (0..4).map(stage).collect(),
            stem: (
                Conv::new(3, widths[0], Window::tiling(4), init).with_bias(init),
                LayerNorm::new(widths[0], EPSILON, init),
            ),
            norm: LayerNorm::new(widths[3], epsilon, init),
        }
    }

    /// `[batch, side, side, 3]` to `[batch, channels]`
    pub fn forward(&self, pictures: Tensor<4>, collector: &mut Collector) -> Tensor<2> {
        let mut x = self.stem.1.forward(self.stem.0.forward(pictures, Epilogue::default()));
        for (index, stage) in self.stages.iter().enumerate() {
            if let Some((norm, conv)) = &stage.downsample {
                x = conv.forward(norm.forward(x), Epilogue::default());
            }
            x = stage.blocks.iter().fold(x, |x, block| block.forward(x));
            collector.see(index, &x);
        }
        self.norm.forward(global_average(x).flatten(1, 3))
    }

    /// Each with the index of its stage, and its name.
    pub fn projections(&mut self) -> Vec<(usize, String, &mut Projection)> {
        let mut all = Vec::new();
        for (stage, Stage { blocks, .. }) in self.stages.iter_mut().enumerate() {
            for (block, Block { fc1, fc2, .. }) in blocks.iter_mut().enumerate() {
                let name = |layer| format!("stages.{stage}.blocks.{block}.{layer}");
                all.extend([(stage, name("fc1"), fc1), (stage, name("fc2"), fc2)]);
            }
        }
        all
    }
}

/// A wide filter for each channel, then a small network for each pixel.
#[derive(Module, Debug)]
struct Block {
    conv_dw: Conv,
    norm: LayerNorm,
    fc1: Projection,
    fc2: Projection,
    gamma: Param<Tensor<1>>,
}

impl Block {
    fn new(width: usize, init: &mut Init) -> Self {
        Self {
            conv_dw: Conv::depthwise(width, Window::same(7, 1), init).with_bias(init),
            norm: LayerNorm::new(width, EPSILON, init),
            fc1: Projection::new(width, 4 * width, init),
            fc2: Projection::new(4 * width, width, init),
            gamma: init.filled([width], 1.0),
        }
    }

    fn forward(&self, input: Tensor<4>) -> Tensor<4> {
        let filtered = self.norm.forward(self.conv_dw.forward(input.clone(), Epilogue::default()));
        let added = Epilogue {
            scale: Some(self.gamma.val()),
            shortcut: Some(input),
            ..Epilogue::default()
        };
        Projection::mlp([&self.fc1, &self.fc2], Activation::Gelu, filtered, added)
    }
}
