//! From a picture file to upright, opaque, 8-bit grey or colour.

use image::metadata::Orientation;
use image::{DynamicImage, ImageBuffer};

use crate::encoded::Encoded;
use crate::flaw::{Flaw, Parsed, guarded};
use crate::formats::{self, Request};
use crate::turn::Turn;
use crate::view::{View, blend};
use crate::{Background, Framing, Preparation, Shape, digit, profile};

/// A picture at about its full size.
pub(crate) struct Decoded {
    shape: Shape,
    values: Vec<u8>,
}

impl Decoded {
    pub fn view(&self) -> View<'_, u8> {
        View { shape: self.shape, values: &self.values }
    }

    fn upright(self, orientation: Orientation) -> Parsed<Self> {
        let Shape { height, width, channels } = self.shape;
        let (width, height) = (width as u32, height as u32);
        let image = match channels {
            1 => ImageBuffer::from_raw(width, height, self.values).map(DynamicImage::ImageLuma8),
            _ => ImageBuffer::from_raw(width, height, self.values).map(DynamicImage::ImageRgb8),
        };
        let mut image = image.ok_or_else(Flaw::truncated)?;
        image.apply_orientation(orientation);
        Ok(Self { shape: turned(self.shape, orientation), values: image.into_bytes() })
    }
}

/// Decodes a picture no larger than `how` needs, where its format allows.
pub(crate) fn decode(bytes: &[u8], how: &Preparation, turn: &mut Turn) -> Parsed<Decoded> {
    let request = Request { side: needed_side(how), is_surveyed: how.rendering.is_some() };
    let rendering = how.rendering.unwrap_or_default();
    let mut raster = formats::decode(bytes, request, turn)?;
    let (shape, colours, orientation) = (raster.shape, raster.colours(), raster.orientation);
    let profile = raster.profile.take();

    let mut values = raster.into_bytes(rendering.range)?;
    if let Some(profile) = profile {
        guarded(|| Parsed::Ok(profile::to_srgb(&mut values, shape.channels, &profile)))?;
    }
    if shape.channels > colours {
        let background = match how.fit {
            // Light ink is found as well as dark, so each digit gets what shows it.
            Framing::Digit if digit::is_light_on_transparent(&values, shape.channels) => {
                Background::Black
            }
            Framing::Digit => Background::White,
            _ => rendering.background,
        };
        blend(&mut values, shape.channels, background.level().into());
    }
    Decoded { shape: Shape { channels: colours, ..shape }, values }.upright(orientation)
}

/// The shape that a file's header gives its upright picture, if the header can be read.
pub(crate) fn stated_shape(file: Encoded) -> Option<Shape> {
    let mut file = file.open_seekable().ok()?;
    let header = formats::header(&mut file).ok()?;
    file.rewind().ok()?;
    let late = formats::png_orientation(file);
    Some(turned(header.shape, late.unwrap_or(header.orientation)))
}

fn turned(shape: Shape, orientation: Orientation) -> Shape {
    use Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
    match orientation {
        Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH => {
            Shape { height: shape.width, width: shape.height, ..shape }
        }
        _ => shape,
    }
}

/// The shorter side that a decoded picture needs, to be shrunk well from there.
fn needed_side(how: &Preparation) -> usize {
    const MARGIN: f32 = 1.25;
    let side = how.shape.height.max(how.shape.width) as f32;
    let needed = match how.fit {
        Framing::Stretch => side,
        Framing::Crop { kept } => side / kept,
        Framing::Digit => digit::WORKING_SIDE as f32,
    };
    Request::GLANCE.side.max((needed * MARGIN) as usize)
}
