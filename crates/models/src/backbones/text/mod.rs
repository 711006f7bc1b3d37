//! SigLIP 2's text tower, which puts a sentence near the pictures that it describes.

mod published;
mod tokenizer;

use std::path::{Path, PathBuf};

use burn::module::{Module, Param};
use burn::tensor::{Device, Tensor, TensorData};

pub use self::published::TokenBlock;
pub use self::tokenizer::Tokenizer;
use super::Family;
use super::catalog::SIGLIP_BASE;
use super::import::rename;
use super::transformer::Block;
use crate::layers::{LayerNorm, Projection};
use crate::tensor_file::{self, Tensors};
use crate::{Error, Init, Result, in_batches, read_values, weights};

const SENTENCES_AT_ONCE: usize = 32;

/// All but its table of tokens, of which a sentence needs only a few rows.
#[derive(Module, Debug)]
pub struct TextTower {
    position_embeddings: Param<Tensor<2>>,
    layer: Vec<Block>,
    layernorm: LayerNorm,
    head: Projection,
}

impl TextTower {
    pub const WIDTH: usize = SIGLIP_BASE.width;

    /// From `files` that between them hold the published tensors.
    pub fn pretrained(files: &[PathBuf], device: &Device) -> Result<Self> {
        let mut tensors = Tensors::new();
        for file in files {
            tensors.append(&mut tensor_file::read_some(file, our_name)?);
        }
        let init = &mut Init::new(0, device);
        let tower = Self {
            position_embeddings: init.filled([Tokenizer::LENGTH, Self::WIDTH], 0.0),
            layer: (0..SIGLIP_BASE.depth).map(|_| Block::new(&SIGLIP_BASE, init)).collect(),
            layernorm: LayerNorm::new(Self::WIDTH, SIGLIP_BASE.epsilon, init),
            head: Projection::new(Self::WIDTH, Self::WIDTH, init),
        };
        let file = files.last().map_or(Path::new(""), PathBuf::as_path);
        Ok(weights::assign(tower, tensors).map_err(|fault| Error::damaged(file, fault))?.valid())
    }

    /// Given each token's row of the table, sentence after sentence, a row of length 1 for each.
    pub fn embed(&self, token_rows: &[f32]) -> Result<Vec<f32>> {
        let (size, device) =
            (Tokenizer::LENGTH * Self::WIDTH, self.position_embeddings.lazy_device());
        let mut all = Vec::new();
        for some in in_batches(token_rows.len() / size, SENTENCES_AT_ONCE) {
            let values = token_rows[some.start * size..some.end * size].to_vec();
            let data = TensorData::new(values, [some.len(), Tokenizer::LENGTH, Self::WIDTH]);
            all.extend(read_values(self.forward(Tensor::from_data(data, &device)))?);
        }
        Ok(all)
    }

    /// `[sentences, tokens, width]` to `[sentences, width]`
    fn forward(&self, tokens: Tensor<3>) -> Tensor<2> {
        let mut tokens = tokens + self.position_embeddings.val().unsqueeze();
        for block in &self.layer {
            tokens = block.refine(block.attend(tokens));
        }
        // The last token speaks for the sentence, even where it is padding.
        let last: Tensor<2> = tokens.narrow(1, Tokenizer::LENGTH - 1, 1).flatten(1, 2);
        let embeddings = self.head.forward(self.layernorm.forward(last));
        embeddings.clone() / embeddings.square().sum_dim(1).sqrt()
    }
}

fn our_name(published: &str) -> Option<String> {
    match published.strip_prefix("text_model.")? {
        "embeddings.token_embedding.weight" => None,
        name if name.starts_with("head.") => Some(name.into()),
        name => rename::ours(
            Family::Transformer(SIGLIP_BASE),
            &name.replace("final_layer_norm", "norm"),
        ),
    }
}
