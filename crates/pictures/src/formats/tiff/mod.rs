//! TIFF and BigTIFF. The `tiff` crate unpacks the numbers, and here they become a picture.

mod bands;
mod directory;
mod layout;

use std::io::{Cursor, Read, Seek};

use tiff::decoder::Decoder;
use tiff::tags::Tag;

use super::reader::{Header, Request};
use super::ycbcr::Coding;
use crate::flaw::{Flaw, Parsed};
use crate::raster::{Raster, Samples};
use crate::turn::Turn;
use crate::{Shape, profile, signature};
use directory::Directory;
use layout::{Colours, Layout};

pub(super) fn header(file: impl Read + Seek) -> Parsed<Header> {
    Ok(Layout::read(&mut open(file)?)?.header)
}

pub(super) fn decode(bytes: &[u8], request: Request, turn: &mut Turn) -> Parsed<Raster> {
    let mut decoder = open(Cursor::new(bytes))?;
    let layout = Layout::read(&mut decoder)?;
    let Header { shape, orientation, has_opacity, .. } = layout.header;
    let needed =
        needed_bytes(&layout, decoder.chunk_dimensions()).saturating_add(bytes.len() as u64);
    turn.admit(shape, needed)?;

    let icc = decoder.get_tag_u8_vec(Tag::IccProfile).ok().filter(|_| request.is_surveyed);
    let profile = icc.as_deref().and_then(profile::parse);
    let samples = match (layout.colours, bands::read(bytes, &layout, needed as usize)?) {
        (Colours::Palette, places) => {
            Samples::Bytes(from_palette(&places, &decoder.get_tag_u16_vec(Tag::ColorMap)?)?)
        }
        (Colours::YCbCr, Samples::Bytes(mut values)) => {
            let to_rgb = Coding::JPEG.to_rgb()?;
            values.as_chunks_mut().0.iter_mut().for_each(|pixel| *pixel = to_rgb(*pixel));
            Samples::Bytes(values)
        }
        (Colours::Inks, Samples::Bytes(inks)) => {
            Samples::Bytes(profile::inks_to_srgb(&inks, profile.as_ref()))
        }
        (Colours::Inks, Samples::Words(inks)) => {
            let inks: Vec<u8> = inks.into_iter().map(high_byte).collect();
            Samples::Bytes(profile::inks_to_srgb(&inks, profile.as_ref()))
        }
        (_, Samples::Bytes(mut values)) if layout.bits < 8 => {
            let white = (1 << layout.bits) - 1;
            values.iter_mut().for_each(|value| *value = (u16::from(*value) * 255 / white) as u8);
            Samples::Bytes(values)
        }
        (_, samples) => samples,
    };
    let shape = Shape { channels: shape.channels + usize::from(has_opacity), ..shape };
    Ok(Raster { shape, samples, is_premultiplied: layout.is_premultiplied, orientation, profile })
}

/// Many cameras' RAW files are TIFF, with a thumbnail where the picture should be.
pub(super) fn refuse_camera_raw(file: &mut (impl Read + Seek)) -> Parsed<()> {
    const DNG_VERSION: Tag = Tag::Unknown(50706);
    const SENSOR_MOSAIC: u64 = 32803;
    let tags = Directory::read(file)?;
    let is_thumbnail = tags.value(Tag::NewSubfileType).is_some_and(|flags| flags & 1 == 1);
    let is_raw = tags.has(DNG_VERSION)
        || tags.value(Tag::PhotometricInterpretation) == Some(SENSOR_MOSAIC)
        || tags.has(Tag::SubIfd) && (is_thumbnail || !tags.has(Tag::ImageWidth));
    if is_raw { Err(signature::camera_raw()) } else { Ok(()) }
}

fn open<R: Read + Seek>(mut file: R) -> Parsed<Decoder<R>> {
    refuse_camera_raw(&mut file)?;
    file.rewind()?;
    Ok(Decoder::new(file)?)
}

/// The stored numbers, the shown ones as floats or colours, and a row of one strip or tile.
fn needed_bytes(layout: &Layout, (tile_width, _): (u32, u32)) -> u64 {
    let number = u64::from(layout.bits).div_ceil(8);
    let shown = layout.shown.len() as u64 * if layout.bits > 8 { 4 } else { 1 };
    let pixel = (2 * layout.bands as u64 * number + shown).max(7);
    let pixels = u64::from(layout.width) * u64::from(layout.height);
    pixels.saturating_add(tile_width.into()).saturating_mul(pixel)
}

/// A palette lists all its reds, then its greens, then its blues.
fn from_palette(places: &Samples, palette: &[u16]) -> Parsed<Vec<u8>> {
    let count = palette.len() / 3;
    let colour = |place: usize| {
        (place < count).then(|| [0, 1, 2].map(|band| high_byte(palette[band * count + place])))
    };
    let colours: Option<Vec<[u8; 3]>> = match places {
        Samples::Bytes(places) => places.iter().map(|&place| colour(place.into())).collect(),
        Samples::Words(places) => places.iter().map(|&place| colour(place.into())).collect(),
        Samples::Floats(_) => None,
    };
    colours.map(Vec::into_flattened).ok_or_else(|| Flaw::damaged("its palette is too short"))
}

fn high_byte(value: u16) -> u8 {
    (value >> 8) as u8
}
