//! Telling opacity from a fourth measurement, such as infrared or depth.

use super::layout::Layout;
use crate::array::Numbers;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum FourthChannel {
    /// Opacity that hides nothing.
    Opaque,
    Opacity,
    Measurement,
}

impl FourthChannel {
    /// Opacity reaches white, and is either full or nothing in most pixels. A measurement is
    /// spread between the two.
    pub fn of(layout: &Layout, numbers: &Numbers) -> Option<Self> {
        if layout.shape().channels != 4 {
            return None;
        }
        let highest = (0..numbers.len()).map(|index| numbers.get(index)).fold(0.0, f32::max);
        let is_white = matches!(highest, 0.99..=1.001 | 255.0 | 65535.0);
        let (mut full, mut clear) = (0, 0);
        for (index, channel) in (0..numbers.len()).zip(layout.channel_of_each_value()) {
            full += usize::from(channel == 3 && numbers.get(index) == highest);
            clear += usize::from(channel == 3 && numbers.get(index) == 0.0);
        }
        let pixels = numbers.len() / 4;
        Some(match is_white && full > 0 && (full + clear) * 2 >= pixels {
            true if full == pixels => Self::Opaque,
            true => Self::Opacity,
            false => Self::Measurement,
        })
    }

    pub fn remark(self) -> Option<&'static str> {
        match self {
            Self::Opaque => None,
            Self::Opacity => Some(
                "the fourth channel is taken for opacity, and the pictures are laid over white; if it is something else, save three channels",
            ),
            Self::Measurement => Some(
                "the fourth channel does not look like opacity, and may be infrared or depth, so it is left out; to use it, save it as one of three channels",
            ),
        }
    }
}
