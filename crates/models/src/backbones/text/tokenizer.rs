//! Cutting a sentence into tokens, by SentencePiece's byte-pair encoding.

use std::collections::HashMap;
use std::path::Path;

use prost::Message;

use crate::{Error, Result};

const PADDING: usize = 0;
const END: usize = 1;

/// The part of SentencePiece's file that is needed.
#[derive(Message)]
struct StoredModel {
    #[prost(message, repeated, tag = 1)]
    pieces: Vec<StoredPiece>,
}

#[derive(Message)]
struct StoredPiece {
    #[prost(string, tag = 1)]
    text: String,
    #[prost(float, tag = 2)]
    score: f32,
}

pub struct Tokenizer {
    pieces: HashMap<String, Piece>,
}

#[derive(Clone, Copy)]
struct Piece {
    token: usize,
    /// Pieces with higher scores are joined first.
    score: f32,
}

impl Tokenizer {
    /// The tokens that every sentence is cut or padded to.
    pub const LENGTH: usize = 64;

    pub fn read(path: &Path) -> Result<Self> {
        let bytes =
            std::fs::read(path).map_err(|cause| Error::Read { path: path.into(), cause })?;
        let pieces = pieces_in(&bytes).filter(|pieces| !pieces.is_empty());
        Ok(Self { pieces: pieces.ok_or_else(|| Error::damaged(path, "it lists no tokens"))? })
    }

    pub fn tokens(&self, sentence: &str) -> Vec<usize> {
        let letters = sentence.to_lowercase().replace(' ', "▁");
        let mut parts: Vec<String> = letters.chars().map(String::from).collect();
        while let Some(at) = self.best_pair(&parts) {
            let second = parts.remove(at + 1);
            parts[at] += &second;
        }
        let tokens = parts.iter().flat_map(|part| self.spelled(part));
        let mut tokens: Vec<_> = tokens.take(Self::LENGTH - 1).chain([END]).collect();
        tokens.resize(Self::LENGTH, PADDING);
        tokens
    }

    /// Where the two neighbours start that make the best piece. Of equals, the first.
    fn best_pair(&self, parts: &[String]) -> Option<usize> {
        let pairs = parts.windows(2).enumerate();
        let scores = pairs.filter_map(|(at, pair)| Some((at, self.pieces.get(&pair.concat())?)));
        scores.min_by(|(_, a), (_, b)| b.score.total_cmp(&a.score)).map(|(at, _)| at)
    }

    /// A letter that is no piece is spelled by its bytes.
    fn spelled(&self, part: &str) -> Vec<usize> {
        let token = |text: &str| self.pieces.get(text).map(|piece| piece.token);
        let bytes = || part.bytes().filter_map(|byte| token(&format!("<0x{byte:02X}>"))).collect();
        token(part).map_or_else(bytes, |token| vec![token])
    }
}

fn pieces_in(file: &[u8]) -> Option<HashMap<String, Piece>> {
    let pieces = StoredModel::decode(file).ok()?.pieces.into_iter().enumerate();
    Some(
        pieces.map(|(token, StoredPiece { text, score })| (text, Piece { token, score })).collect(),
    )
}
