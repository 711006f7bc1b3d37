//! MobileNetV3-Large (Howard et al., "Searching for MobileNetV3").

use burn::module::Module;
use burn::tensor::Tensor;
use purr_kernels::Activation::{self, HardSigmoid, HardSwish, Relu};
use purr_kernels::{Epilogue, Window};

use super::features::Collector;
use crate::Init;
use crate::layers::{BatchNorm, Conv, global_average, one_by_one};

const FEATURES: usize = 1280;
const STEM_WIDTH: usize = 16;
const LAST_WIDTH: usize = 960;
const POINTWISE: Window = Window::tiling(1);

/// Inverted residual blocks that share an output width. The first one takes the stride.
struct StageConfig {
    size: usize,
    stride: usize,
    outputs: usize,
    /// The width inside each block.
    expanded: &'static [usize],
    excites: bool,
    activation: Activation,
}

#[rustfmt::skip]
const STAGES: [StageConfig; 5] = [
    StageConfig { size: 3, stride: 2, outputs: 24,  expanded: &[64, 72],             excites: false, activation: Relu },
    StageConfig { size: 5, stride: 2, outputs: 40,  expanded: &[72, 120, 120],       excites: true,  activation: Relu },
    StageConfig { size: 3, stride: 2, outputs: 80,  expanded: &[240, 200, 184, 184], excites: false, activation: HardSwish },
    StageConfig { size: 3, stride: 1, outputs: 112, expanded: &[480, 672],           excites: true,  activation: HardSwish },
    StageConfig { size: 5, stride: 2, outputs: 160, expanded: &[672, 960, 960],      excites: true,  activation: HardSwish },
];

#[derive(Module, Debug)]
pub struct MobileNetV3 {
    conv_stem: Conv,
    bn1: BatchNorm,
    blocks: Vec<Vec<Block>>,
    conv_head: Conv,
}

#[derive(Module, Debug)]
#[allow(clippy::large_enum_variant)]
enum Block {
    Separable(Separable),
    InvertedResidual(InvertedResidual),
    Widen(Widen),
}

impl MobileNetV3 {
    pub fn new(init: &mut Init) -> Self {
        let mut blocks = vec![vec![Block::Separable(Separable::new(init))]];
        let mut inputs = STEM_WIDTH;
        for stage in &STAGES {
            let block = |index| {
                let block = InvertedResidual::new(stage, index, inputs, init);
                inputs = stage.outputs;
                Block::InvertedResidual(block)
            };
            blocks.push((0..stage.expanded.len()).map(block).collect());
        }
        let widen = Widen {
            conv: Conv::new(inputs, LAST_WIDTH, POINTWISE, init),
            bn1: BatchNorm::new(LAST_WIDTH, init),
        };
        blocks.push(vec![Block::Widen(widen)]);
        Self {
            conv_stem: Conv::new(3, STEM_WIDTH, Window::same(3, 2), init),
            bn1: BatchNorm::new(STEM_WIDTH, init),
            blocks,
            conv_head: Conv::new(LAST_WIDTH, FEATURES, POINTWISE, init).with_bias(init),
        }
    }

    /// The channels after each stage that has its own features, and at the end.
    pub fn widths() -> Vec<usize> {
        STAGES[1..4].iter().map(|stage| stage.outputs).chain([FEATURES]).collect()
    }

    /// `[batch, side, side, 3]` to `[batch, 1280]`
    pub fn forward(&self, pictures: Tensor<4>, collector: &mut Collector) -> Tensor<2> {
        // The early stages have large pictures and few weights, and the late ones the reverse.
        let (early, late) = self.blocks.split_at(2);
        let mut x = one_by_one(pictures, |pictures| {
            let stem = self.conv_stem.forward(pictures, self.bn1.folded(HardSwish));
            early.iter().fold(stem, |x, stage| run_stage(stage, x))
        });
        for (index, stage) in late.iter().enumerate() {
            x = run_stage(stage, x);
            collector.see(index, &x);
        }
        self.conv_head.forward(global_average(x), HardSwish.into()).flatten(1, 3)
    }
}

fn run_stage(stage: &[Block], input: Tensor<4>) -> Tensor<4> {
    stage.iter().fold(input, |x, block| match block {
        Block::Separable(block) => block.forward(x),
        Block::InvertedResidual(block) => block.forward(x),
        Block::Widen(block) => block.conv.forward(x, block.bn1.folded(HardSwish)),
    })
}

#[derive(Module, Debug)]
struct Widen {
    conv: Conv,
    bn1: BatchNorm,
}

/// The first block, which does not expand.
#[derive(Module, Debug)]
struct Separable {
    conv_dw: Conv,
    bn1: BatchNorm,
    conv_pw: Conv,
    bn2: BatchNorm,
}

impl Separable {
    fn new(init: &mut Init) -> Self {
        Self {
            conv_dw: Conv::depthwise(STEM_WIDTH, Window::same(3, 1), init),
            bn1: BatchNorm::new(STEM_WIDTH, init),
            conv_pw: Conv::new(STEM_WIDTH, STEM_WIDTH, POINTWISE, init),
            bn2: BatchNorm::new(STEM_WIDTH, init),
        }
    }

    fn forward(&self, input: Tensor<4>) -> Tensor<4> {
        let filtered = self.conv_dw.forward(input.clone(), self.bn1.folded(Relu));
        self.conv_pw.forward(
            filtered,
            self.bn2.folded(Epilogue { shortcut: Some(input), ..Epilogue::default() }),
        )
    }
}

/// Expands the channels, filters each on its own, and projects them back.
#[derive(Module, Debug)]
struct InvertedResidual {
    conv_pw: Conv,
    bn1: BatchNorm,
    conv_dw: Conv,
    bn2: BatchNorm,
    se: Option<SqueezeExcite>,
    conv_pwl: Conv,
    bn3: BatchNorm,
    #[module(skip)]
    activation: Activation,
    has_shortcut: bool,
}

impl InvertedResidual {
    fn new(stage: &StageConfig, index: usize, inputs: usize, init: &mut Init) -> Self {
        let (expanded, stride) = (stage.expanded[index], if index == 0 { stage.stride } else { 1 });
        Self {
            conv_pw: Conv::new(inputs, expanded, POINTWISE, init),
            bn1: BatchNorm::new(expanded, init),
            conv_dw: Conv::depthwise(expanded, Window::same(stage.size, stride), init),
            bn2: BatchNorm::new(expanded, init),
            se: stage.excites.then(|| SqueezeExcite::new(expanded, init)),
            conv_pwl: Conv::new(expanded, stage.outputs, POINTWISE, init),
            bn3: BatchNorm::new(stage.outputs, init),
            activation: stage.activation,
            has_shortcut: index > 0,
        }
    }

    fn forward(&self, input: Tensor<4>) -> Tensor<4> {
        let shortcut = self.has_shortcut.then(|| input.clone());
        let mut x = self.conv_pw.forward(input, self.bn1.folded(self.activation));
        x = self.conv_dw.forward(x, self.bn2.folded(self.activation));
        if let Some(se) = &self.se {
            x = se.forward(x);
        }
        self.conv_pwl.forward(x, self.bn3.folded(Epilogue { shortcut, ..Epilogue::default() }))
    }
}

/// Turns each channel up or down by what the whole picture holds.
#[derive(Module, Debug)]
struct SqueezeExcite {
    conv_reduce: Conv,
    conv_expand: Conv,
}

impl SqueezeExcite {
    fn new(channels: usize, init: &mut Init) -> Self {
        let squeezed = (channels / 4).next_multiple_of(8);
        Self {
            conv_reduce: Conv::new(channels, squeezed, POINTWISE, init).with_bias(init),
            conv_expand: Conv::new(squeezed, channels, POINTWISE, init).with_bias(init),
        }
    }

    fn forward(&self, input: Tensor<4>) -> Tensor<4> {
        let squeezed = self.conv_reduce.forward(global_average(input.clone()), Relu.into());
        input * self.conv_expand.forward(squeezed, HardSigmoid.into())
    }
}
