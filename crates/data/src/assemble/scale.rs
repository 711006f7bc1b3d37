//! Deciding, once for a whole data set, what its values mean.

use rayon::prelude::*;

use crate::Scale;
use crate::array::Numbers;
use crate::error::{Parsed, refuse};
use purr_pictures::pixels::{DIMMEST_WHITE, extremes};

/// What one split's values are like.
#[derive(Clone, Copy)]
pub(super) struct Range {
    low: f32,
    high: f32,
    all_whole: bool,
    /// Set if every value is a byte over it.
    divisor: Option<f32>,
}

impl Range {
    pub fn of(numbers: &Numbers, values_per_picture: Option<usize>) -> Parsed<Self> {
        const BLOCK: usize = 1 << 14;
        match numbers {
            Numbers::Bytes { bytes, divisor } => {
                let mut high = 0;
                for block in bytes.chunks(BLOCK) {
                    high = block.iter().fold(high, |high, &byte| high.max(byte));
                    if high == u8::MAX {
                        break;
                    }
                }
                Ok(Self {
                    low: 0.0,
                    high: f32::from(high) / divisor,
                    all_whole: *divisor == 1.0,
                    divisor: Some(*divisor),
                })
            }
            Numbers::Floats(floats) => {
                let bounds = |block: &[f32]| {
                    let all_finite = block.iter().fold(true, |all, value| all & value.is_finite());
                    all_finite.then(|| extremes(block))
                };
                let bounds: Option<Vec<(f32, f32)>> =
                    floats.par_chunks(BLOCK).map(bounds).collect();
                let Some(bounds) = bounds else {
                    let index =
                        floats.iter().position(|value| !value.is_finite()).unwrap_or_default();
                    let place = values_per_picture
                        .map_or(String::new(), |size| format!(" in picture {}", index / size));
                    refuse!(
                        "has a pixel that is {}{place}; remove such pictures, or replace those values",
                        floats[index]
                    );
                };
                let (low, high) =
                    extremes(&bounds.into_iter().flat_map(<[f32; 2]>::from).collect::<Vec<_>>());
                Ok(Self {
                    low,
                    high,
                    all_whole: floats.iter().all(|value| value.fract() == 0.0),
                    divisor: None,
                })
            }
        }
    }
}

/// Which value is white.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Decision {
    /// 1, and the values are bytes over 256, as in the classic MNIST pickle.
    Over256,
    Unit,
    Byte,
    SixteenBit,
    /// The values are not brightness.
    Raw,
}

impl Decision {
    pub fn for_all(splits: &[Range]) -> Self {
        let all = |test: fn(&Range) -> bool| splits.iter().all(test);
        if !all(|split| split.low >= 0.0) {
            Self::Raw
        } else if all(|split| split.high <= 1.001) {
            let over_256 = all(|split| split.divisor == Some(256.0) || split.high == 0.0)
                && !all(|split| split.high == 0.0);
            if over_256 { Self::Over256 } else { Self::Unit }
        } else if all(|split| split.high <= 255.5) {
            let is_level =
                all(|split| split.divisor.is_some()) || !all(|split| split.high < DIMMEST_WHITE);
            if is_level { Self::Byte } else { Self::Raw }
        } else if all(|split| split.all_whole && split.high <= 65535.0) {
            Self::SixteenBit
        } else {
            Self::Raw
        }
    }

    pub fn scale(self) -> Scale {
        match self {
            Self::Over256 => Scale::Levels { divisor: 256.0 },
            Self::Unit | Self::Byte | Self::SixteenBit => Scale::BYTES,
            Self::Raw => Scale::Raw,
        }
    }

    /// Brings a split to the scale: bytes are then levels as they stand.
    pub fn apply(self, numbers: Numbers) -> Parsed<Numbers> {
        let rescaled = |numbers: Numbers, mut onto: Numbers, change: fn(f32) -> f32| {
            numbers.map_into(&mut onto, numbers.len(), change).map(|()| onto)
        };
        match (self, numbers) {
            (Self::Unit, Numbers::Bytes { mut bytes, divisor: 1.0 }) => {
                bytes.iter_mut().for_each(|byte| *byte *= 255);
                Ok(Numbers::whole(bytes))
            }
            (Self::Unit, Numbers::Floats(mut floats)) => {
                floats.par_iter_mut().for_each(|value| *value *= 255.0);
                Ok(Numbers::Floats(floats))
            }
            (Self::Raw, fractions @ Numbers::Bytes { divisor: 255.0.., .. }) => {
                rescaled(fractions, Numbers::Floats(Vec::new()), |value| value)
            }
            (Self::SixteenBit, numbers) => {
                Self::Raw.apply(rescaled(numbers, Numbers::default(), |value| value / 257.0)?)
            }
            (_, numbers) => Ok(numbers),
        }
    }

    /// What the user should know about how a split was read.
    pub fn remark(self, split: Range) -> Option<String> {
        let Range { low, high, divisor, .. } = split;
        match self {
            Self::Raw => Some(format!(
                "values from {low} to {high} are neither 0..1 nor 0..255, so they are used as they are; a model trained on them cannot read picture files"
            )),
            Self::SixteenBit => {
                Some(format!("whole values up to {high} are read as 16-bit, where 65535 is white"))
            }
            Self::Byte if high <= DIMMEST_WHITE && divisor.is_none_or(|divisor| divisor == 1.0) => {
                Some(format!(
                    "values reach only {high} where 255 is white, so the pictures are nearly black; scale all splits alike, to 0..1 or 0..255"
                ))
            }
            _ => None,
        }
    }
}
