//! Which of a backbone's outputs a head sees.

use std::fmt;
use std::str::FromStr;

use burn::tensor::Tensor;
use serde::{Deserialize, Serialize};

use crate::layers::token_statistics;

/// The pooled output, followed by the statistics of the tokens after some inner blocks. It is
/// written `pooled`, or `pooled+6+9`. A convolutional network's blocks are its stages.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct FeatureSet {
    /// Counted from 1, in order.
    blocks: Vec<usize>,
}

impl FeatureSet {
    pub fn with_blocks(blocks: impl IntoIterator<Item = usize>) -> Self {
        let blocks: std::collections::BTreeSet<_> = blocks.into_iter().collect();
        Self { blocks: blocks.into_iter().collect() }
    }

    pub fn blocks(&self) -> &[usize] {
        &self.blocks
    }
}

/// Gathers a [`FeatureSet`] as a picture passes through the blocks.
pub struct Collector<'a> {
    wanted: &'a FeatureSet,
    found: Vec<Tensor<2>>,
}

impl<'a> Collector<'a> {
    pub fn new(wanted: &'a FeatureSet) -> Self {
        Self { wanted, found: Vec::new() }
    }

    /// `output` is `[batch, .., channels]`, from the block with this `index`, counted from 0.
    pub fn see<const D: usize>(&mut self, index: usize, output: &Tensor<D>) {
        if self.wanted.blocks.contains(&(index + 1)) {
            let dims = output.dims();
            let tokens =
                output.clone().reshape([dims[0], dims[1..D - 1].iter().product(), dims[D - 1]]);
            self.found.push(token_statistics(tokens));
        }
    }

    pub fn joined_to(self, pooled: Tensor<2>) -> Tensor<2> {
        match self.found.is_empty() {
            true => pooled,
            false => Tensor::cat([vec![pooled], self.found].concat(), 1),
        }
    }
}

impl FromStr for FeatureSet {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORM: &str =
            "features are `pooled`, and may go on with the numbers of blocks, as in `pooled+6+9`";
        let mut words = text.split(['+', ',']).map(str::trim);
        if !words.next().is_some_and(|first| first.eq_ignore_ascii_case("pooled")) {
            return Err(FORM);
        }
        let blocks: Result<Vec<_>, _> = words.map(str::parse).collect();
        blocks.map(Self::with_blocks).map_err(|_| FORM)
    }
}

impl fmt::Display for FeatureSet {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("pooled")?;
        self.blocks.iter().try_for_each(|block| write!(formatter, "+{block}"))
    }
}

impl TryFrom<String> for FeatureSet {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<FeatureSet> for String {
    fn from(features: FeatureSet) -> Self {
        features.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_as_people_type_it() {
        assert_eq!("Pooled, 9+6 + 9".parse::<FeatureSet>().unwrap().to_string(), "pooled+6+9");
        assert!(
            ["", "6", "pooled+", "pooled+-1", "pooled+x"]
                .iter()
                .all(|text| text.parse::<FeatureSet>().is_err())
        );
    }
}
