//! ResNet (He et al., "Deep Residual Learning for Image Recognition").

use burn::module::Module;
use burn::tensor::Tensor;
use purr_kernels::Activation::{self, Relu};
use purr_kernels::{Epilogue, Window, max_pool};
use serde::{Deserialize, Serialize};

use super::features::Collector;
use crate::Init;
use crate::layers::{BatchNorm, RoundableConv, global_average, one_by_one};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ResNetConfig {
    pub stem_width: usize,
    /// The blocks in each stage, and the channels that they put out.
    pub depths: [usize; 4],
    pub widths: [usize; 4],
    /// The channels inside each stage's blocks, if those are bottlenecks of three convolutions.
    pub bottlenecks: Option<[usize; 4]>,
}

#[derive(Module, Debug)]
pub struct ResNet {
    conv1: RoundableConv,
    bn1: BatchNorm,
    layer1: Vec<Block>,
    layer2: Vec<Block>,
    layer3: Vec<Block>,
    layer4: Vec<Block>,
}

impl ResNet {
    pub fn new(config: &ResNetConfig, init: &mut Init) -> Self {
        let mut inputs = config.stem_width;
        let (conv1, bn1) = conv_norm(3, inputs, Window::same(7, 2), init);
        let [layer1, layer2, layer3, layer4] = std::array::from_fn(|stage| {
            let (outputs, bottleneck) =
                (config.widths[stage], config.bottlenecks.map(|all| all[stage]));
            let block = |index| {
                // Every stage but the first opens by halving the picture's sides.
                let stride = if index == 0 && stage > 0 { 2 } else { 1 };
                Block::new(
                    std::mem::replace(&mut inputs, outputs),
                    bottleneck,
                    outputs,
                    stride,
                    init,
                )
            };
            (0..config.depths[stage]).map(block).collect()
        });
        Self { conv1, bn1, layer1, layer2, layer3, layer4 }
    }

    /// `[batch, side, side, 3]` to `[batch, channels]`
    pub fn forward(&self, pictures: Tensor<4>, collector: &mut Collector) -> Tensor<2> {
        let mut x = one_by_one(pictures, |pictures| {
            let stem = self.conv1.forward(pictures, self.bn1.folded(Activation::None));
            max_pool(stem, Window::same(3, 2), None, Relu)
        });
        for (index, stage) in
            [&self.layer1, &self.layer2, &self.layer3, &self.layer4].iter().enumerate()
        {
            x = stage.iter().fold(x, |x, block| block.forward(x));
            collector.see(index, &x);
        }
        global_average(x).flatten(1, 3)
    }

    /// Each with its name.
    pub fn convolutions(&mut self) -> Vec<(String, &mut RoundableConv)> {
        let mut all = vec![("conv1".to_owned(), &mut self.conv1)];
        let stages = [&mut self.layer1, &mut self.layer2, &mut self.layer3, &mut self.layer4];
        for (stage, blocks) in (1..).zip(stages) {
            for (block, Block { conv1, conv2, conv3, downsample, .. }) in
                blocks.iter_mut().enumerate()
            {
                let named = [
                    ("conv1", Some(conv1)),
                    ("conv2", Some(conv2)),
                    ("conv3", conv3.as_mut()),
                    ("downsample.0", downsample.as_mut().map(|(conv, _)| conv)),
                ];
                all.extend(named.into_iter().filter_map(|(name, conv)| {
                    Some((format!("layer{stage}.{block}.{name}"), conv?))
                }));
            }
        }
        all
    }
}

#[derive(Module, Debug)]
struct Block {
    conv1: RoundableConv,
    bn1: BatchNorm,
    conv2: RoundableConv,
    bn2: BatchNorm,
    conv3: Option<RoundableConv>,
    bn3: Option<BatchNorm>,
    downsample: Option<(RoundableConv, BatchNorm)>,
}

impl Block {
    fn new(
        inputs: usize,
        bottleneck: Option<usize>,
        outputs: usize,
        stride: usize,
        init: &mut Init,
    ) -> Self {
        let (inner, strided) = (bottleneck.unwrap_or(outputs), Window::same(3, stride));
        let [first, second] = match bottleneck {
            Some(_) => [Window::tiling(1), strided],
            None => [strided, Window::same(3, 1)],
        };
        let ((conv1, bn1), (conv2, bn2)) =
            (conv_norm(inputs, inner, first, init), conv_norm(inner, inner, second, init));
        let (conv3, bn3) =
            bottleneck.map(|_| conv_norm(inner, outputs, Window::tiling(1), init)).unzip();
        let downsample = (inputs != outputs || stride > 1)
            .then(|| conv_norm(inputs, outputs, Window::same(1, stride), init));
        Self { conv1, bn1, conv2, bn2, conv3, bn3, downsample }
    }

    fn forward(&self, input: Tensor<4>) -> Tensor<4> {
        let x = self.conv1.forward(input.clone(), self.bn1.folded(Relu));
        let shortcut = match &self.downsample {
            Some((conv, norm)) => conv.forward(input, norm.folded(Activation::None)),
            None => input,
        };
        let last = Epilogue { shortcut: Some(shortcut), ..Relu.into() };
        match self.conv3.as_ref().zip(self.bn3.as_ref()) {
            Some((conv3, bn3)) => {
                conv3.forward(self.conv2.forward(x, self.bn2.folded(Relu)), bn3.folded(last))
            }
            None => self.conv2.forward(x, self.bn2.folded(last)),
        }
    }
}

fn conv_norm(
    inputs: usize,
    outputs: usize,
    window: Window,
    init: &mut Init,
) -> (RoundableConv, BatchNorm) {
    (RoundableConv::new(inputs, outputs, window, init), BatchNorm::new(outputs, init))
}
