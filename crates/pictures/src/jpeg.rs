//! JPEG, through the `image` crate's own decoder but without that crate in between. This way a
//! large photo is decoded straight to a fraction of its size, and a truncated one is an error
//! rather than half grey.

use std::io::{BufRead, Seek};

use image::metadata::Orientation;
use image::{DynamicImage, GrayImage, RgbImage};
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::{ZByteReaderTrait, ZCursor};
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;
use zune_jpeg::{JpegDecoder, JpegScale};

use crate::Shape;
use crate::flaw::{Flaw, Parsed};
use crate::turn::Turn;

pub(crate) fn header(file: impl BufRead + Seek) -> Parsed<(Shape, Orientation)> {
    start(file).map(|(_, shape, orientation)| (shape, orientation))
}

/// Decodes at the smallest of JPEG's own reductions whose shorter side is at least `needed_side`.
pub(crate) fn decode(
    bytes: &[u8],
    needed_side: usize,
    turn: &mut Turn,
) -> Parsed<(DynamicImage, Orientation)> {
    let (mut decoder, shape, orientation) = start(ZCursor::new(bytes))?;

    let reductions = [(8, JpegScale::Eighth), (4, JpegScale::Quarter), (2, JpegScale::Half)];
    let reduction = reductions
        .into_iter()
        .find(|(factor, _)| shape.width.min(shape.height) / factor >= needed_side);
    let colours = if shape.channels == 1 { ColorSpace::Luma } else { ColorSpace::RGB };
    decoder.set_options(
        decoder
            .options()
            .jpeg_set_out_colorspace(colours)
            .jpeg_set_scale(reduction.map(|(_, scale)| scale)),
    );
    // This mode reports an early end, yet forgives the harmless faults that strict mode refuses.
    decoder.set_incremental_mode(true);

    let (width, height) = decoder.output_dimensions().unwrap_or_default();
    // A progressive picture keeps a 16-bit coefficient for every value, at full size.
    let coefficients =
        if decoder.buffers_all_coefficients() == Some(false) { 0 } else { 2 * shape.len() };
    turn.admit(
        shape.width as u64,
        shape.height as u64,
        (coefficients + 2 * width * height * shape.channels) as u64,
    )?;

    let (values, width, height) = (decoder.decode()?, width as u32, height as u32);
    let image = match shape.channels {
        1 => GrayImage::from_raw(width, height, values).map(DynamicImage::from),
        _ => RgbImage::from_raw(width, height, values).map(DynamicImage::from),
    };
    Ok((image.ok_or_else(Flaw::truncated)?, orientation))
}

fn start<R: ZByteReaderTrait>(file: R) -> Parsed<(JpegDecoder<R>, Shape, Orientation)> {
    let options = DecoderOptions::default()
        .set_strict_mode(false)
        .set_max_width(usize::MAX)
        .set_max_height(usize::MAX);
    let mut decoder = JpegDecoder::new_with_options(file, options);
    decoder.decode_headers()?;
    let (width, height) = decoder.dimensions().unwrap_or_default();
    let channels = if decoder.input_colorspace() == Some(ColorSpace::Luma) { 1 } else { 3 };
    let orientation = decoder.exif().and_then(|exif| Orientation::from_exif_chunk(exif));
    Ok((
        decoder,
        Shape { height, width, channels },
        orientation.unwrap_or(Orientation::NoTransforms),
    ))
}

impl From<DecodeErrors> for Flaw {
    fn from(error: DecodeErrors) -> Self {
        if error.is_recoverable_eof() {
            Self::truncated()
        } else {
            Self::damaged(error.to_string().trim())
        }
    }
}
