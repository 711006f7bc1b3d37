//! What transparent pictures are laid over.

use serde::{Deserialize, Serialize};

/// The colour behind a picture's transparent parts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Background {
    #[default]
    White,
    Black,
    Grey,
}

impl Background {
    /// In order of preference.
    const ALL: [Self; 3] = [Self::White, Self::Black, Self::Grey];

    /// The background that hides the fewest pictures, given those that hide each one.
    pub(crate) fn best(hiding: &[Self]) -> Self {
        let hidden = |background: &Self| hiding.iter().filter(|&one| one == background).count();
        Self::ALL.into_iter().min_by_key(hidden).unwrap_or_default()
    }

    /// The background on which most of a picture would vanish, if any. Its last channel is opacity.
    pub(crate) fn hiding(values: &[u8], channels: usize) -> Option<Self> {
        const FAINT: u8 = 48;
        let opacity_near = |background: Option<Self>| -> u64 {
            let is_near = |value: &u8| {
                background.is_none_or(|background| value.abs_diff(background.level()) < FAINT)
            };
            let pixels = values.chunks_exact(channels).filter_map(<[u8]>::split_last);
            pixels
                .filter(|(_, colour)| colour.iter().all(is_near))
                .map(|(&opacity, _)| u64::from(opacity))
                .sum()
        };
        let (drawn, pixels) = (opacity_near(None), (values.len() / channels) as u64);
        // Behind a picture that is nearly all opaque, the background hardly matters.
        if drawn > pixels * 255 * 9 / 10 {
            return None;
        }
        Self::ALL.into_iter().find(|&background| opacity_near(Some(background)) > drawn / 2)
    }

    pub(crate) fn level(self) -> u8 {
        match self {
            Self::White => 255,
            Self::Black => 0,
            Self::Grey => 128,
        }
    }

    pub(crate) fn is_usual(&self) -> bool {
        *self == Self::default()
    }
}
