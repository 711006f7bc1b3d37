//! From brightness and two colour differences to red, green and blue, as ITU-T H.273 defines it.

use super::reader::unsupported;
use crate::flaw::Parsed;
use crate::view::Sample;

/// How a picture's three planes make its colours.
#[derive(Clone, Copy)]
pub(super) struct Coding {
    /// The standard's number for the matrix.
    pub matrix: u16,
    /// Otherwise black is 16 and white 235, as in video.
    pub is_full_range: bool,
}

impl Coding {
    pub const JPEG: Self = Self { matrix: 6, is_full_range: true };

    /// The function from a pixel's Y, Cb and Cr to its colour.
    pub fn to_rgb(self) -> Parsed<impl Fn([u8; 3]) -> [u8; 3]> {
        let weighted = |red: f32, blue: f32| {
            let (green, by_cb, by_cr) = (1.0 - red - blue, 2.0 - 2.0 * blue, 2.0 - 2.0 * red);
            [
                [1.0, 0.0, by_cr],
                [1.0, -by_cb * blue / green, -by_cr * red / green],
                [1.0, by_cb, 0.0],
            ]
        };
        let rows = match self.matrix {
            // The planes are green, blue and red themselves.
            0 => [[0.0, 0.0, 1.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]],
            1 => weighted(0.2126, 0.0722),
            // 2 is "unspecified".
            2 | 5 | 6 => weighted(0.299, 0.114),
            4 => weighted(0.30, 0.11),
            7 => weighted(0.212, 0.087),
            8 => [[1.0, -1.0, 1.0], [1.0, 1.0, 0.0], [1.0, -1.0, -1.0]],
            9 => weighted(0.2627, 0.0593),
            other => return Err(unsupported(format_args!("its colours use matrix {other}"))),
        };
        let luma = self.luma();
        let chroma = match (self.matrix, self.is_full_range) {
            (0, _) => luma,
            (_, true) => (128.0, 1.0),
            (_, false) => (128.0, 255.0 / 224.0),
        };
        Ok(move |[y, cb, cr]: [u8; 3]| {
            let (y, cb, cr) = (centred(y, luma), centred(cb, chroma), centred(cr, chroma));
            rows.map(|row| u8::nearest(row[0] * y + row[1] * cb + row[2] * cr))
        })
    }

    /// The level of a plane that stands alone.
    pub fn to_grey(self, y: u8) -> u8 {
        u8::nearest(centred(y, self.luma()))
    }

    /// The value that means zero, and the gain.
    fn luma(self) -> (f32, f32) {
        if self.is_full_range { (0.0, 1.0) } else { (16.0, 255.0 / 219.0) }
    }
}

fn centred(value: u8, (zero, gain): (f32, f32)) -> f32 {
    (f32::from(value) - zero) * gain
}
