//! PNG, WebP, GIF and BMP, through the `image` crate.

use std::io::{BufRead, Cursor, Seek};

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits};

use super::exif;
use super::reader::{Header, Request, shape_of, unsupported};
use crate::flaw::{Flaw, Parsed};
use crate::memory::ALWAYS_FITS;
use crate::raster::{Raster, Samples};
use crate::turn::{PICTURE_PIXELS, Turn};
use crate::{Shape, profile};

pub(super) fn header(file: impl BufRead + Seek, format: ImageFormat) -> Parsed<Header> {
    let mut decoder = decoder(file, format)?;
    let ((width, height), pixel) = (decoder.dimensions(), decoder.color_type());
    Ok(Header {
        shape: shape_of(width, height, pixel.has_color()),
        orientation: orientation(&mut decoder),
        is_deep: pixel.bytes_per_pixel() > pixel.channel_count(),
        has_opacity: pixel.has_alpha(),
    })
}

pub(super) fn decode(
    bytes: &[u8],
    format: ImageFormat,
    request: Request,
    turn: &mut Turn,
) -> Parsed<Raster> {
    let mut decoder = decoder(Cursor::new(bytes), format)?;
    let ((width, height), pixel) = (decoder.dimensions(), decoder.color_type());
    let channels = pixel.channel_count().into();
    let shape = Shape { channels, ..shape_of(width, height, false) };
    let needed = needed_bytes(&decoder, format);
    turn.admit(shape, needed)?;
    // A GIF's frame may claim to be far larger than its picture.
    if format == ImageFormat::Gif {
        decoder.set_limits(limits(needed.max(ALWAYS_FITS)))?;
    }

    if !request.is_surveyed {
        let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
        let samples = Samples::Bytes(cut_to_bytes(DynamicImage::from_decoder(decoder)?));
        return Ok(Raster { orientation, ..Raster::new(shape, samples) });
    }
    let orientation =
        exif::png_orientation(Cursor::new(bytes)).unwrap_or_else(|| orientation(&mut decoder));
    let profile = decoder.icc_profile().ok().flatten().as_deref().and_then(profile::parse);
    let samples = match DynamicImage::from_decoder(decoder)? {
        DynamicImage::ImageLuma16(image) => Samples::Words(image.into_raw()),
        DynamicImage::ImageLumaA16(image) => Samples::Words(image.into_raw()),
        DynamicImage::ImageRgb16(image) => Samples::Words(image.into_raw()),
        DynamicImage::ImageRgba16(image) => Samples::Words(image.into_raw()),
        image => Samples::Bytes(cut_to_bytes(image)),
    };
    Ok(Raster { orientation, profile, ..Raster::new(shape, samples) })
}

fn orientation(decoder: &mut impl ImageDecoder) -> Orientation {
    let exif = decoder.exif_metadata().ok().flatten();
    exif.as_deref().and_then(exif::orientation).unwrap_or(Orientation::NoTransforms)
}

/// The picture, a copy of it, and what the decoder works in.
fn needed_bytes(decoder: &impl ImageDecoder, format: ImageFormat) -> u64 {
    let row = decoder.total_bytes() / u64::from(decoder.dimensions().1.max(1));
    // An animated WebP has a frame and a canvas, each with opacity.
    let copies = if format == ImageFormat::WebP { 4 } else { 2 };
    // PNG's decoder keeps several rows, and one row may be the whole picture.
    decoder.total_bytes().saturating_mul(copies).saturating_add(8 * row)
}

fn cut_to_bytes(image: DynamicImage) -> Vec<u8> {
    match image.color().channel_count() {
        1 => image.into_luma8().into_raw(),
        2 => image.into_luma_alpha8().into_raw(),
        3 => image.into_rgb8().into_raw(),
        _ => image.into_rgba8().into_raw(),
    }
}

pub(super) fn decoder<'a>(
    file: impl BufRead + Seek + 'a,
    format: ImageFormat,
) -> Parsed<impl ImageDecoder + 'a> {
    let mut reader = ImageReader::with_format(file, format);
    // The largest picture allowed, at four 16-bit channels, and the decoder's own copy of it.
    reader.limits(limits(PICTURE_PIXELS * 16));
    Ok(reader.into_decoder()?)
}

fn limits(bytes: u64) -> Limits {
    let mut limits = Limits::no_limits();
    limits.max_alloc = Some(bytes);
    limits
}

impl From<ImageError> for Flaw {
    fn from(error: ImageError) -> Self {
        match error {
            ImageError::IoError(error) => error.into(),
            ImageError::Unsupported(error) => unsupported(error),
            ImageError::Limits(_) => Self(format!(
                "is over the limit of {} megapixels; shrink it",
                PICTURE_PIXELS / 1_000_000
            )),
            other => Self::damaged(other),
        }
    }
}
