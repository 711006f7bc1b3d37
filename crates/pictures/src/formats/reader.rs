//! What every format's reader is asked, and what it tells without decoding.

use std::fmt::Display;

use image::metadata::Orientation;

use crate::Shape;
use crate::flaw::Flaw;

/// How a picture is to be decoded.
#[derive(Clone, Copy)]
pub(crate) struct Request {
    /// The shorter side that is enough, for a format that can give a smaller picture sooner.
    pub side: usize,
    /// Whether the model has a [`Rendering`](crate::Rendering). One without must keep getting the
    /// pixels that it was trained on: 16 bits cut to 8, no colour profile, and only plain EXIF.
    pub is_surveyed: bool,
}

impl Request {
    /// The least that is asked for. Below this side, decoding is quick anyway.
    pub const GLANCE: Self = Self { side: 320, is_surveyed: true };
}

/// What a file says of its picture.
pub(crate) struct Header {
    /// As stored, without opacity.
    pub shape: Shape,
    /// A PNG file may state another after its pixels, where it is slow to find.
    pub orientation: Orientation,
    /// Whether its values need a range to become bytes.
    pub is_deep: bool,
    pub has_opacity: bool,
}

pub(super) fn shape_of(width: u32, height: u32, has_colour: bool) -> Shape {
    let channels = if has_colour { 3 } else { 1 };
    Shape { height: height as usize, width: width as usize, channels }
}

/// A sound file that uses a part of its format that is not read.
pub(super) fn unsupported(detail: impl Display) -> Flaw {
    Flaw(format!("cannot be decoded ({detail}); convert it to JPEG or PNG"))
}
