//! Where the text tower lies in SigLIP 2's published files. Each part has its SHA-256.

use std::ops::Range;

use super::{TextTower, Tokenizer};

const TABLE_START: u64 = 245_640;
const TOKENS_IN_BLOCK: usize = 1024;
const ROW_BYTES: usize = TextTower::WIDTH * size_of::<f32>();

impl TextTower {
    /// The runs of tensors on either side of the table of tokens.
    pub const PARTS: [(Range<u64>, &str); 2] = [
        (49_024..TABLE_START, "cf5de202a4d6a2bac623d8670238393fbe5475054d545ca80acd740eab090473"),
        (
            786_677_640..1_129_264_008,
            "c28783ad42ad27cc54dfc4f69b9ee3effdf05ca4fef02238f51bf1d0c19b3102",
        ),
    ];
    /// What the cosine of a picture and a sentence is multiplied by, to make a logit.
    pub const LOGIT_SCALE: f32 = 112.67;
}

impl Tokenizer {
    pub const FILE: (&str, &str) =
        ("tokenizer.model", "61a7b147390c64585d6c3543dd6fc636906c9af3865a5548f27f31aee1d4c8e2");
}

/// The 3 MB of the 786 MB table that hold one token's row.
pub struct TokenBlock {
    pub index: usize,
    /// In the published file.
    pub bytes: Range<u64>,
    pub sha256: &'static str,
    /// Where the token's row starts, in bytes from the block's start.
    pub row_offset: u64,
}

impl TokenBlock {
    /// `None` if there is no such token.
    pub fn of(token: usize) -> Option<Self> {
        let (index, size) = (token / TOKENS_IN_BLOCK, (TOKENS_IN_BLOCK * ROW_BYTES) as u64);
        let start = TABLE_START + index as u64 * size;
        Some(Self {
            index,
            bytes: start..start + size,
            sha256: include_str!("token_blocks.sha256").lines().nth(index)?,
            row_offset: (token % TOKENS_IN_BLOCK * ROW_BYTES) as u64,
        })
    }
}
