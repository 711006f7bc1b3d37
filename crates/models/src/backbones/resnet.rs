//! ResNet-18 (He et al., "Deep Residual Learning for Image Recognition").

use burn::module::Module;
use burn::tensor::Tensor;
use purr_kernels::Activation::{self, Relu};
use purr_kernels::{Epilogue, Window, max_pool};

use crate::Init;
use crate::layers::{BatchNorm, Conv, global_average, one_by_one};

pub const FEATURES: usize = 512;

#[derive(Module, Debug)]
pub struct ResNet18 {
    conv1: Conv,
    bn1: BatchNorm,
    layer1: Vec<Block>,
    layer2: Vec<Block>,
    layer3: Vec<Block>,
    layer4: Vec<Block>,
}

impl ResNet18 {
    pub fn new(init: &mut Init) -> Self {
        let stage = |inputs, outputs, init: &mut Init| {
            vec![Block::new(inputs, outputs, init), Block::new(outputs, outputs, init)]
        };
        Self {
            conv1: Conv::new(3, 64, Window::same(7, 2), init),
            bn1: BatchNorm::new(64, init),
            layer1: stage(64, 64, init),
            layer2: stage(64, 128, init),
            layer3: stage(128, 256, init),
            layer4: stage(256, FEATURES, init),
        }
    }

    /// `[batch, 224, 224, 3]` to `[batch, 512]`
    pub fn forward(&self, pictures: Tensor<4>) -> Tensor<2> {
        let stem = one_by_one(pictures, |pictures| {
            let stem = self.conv1.forward(pictures, self.bn1.folded(Activation::None));
            max_pool(stem, Window::same(3, 2), None, Relu)
        });
        let blocks = [&self.layer1, &self.layer2, &self.layer3, &self.layer4].into_iter().flatten();
        global_average(blocks.fold(stem, |x, block| block.forward(x))).flatten(1, 3)
    }
}

#[derive(Module, Debug)]
struct Block {
    conv1: Conv,
    bn1: BatchNorm,
    conv2: Conv,
    bn2: BatchNorm,
    downsample: Option<(Conv, BatchNorm)>,
}

impl Block {
    /// A block that widens the picture also halves its sides.
    fn new(inputs: usize, outputs: usize, init: &mut Init) -> Self {
        let widens = inputs != outputs;
        Self {
            conv1: Conv::new(inputs, outputs, Window::same(3, if widens { 2 } else { 1 }), init),
            bn1: BatchNorm::new(outputs, init),
            conv2: Conv::new(outputs, outputs, Window::same(3, 1), init),
            bn2: BatchNorm::new(outputs, init),
            downsample: widens.then(|| {
                (
                    Conv::new(inputs, outputs, Window::same(1, 2), init),
                    BatchNorm::new(outputs, init),
                )
            }),
        }
    }

    fn forward(&self, input: Tensor<4>) -> Tensor<4> {
        let halfway = self.conv1.forward(input.clone(), self.bn1.folded(Relu));
        let shortcut = match &self.downsample {
            Some((conv, norm)) => conv.forward(input, norm.folded(Activation::None)),
            None => input,
        };
        self.conv2
            .forward(halfway, self.bn2.folded(Epilogue { shortcut: Some(shortcut), ..Relu.into() }))
    }
}
