//! Reading a TIFF file's numbers, whatever they mean.

use std::io::Cursor;

use tiff::decoder::{Decoder, DecodingResult, Limits};
use tiff::tags::{PhotometricInterpretation, Tag};

use super::directory::Directory;
use super::layout::{Colours, Layout};
use crate::flaw::Parsed;
use crate::raster::Samples;

/// The bands that `layout` shows, pixel after pixel. Numbers of under 8 bits are left as small.
pub(super) fn read(bytes: &[u8], layout: &Layout, budget: usize) -> Parsed<Samples> {
    let mut limits = Limits::default();
    (limits.decoding_buffer_size, limits.intermediate_buffer_size) = (budget, budget);
    let mut decoder =
        Decoder::new(Cursor::new(as_plain_bands(bytes, layout)?))?.with_limits(limits);
    // GDAL marks gaps in a map with a value such as -9999.
    let gap = decoder.get_tag_ascii_string(Tag::GdalNodata).ok();
    let gap = gap.and_then(|text| text.trim().parse::<f64>().ok()).map(|gap| gap as f32);
    let mut numbers = DecodingResult::U8(Vec::new());
    decoder.read_image_to_buffer(&mut numbers)?;

    // A macro, since each kind of number is a type of its own.
    macro_rules! floats {
        ($values:expr, $opaque:expr) => {{
            let values = shown($values, layout).into_iter().map(|value| value as f32);
            floats(values.collect(), layout, $opaque as f32, gap)
        }};
    }
    Ok(match numbers {
        DecodingResult::U8(packed) if layout.bits < 8 => Samples::Bytes(shown(
            unpacked(&packed, layout).map(|value| value as u8).collect(),
            layout,
        )),
        DecodingResult::U8(packed) if layout.bits > 8 => {
            Samples::Words(shown(unpacked(&packed, layout).collect(), layout))
        }
        DecodingResult::U8(values) => Samples::Bytes(shown(values, layout)),
        DecodingResult::U16(values) if gap.is_some() && layout.header.is_deep => {
            floats!(values, u16::MAX)
        }
        DecodingResult::U16(values) => Samples::Words(shown(values, layout)),
        DecodingResult::U32(values) => floats!(values, u32::MAX),
        DecodingResult::U64(values) => floats!(values, u64::MAX),
        DecodingResult::I8(values) => floats!(values, i8::MAX),
        DecodingResult::I16(values) => floats!(values, i16::MAX),
        DecodingResult::I32(values) => floats!(values, i32::MAX),
        DecodingResult::I64(values) => floats!(values, i64::MAX),
        DecodingResult::F16(values) => floats!(values.into_iter().map(f32::from).collect(), 1),
        DecodingResult::F32(values) => floats!(values, 1),
        DecodingResult::F64(values) => floats!(values, 1),
    })
}

/// A copy of the file whose tags call its numbers shades of grey. The `tiff` crate gives those as
/// they are, but refuses palettes and 9 to 15 bits, and garbles some colours with an extra band.
fn as_plain_bands(bytes: &[u8], layout: &Layout) -> Parsed<Vec<u8>> {
    let (directory, mut file) = (Directory::read(&mut Cursor::new(bytes))?, bytes.to_vec());
    let mut set = |tag, value: u64| directory.overwrite(&mut file, tag, value as u32);
    if layout.colours != Colours::InvertedGrey {
        set(Tag::PhotometricInterpretation, PhotometricInterpretation::BlackIsZero.to_u16().into());
    }
    if (9..16).contains(&layout.bits) {
        // Each row passes as that many more bytes, to be unpacked here.
        for tag in [Tag::ImageWidth, Tag::TileWidth] {
            let bytes = layout.row_bytes(directory.value(tag).unwrap_or_default());
            set(tag, bytes);
        }
        set(Tag::BitsPerSample, 8);
        set(Tag::SamplesPerPixel, (layout.bands / layout.bands_in_row()) as u64);
    }
    Ok(file)
}

/// Numbers that share bytes, with their highest bit first. Each row starts a new byte.
fn unpacked(packed: &[u8], layout: &Layout) -> impl Iterator<Item = u16> {
    let (bits, count) = (layout.bits as usize, layout.width as usize * layout.bands_in_row());
    packed.chunks_exact(layout.row_bytes(layout.width.into()) as usize).flat_map(move |row| {
        (0..count).map(move |index| {
            let (byte, skipped) = (index * bits / 8, index * bits % 8);
            let window = std::array::from_fn(|next| row.get(byte + next).copied().unwrap_or(0));
            (u32::from_be_bytes(window) << skipped >> (32 - bits)) as u16
        })
    })
}

fn shown<T: Copy>(values: Vec<T>, layout: &Layout) -> Vec<T> {
    if layout.bands_in_row() == layout.bands && layout.shown.iter().copied().eq(0..layout.bands) {
        return values;
    }
    let pixels = layout.width as usize * layout.height as usize;
    let (pixel_step, band_step) = if layout.is_planar { (1, pixels) } else { (layout.bands, 1) };
    let mut shown = Vec::with_capacity(pixels * layout.shown.len());
    for pixel in 0..pixels {
        shown.extend(layout.shown.iter().map(|band| values[pixel * pixel_step + band * band_step]));
    }
    shown
}

fn floats(mut values: Vec<f32>, layout: &Layout, opaque: f32, gap: Option<f32>) -> Samples {
    values.iter_mut().filter(|value| Some(**value) == gap).for_each(|value| *value = f32::NAN);
    if layout.header.has_opacity {
        let channels = layout.shown.len();
        values.iter_mut().skip(channels - 1).step_by(channels).for_each(|value| *value /= opaque);
    }
    Samples::Floats(values)
}
