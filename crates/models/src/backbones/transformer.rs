//! The vision transformer (Dosovitskiy et al., "An Image is Worth 16x16 Words"), of which DINOv2 and
//! SigLIP are two kinds. Each patch of the picture is a token.

use burn::module::{Module, Param};
use burn::tensor::Tensor;
use purr_kernels::{Activation, Epilogue, Window, attention};
use serde::{Deserialize, Serialize};

use super::features::Collector;
use crate::Init;
use crate::layers::{Conv, LayerNorm, Projection};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TransformerConfig {
    pub patch: usize,
    pub width: usize,
    pub depth: usize,
    pub heads: usize,
    pub mlp_width: usize,
    /// Of the layer norms.
    pub epsilon: f32,
    /// Whether GELU is its approximation by the hyperbolic tangent.
    pub tanh_gelu: bool,
    /// Whether each block scales what it adds to the tokens, channel by channel.
    pub layer_scale: bool,
    /// Whether one more token gathers what the others saw. If not, a last attention pools them.
    pub class_token: bool,
}

impl TransformerConfig {
    pub fn tokens(&self, side: usize) -> usize {
        (side / self.patch).pow(2) + usize::from(self.class_token)
    }

    fn norm(&self, init: &mut Init) -> LayerNorm {
        LayerNorm::new(self.width, self.epsilon, init)
    }
}

#[derive(Module, Debug)]
pub struct Transformer {
    projection: Conv,
    cls_token: Option<Param<Tensor<3>>>,
    position_embeddings: Param<Tensor<3>>,
    layer: Vec<Block>,
    layernorm: LayerNorm,
    pool: Option<AttentionPool>,
}

impl Transformer {
    pub fn new(config: &TransformerConfig, side: usize, init: &mut Init) -> Self {
        Self {
            projection: Conv::new(3, config.width, Window::tiling(config.patch), init)
                .with_bias(init),
            cls_token: config.class_token.then(|| init.filled([1, 1, config.width], 0.0)),
            position_embeddings: init.filled([1, config.tokens(side), config.width], 0.0),
            layer: (0..config.depth).map(|_| Block::new(config, init)).collect(),
            layernorm: config.norm(init),
            pool: (!config.class_token).then(|| AttentionPool::new(config, init)),
        }
    }

    /// `[batch, side, side, 3]` to `[batch, width]`
    pub fn forward(&self, pictures: Tensor<4>, collector: &mut Collector) -> Tensor<2> {
        let mut tokens: Tensor<3> =
            self.projection.forward(pictures, Epilogue::default()).flatten(1, 2);
        if let Some(class_token) = &self.cls_token {
            tokens = Tensor::cat(vec![for_each_picture(class_token, &tokens), tokens], 1);
        }
        tokens = tokens + self.position_embeddings.val();
        for (index, block) in self.layer.iter().enumerate() {
            // Nothing reads the patches after the last attention.
            let is_last = index + 1 == self.layer.len() && self.pool.is_none();
            tokens = if is_last { block.attend_first(tokens) } else { block.attend(tokens) };
            tokens = block.refine(tokens);
            collector.see(index, &tokens);
        }
        tokens = self.layernorm.forward(tokens);
        match &self.pool {
            Some(pool) => pool.forward(tokens).flatten(1, 2),
            None => tokens.flatten(1, 2),
        }
    }

    /// Each with the index of its block, and its name.
    pub fn projections(&mut self) -> Vec<(usize, String, &mut Projection)> {
        let last = self.layer.len() - 1;
        let blocks = self
            .layer
            .iter_mut()
            .enumerate()
            .map(|(index, block)| (index, format!("layer.{index}"), &mut block.inner));
        let pool = self.pool.as_mut().map(|pool| (last, "pool".to_owned(), &mut pool.inner));
        let mut all = Vec::new();
        for (index, block, Sublayers { query, key, value, output, fc1, fc2, .. }) in
            blocks.chain(pool)
        {
            let named = [
                ("query", query),
                ("key", key),
                ("value", value),
                ("output", output),
                ("fc1", fc1),
                ("fc2", fc2),
            ];
            all.extend(
                named.map(|(name, projection)| (index, format!("{block}.{name}"), projection)),
            );
        }
        all
    }
}

/// Attention, and a small network that each token goes through by itself.
#[derive(Module, Debug)]
struct Sublayers {
    query: Projection,
    key: Projection,
    value: Projection,
    output: Projection,
    norm2: LayerNorm,
    fc1: Projection,
    fc2: Projection,
    heads: usize,
    #[module(skip)]
    activation: Activation,
}

impl Sublayers {
    fn new(config: &TransformerConfig, init: &mut Init) -> Self {
        let TransformerConfig { width, mlp_width, heads, .. } = *config;
        let [query, key, value, output] = [(); 4].map(|()| Projection::new(width, width, init));
        let (fc1, fc2) =
            (Projection::new(width, mlp_width, init), Projection::new(mlp_width, width, init));
        let activation = if config.tanh_gelu { Activation::GeluTanh } else { Activation::Gelu };
        Self { query, key, value, output, norm2: config.norm(init), fc1, fc2, heads, activation }
    }

    /// What the tokens that are `asking`, or else all of them, take from `tokens`.
    fn attention(
        &self,
        asking: Option<Tensor<3>>,
        tokens: Tensor<3>,
        then: Epilogue<3>,
    ) -> Tensor<3> {
        let inputs = match asking {
            None => Projection::forward_each([&self.query, &self.key, &self.value], tokens),
            Some(asking) => {
                let [keys, values] = Projection::forward_each([&self.key, &self.value], tokens);
                [self.query.forward(asking), keys, values]
            }
        };
        self.output.apply(attention(inputs, self.heads), then)
    }

    fn mlp(&self, tokens: Tensor<3>, then: Epilogue<3>) -> Tensor<3> {
        Projection::mlp([&self.fc1, &self.fc2], self.activation, self.norm2.forward(tokens), then)
    }
}

#[derive(Module, Debug)]
pub(super) struct Block {
    norm1: LayerNorm,
    inner: Sublayers,
    layer_scale1: Option<Param<Tensor<1>>>,
    layer_scale2: Option<Param<Tensor<1>>>,
}

impl Block {
    pub fn new(config: &TransformerConfig, init: &mut Init) -> Self {
        let [layer_scale1, layer_scale2] =
            [(); 2].map(|()| config.layer_scale.then(|| init.filled([config.width], 1.0)));
        Self {
            norm1: config.norm(init),
            inner: Sublayers::new(config, init),
            layer_scale1,
            layer_scale2,
        }
    }

    /// Every token takes something from the others.
    pub fn attend(&self, tokens: Tensor<3>) -> Tensor<3> {
        let normal = self.norm1.forward(tokens.clone());
        self.inner.attention(None, normal, added_to(tokens, &self.layer_scale1))
    }

    /// The same, for the first token alone.
    fn attend_first(&self, tokens: Tensor<3>) -> Tensor<3> {
        let normal = self.norm1.forward(tokens.clone());
        let added = added_to(first(tokens), &self.layer_scale1);
        self.inner.attention(Some(first(normal.clone())), normal, added)
    }

    pub fn refine(&self, tokens: Tensor<3>) -> Tensor<3> {
        self.inner.mlp(tokens.clone(), added_to(tokens, &self.layer_scale2))
    }
}

/// One learned query asks all the tokens.
#[derive(Module, Debug)]
struct AttentionPool {
    probe: Param<Tensor<3>>,
    inner: Sublayers,
}

impl AttentionPool {
    fn new(config: &TransformerConfig, init: &mut Init) -> Self {
        Self { probe: init.filled([1, 1, config.width], 0.0), inner: Sublayers::new(config, init) }
    }

    fn forward(&self, tokens: Tensor<3>) -> Tensor<3> {
        let pooled = self.inner.attention(
            Some(for_each_picture(&self.probe, &tokens)),
            tokens,
            Epilogue::default(),
        );
        self.inner.mlp(pooled.clone(), added_to(pooled, &None))
    }
}

fn added_to(tokens: Tensor<3>, scale: &Option<Param<Tensor<1>>>) -> Epilogue<3> {
    Epilogue {
        scale: scale.as_ref().map(Param::val),
        shortcut: Some(tokens),
        ..Epilogue::default()
    }
}

fn first(tokens: Tensor<3>) -> Tensor<3> {
    tokens.narrow(1, 0, 1)
}

/// Repeats `token` without naming the batch size, which an export leaves open.
fn for_each_picture(token: &Param<Tensor<3>>, tokens: &Tensor<3>) -> Tensor<3> {
    first(tokens.clone().detach()) * 0.0 + token.val()
}
