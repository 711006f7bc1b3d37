//! JPEG, through the `image` crate's own decoder but without that crate in between. This way a
//! large photo is decoded straight to a fraction of its size, and a truncated one is an error
//! rather than half grey.

use std::io::{BufRead, Seek};

use image::metadata::Orientation;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::{ZByteReaderTrait, ZCursor};
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;
use zune_jpeg::{JpegDecoder, JpegScale};

use super::reader::{Header, Request};
use crate::flaw::{Flaw, Parsed};
use crate::raster::{Raster, Samples};
use crate::turn::Turn;
use crate::{Shape, profile};

pub(super) fn header(file: impl BufRead + Seek) -> Parsed<Header> {
    let (_, shape, orientation) = start(file)?;
    Ok(Header { shape, orientation, is_deep: false, has_opacity: false })
}

/// Decodes at the smallest of JPEG's own reductions that is enough for the `request`.
pub(super) fn decode(bytes: &[u8], request: Request, turn: &mut Turn) -> Parsed<Raster> {
    let (mut decoder, shape, orientation) = start(ZCursor::new(bytes))?;
    let icc = request.is_surveyed.then(|| decoder.icc_profile()).flatten();
    let profile = icc.as_deref().and_then(profile::parse);
    let has_ink_profile = profile.as_ref().is_some_and(profile::is_for_inks);

    let reductions = [(8, JpegScale::Eighth), (4, JpegScale::Quarter), (2, JpegScale::Half)];
    let reduction = reductions
        .into_iter()
        .find(|(factor, _)| shape.width.min(shape.height) / factor >= request.side);
    let colours = match decoder.input_colorspace() {
        Some(ColorSpace::Luma) => ColorSpace::Luma,
        Some(ColorSpace::CMYK | ColorSpace::YCCK) if has_ink_profile => ColorSpace::CMYK,
        _ => ColorSpace::RGB,
    };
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
    let stored =
        shape.width * shape.height * decoder.info().map_or(4, |info| info.components.into());
    let coefficients =
        if decoder.buffers_all_coefficients() == Some(false) { 0 } else { 2 * stored };
    turn.admit(shape, (coefficients + 2 * width * height * colours.num_components()) as u64)?;

    let mut values = decoder.decode()?;
    if colours == ColorSpace::CMYK {
        // JPEG stores the light that each ink leaves, rather than its amount.
        values.iter_mut().for_each(|value| *value = !*value);
        values = profile::inks_to_srgb(&values, profile.as_ref());
    }
    let raster = Raster::new(Shape { height, width, ..shape }, Samples::Bytes(values));
    Ok(Raster { orientation, profile, ..raster })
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
