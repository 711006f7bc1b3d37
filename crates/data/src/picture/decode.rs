//! From a picture file to upright, opaque, 8-bit grey or colour.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits};

use super::find::{HEAD, Signature};
use super::view::{View, blend};
use super::{digit, jpeg};
use crate::error::{Flaw, Parsed, guarded, refuse};
use crate::formats::impostor;
use crate::limits::PICTURE_PIXELS;
use crate::{Fit, Preparation, Shape, check_memory};

/// A picture file, on disk or in memory.
pub(crate) trait Encoded: BufRead + Seek {}
impl<T: BufRead + Seek> Encoded for T {}

pub(crate) fn open(path: &Path) -> Parsed<BufReader<File>> {
    Ok(BufReader::new(File::open(path)?))
}

/// Decodes a picture no larger than `how` needs, where its format allows, and lends it to `then`.
pub(crate) fn decode(
    file: &mut dyn Encoded,
    how: &Preparation,
    then: impl FnOnce(View<u8>) -> Parsed<()>,
) -> Parsed<()> {
    guarded(|| {
        let mut turn = Turn::default();
        let (mut image, orientation) = match format_of(file)? {
            ImageFormat::Jpeg => jpeg::decode(file, needed_side(how), &mut turn)?,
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
            let needs_black = how.fit == Fit::Digit
                && digit::is_light_on_transparent(&values, shape.channels + 1);
            blend(&mut values, shape.channels + 1, if needs_black { 0.0 } else { 255.0 });
        }
        then(View { shape, values: &values })
    })
}

/// The shape that a file's header gives its upright picture, if the header can be read.
pub(crate) fn stated_shape(path: &Path) -> Option<Shape> {
    let read = || {
        let file = &mut open(path)?;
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
        Fit::Stretch => side,
        Fit::Crop { kept } => side / kept,
        Fit::Digit => digit::WORKING_SIDE as f32,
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

/// The right to decode. Huge pictures take turns, so that many threads do not each hold one.
#[derive(Default)]
pub(super) struct Turn(Option<MutexGuard<'static, ()>>);

impl Turn {
    /// Checks a picture's declared size against the limit, and the `bytes` it needs against memory.
    pub fn admit(&mut self, width: u64, height: u64, bytes: u64) -> Parsed<()> {
        const HUGE: u64 = 256 << 20;
        static HUGE_PICTURE: Mutex<()> = Mutex::new(());
        if width * height == 0 {
            return Err(Flaw::damaged("it has no pixels"));
        }
        if width * height > PICTURE_PIXELS {
            refuse!(
                "is {width}x{height} pixels, over the limit of {} megapixels; shrink it",
                PICTURE_PIXELS / 1_000_000
            );
        }
        if bytes > HUGE && self.0.is_none() {
            self.0 = Some(HUGE_PICTURE.lock().unwrap_or_else(PoisonError::into_inner));
        }
        Ok(check_memory(bytes, "decoding it")?)
    }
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
