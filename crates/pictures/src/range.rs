//! Which of a deep picture's values are shown as black and as white.

use serde::{Deserialize, Serialize};

/// The values that become black and white. Those between them are spread evenly.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Range {
    pub low: f32,
    pub high: f32,
}

impl Range {
    /// One range for several pictures, given some of each one's values.
    ///
    /// It runs from the least value to the greatest, but for those that lie far from the bulk, as
    /// hot pixels and a spoilt frame do. There is none if all values are equal.
    pub(crate) fn of(pictures: &mut [Vec<f32>]) -> Option<Self> {
        const ODD_PIXELS: f32 = 0.001;
        const ODD_PICTURES: f32 = 0.04;
        let (mut lows, mut highs): (Vec<f32>, Vec<f32>) = pictures
            .iter_mut()
            .filter_map(|values| {
                let odd = (values.len() as f32 * ODD_PIXELS).ceil() as usize;
                Self::without(odd, values).map(|bulk| (bulk.low, bulk.high))
            })
            .unzip();
        let odd = (lows.len() as f32 * ODD_PICTURES).round() as usize;
        let bulk = Self {
            low: Self::without(odd, &mut lows)?.low,
            high: Self::without(odd, &mut highs)?.high,
        };
        // With a flat bulk, the few values that differ are all that there is to see.
        let is_kept = |value: &f32| bulk.span() <= 0.0 || bulk.widened().holds(*value);
        let range =
            pictures.iter().flatten().copied().filter(is_kept).fold(bulk, |range, value| Self {
                low: range.low.min(value),
                high: range.high.max(value),
            });
        range.is_sound().then_some(range)
    }

    /// The range of `values` without the `odd` least and the `odd` greatest.
    fn without(odd: usize, values: &mut [f32]) -> Option<Self> {
        let last = values.len().checked_sub(1)?;
        let odd = odd.min(last / 2);
        let mut ranked = |rank| *values.select_nth_unstable_by(rank, f32::total_cmp).1;
        Some(Self { low: ranked(odd), high: ranked(last - odd) })
    }

    /// The range for one picture among 8-bit ones. `whites` are the usual greatest values of its
    /// type, in order. A photo fills much of one such scale, and keeps its brightness. Anything
    /// else is stretched.
    pub(crate) fn of_lone(values: Vec<f32>, whites: &[f32]) -> Self {
        let scale = |white: &f32| Self { low: 0.0, high: *white };
        let Some(own) = Self::of(&mut [values]) else {
            return scale(&whites[whites.len() - 1]);
        };
        let usual = whites.iter().map(scale).find(|usual| own.high <= usual.high);
        usual.filter(|usual| own.low >= 0.0 && own.span() >= usual.span() / 3.0).unwrap_or(own)
    }

    /// Whether even the nearest of `other`'s values is far from these.
    pub(crate) fn is_far_from(self, other: Self) -> bool {
        other.high < self.widened().low || other.low > self.widened().high
    }

    pub(crate) fn is_sound(self) -> bool {
        self.span().is_finite() && self.span() > 0.0
    }

    /// A value's brightness. NaN is black.
    pub(crate) fn level(self, value: f32) -> u8 {
        ((value - self.low) * (255.0 / self.span()) + 0.5) as u8
    }

    fn span(self) -> f32 {
        self.high - self.low
    }

    fn holds(self, value: f32) -> bool {
        (self.low..=self.high).contains(&value)
    }

    /// With the values that are not yet far from it.
    fn widened(self) -> Self {
        Self { low: self.low - self.span() / 2.0, high: self.high + self.span() / 2.0 }
    }
}

impl std::fmt::Display for Range {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} to {}", self.low, self.high)
    }
}
