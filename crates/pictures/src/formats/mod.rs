//! One reader for each format. Each gives a [`Header`] cheaply, and a [`Raster`] in full.

mod common;
mod exif;
mod heif;
mod jpeg;
mod reader;
mod tiff;
mod ycbcr;

use std::io::{BufRead, Cursor, Seek};

use image::ImageFormat;

use crate::flaw::{Parsed, guarded};
use crate::raster::Raster;
use crate::signature::{Format, format_of, head};
use crate::turn::Turn;
pub(crate) use exif::png_orientation;
pub(crate) use reader::{Header, Request};

pub(crate) fn header(file: &mut (impl BufRead + Seek)) -> Parsed<Header> {
    let format = format_of(&head(&mut *file)?)?;
    file.rewind()?;
    guarded(|| match format {
        Format::Jpeg => jpeg::header(file),
        Format::Tiff => tiff::header(file),
        Format::Heif(name) => heif::header(file, name),
        Format::Common(format) => common::header(file, format),
    })
}

pub(crate) fn decode(bytes: &[u8], request: Request, turn: &mut Turn) -> Parsed<Raster> {
    guarded(|| match format_of(&head(bytes)?)? {
        Format::Jpeg => jpeg::decode(bytes, request, turn),
        Format::Tiff if !request.is_surveyed && was_always_read(bytes)? => {
            common::decode(bytes, ImageFormat::Tiff, request, turn)
        }
        Format::Tiff => tiff::decode(bytes, request, turn),
        Format::Heif(name) => heif::decode(bytes, name, request, turn),
        Format::Common(format) => common::decode(bytes, format, request, turn),
    })
}

/// Whether the `image` crate reads this TIFF file. Models without a survey were trained on what
/// that crate made of it.
fn was_always_read(bytes: &[u8]) -> Parsed<bool> {
    tiff::refuse_camera_raw(&mut Cursor::new(bytes))?;
    Ok(common::decoder(Cursor::new(bytes), ImageFormat::Tiff).is_ok())
}
