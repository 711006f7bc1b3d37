//! From a picture file to upright, opaque, 8-bit grey or colour.

use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Read, Seek};
use std::path::Path;

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits};

use crate::find::{HEAD, Signature};
use crate::flaw::{Flaw, Parsed, guarded, impostor};
use crate::turn::{PICTURE_PIXELS, Turn};
use crate::view::{View, blend};
use crate::{Framing, Preparation, Shape, check_memory, digit, jpeg, refuse};

/// A picture file, on disk or in memory.
trait Encoded: BufRead + Seek {}
impl<T: BufRead + Seek> Encoded for T {}

/// A picture at about its full size. Huge ones wait for each other to be dropped.
pub(crate) struct Decoded {
    shape: Shape,
    values: Vec<u8>,
    _turn: Turn,
}

impl Decoded {
    pub fn view(&self) -> View<'_, u8> {
        View { shape: self.shape, values: &self.values }
    }
}

/// All of a file's bytes, unless its first ones show that it is no picture.
pub(crate) fn read(path: &Path) -> Parsed<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    (&mut file).take(HEAD).read_to_end(&mut bytes)?;
    format_of(&mut Cursor::new(&bytes))?;
    check_memory(file.metadata()?.len(), "reading it")?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Decodes a picture no larger than `how` needs, where its format allows.
pub(crate) fn decode(bytes: &[u8], how: &Preparation) -> Parsed<Decoded> {
    guarded(|| {
        let file = &mut Cursor::new(bytes);
        let mut turn = Turn::default();
        let (mut image, orientation) = match format_of(file)? {
            ImageFormat::Jpeg => jpeg::decode(bytes, needed_side(how), &mut turn)?,
            format => {
                let mut decoder = decoder(file, format)?;
                let (width, height) = decoder.dimensions();
                turn.admit(width.into(), height.into(), decoder.total_bytes().saturating_mul(2))?;
                let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
                (DynamicImage::from_decoder(decoder)?, orientation)
            }
        };
        image.apply_orientation(orientation);

        let shape = shape_of(image.width(), image.height(), image.color().has_color());
        let has_alpha = image.color().has_alpha();
        let mut values = match (shape.channels, has_alpha) {
            (1, false) => image.into_luma8().into_raw(),
            (1, true) => image.into_luma_alpha8().into_raw(),
            (_, false) => image.into_rgb8().into_raw(),
            (_, true) => image.into_rgba8().into_raw(),
        };
        if has_alpha {
            let needs_black = how.fit == Framing::Digit
                && digit::is_light_on_transparent(&values, shape.channels + 1);
            blend(&mut values, shape.channels + 1, if needs_black { 0.0 } else { 255.0 });
        }
        Ok(Decoded { shape, values, _turn: turn })
    })
}

/// The shape that a file's header gives its upright picture, if the header can be read.
pub(crate) fn stated_shape(path: &Path) -> Option<Shape> {
    let read = || -> Parsed<Shape> {
        let file = &mut BufReader::new(File::open(path)?);
        let (shape, orientation) = match format_of(file)? {
            ImageFormat::Jpeg => jpeg::header(file)?,
            format => {
                let mut decoder = decoder(file, format)?;
                let (width, height) = decoder.dimensions();
                (
                    shape_of(width, height, decoder.color_type().has_color()),
                    decoder.orientation().unwrap_or(Orientation::NoTransforms),
                )
            }
        };
        use Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
        Ok(match orientation {
            Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH => {
                Shape { height: shape.width, width: shape.height, ..shape }
            }
            _ => shape,
        })
    };
    guarded(read).ok()
}

fn shape_of(width: u32, height: u32, has_colour: bool) -> Shape {
    Shape {
        height: height as usize,
        width: width as usize,
        channels: if has_colour { 3 } else { 1 },
    }
}

/// The shorter side that a decoded picture needs, to be shrunk well from there.
fn needed_side(how: &Preparation) -> usize {
    const MARGIN: f32 = 1.25;
    // Below this, decoding is quick anyway.
    const SMALLEST: usize = 320;
    let side = how.shape.height.max(how.shape.width) as f32;
    let needed = match how.fit {
        Framing::Stretch => side,
        Framing::Crop { kept } => side / kept,
        Framing::Digit => digit::WORKING_SIDE as f32,
    };
    SMALLEST.max((needed * MARGIN) as usize)
}

fn format_of(file: &mut dyn Encoded) -> Parsed<ImageFormat> {
    let mut head = Vec::new();
    file.take(HEAD).read_to_end(&mut head)?;
    file.rewind()?;
    match (Signature::of(&head), impostor(&head)) {
        (Some(Signature::Readable(format)), _) => Ok(format),
        (Some(Signature::Unreadable(format)), _) => {
            refuse!(
                "is in the {format} format, which is not read; convert it to JPEG or PNG, such as with `magick mogrify -format jpg FILE`"
            )
        }
        (None, Some(flaw)) => Err(flaw),
        (None, None) => refuse!(
            "is not a JPEG, PNG, WebP, GIF, BMP or TIFF picture; convert it to one of those, or remove it"
        ),
    }
}

fn decoder(file: &mut dyn Encoded, format: ImageFormat) -> Parsed<impl ImageDecoder> {
    let mut reader = ImageReader::with_format(file, format);
    let mut limits = Limits::no_limits();
    // The largest picture allowed, at four 16-bit channels, and the decoder's own copy of it.
    limits.max_alloc = Some(PICTURE_PIXELS * 16);
    reader.limits(limits);
    Ok(reader.into_decoder()?)
}

impl From<ImageError> for Flaw {
    fn from(error: ImageError) -> Self {
        match error {
            ImageError::IoError(error) => error.into(),
            ImageError::Unsupported(error) => {
                Self(format!("cannot be decoded ({error}); convert it to JPEG or PNG"))
            }
            ImageError::Limits(_) => Self(format!(
                "is over the limit of {} megapixels; shrink it",
                PICTURE_PIXELS / 1_000_000
            )),
            other => Self::damaged(other),
        }
    }
}
