//! How many examples make one step.

use std::ops::Range;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BatchSize {
    /// The whole training set.
    Full,
    Of(usize),
}

impl BatchSize {
    /// The steps in an epoch. A lone last example joins the batch before it, since batch norm
    /// cannot measure a spread in one.
    pub fn batches_in(self, examples: usize) -> usize {
        match self {
            Self::Full => 1,
            Self::Of(size) => (examples / size + usize::from(examples % size > 1)).max(1),
        }
    }

    /// The positions in an epoch of one of its batches.
    pub(crate) fn batch(self, index: usize, examples: usize) -> Range<usize> {
        match self {
            Self::Full => 0..examples,
            Self::Of(size) if index + 1 == self.batches_in(examples) => index * size..examples,
            Self::Of(size) => index * size..(index + 1) * size,
        }
    }
}

impl FromStr for BatchSize {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.parse() {
            Ok(size @ 1..) => Ok(Self::Of(size)),
            _ if text.eq_ignore_ascii_case("full") => Ok(Self::Full),
            _ => Err("a batch size is a number from 1 up, or \"full\""),
        }
    }
}

impl Serialize for BatchSize {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Full => "full".serialize(serializer),
            Self::Of(size) => size.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for BatchSize {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = toml::Value::deserialize(deserializer)?;
        value
            .as_str()
            .map_or_else(|| value.to_string().parse(), str::parse)
            .map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_cover_every_example_once_and_never_leave_one_alone() {
        for (size, examples) in
            (1..12).flat_map(|size| (2..40).map(move |examples| (size, examples)))
        {
            let batch_size = BatchSize::Of(size);
            let batches: Vec<_> = (0..batch_size.batches_in(examples))
                .map(|index| batch_size.batch(index, examples))
                .collect();
            assert!(batches.iter().cloned().flatten().eq(0..examples), "{batches:?}");
            assert!(
                batches.iter().all(|batch| (size.min(2)..=size + 1).contains(&batch.len())),
                "{batches:?}"
            );
        }
    }
}
