//! What a TIFF file's numbers are, and which of them make the picture.

use std::io::{Read, Seek};

use image::metadata::Orientation;
use tiff::TiffError;
use tiff::decoder::Decoder;
use tiff::tags::{CompressionMethod, ExtraSamples, PhotometricInterpretation, SampleFormat, Tag};

use crate::flaw::{Flaw, Parsed};
use crate::formats::reader::{Header, shape_of, unsupported};
use crate::refuse;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Colours {
    Grey,
    /// Zero is white.
    InvertedGrey,
    Palette,
    Rgb,
    YCbCr,
    Inks,
}

pub(super) struct Layout {
    pub width: u32,
    pub height: u32,
    /// The numbers stored for each pixel, and the bits in each.
    pub bands: usize,
    pub bits: u32,
    pub is_planar: bool,
    pub colours: Colours,
    /// The bands of the colours, and then that of opacity, if any.
    pub shown: Vec<usize>,
    pub is_premultiplied: bool,
    pub header: Header,
}

impl Layout {
    pub fn read<R: Read + Seek>(decoder: &mut Decoder<R>) -> Parsed<Self> {
        use PhotometricInterpretation::{BlackIsZero, CMYK, RGB, RGBPalette, WhiteIsZero, YCbCr};
        let (width, height) = decoder.dimensions()?;
        let mut list =
            |tag| decoder.find_tag_unsigned_vec::<u16>(tag).map(Option::unwrap_or_default);
        let extras = list(Tag::ExtraSamples)?;
        let mut first = |tag, usual| list(tag).map(|list| list.first().copied().unwrap_or(usual));
        let bands = usize::from(first(Tag::SamplesPerPixel, 1)?);
        let bits = u32::from(first(Tag::BitsPerSample, 1)?);
        let is_unsigned = first(Tag::SampleFormat, 1)? == SampleFormat::Uint.to_u16();
        let is_jpeg = first(Tag::Compression, 1)? == CompressionMethod::ModernJPEG.to_u16();
        let is_bytes = is_unsigned && bits == 8;

        // An extra band is opacity only if the file says so. It may as well be infrared.
        let kinds = [ExtraSamples::AssociatedAlpha, ExtraSamples::UnassociatedAlpha];
        let opacity =
            extras.iter().position(|&extra| kinds.map(|kind| kind.to_u16()).contains(&extra));
        let is_premultiplied = opacity.is_some_and(|place| extras[place] == kinds[0].to_u16());
        let opacity = opacity.map(|place| bands - extras.len() + place);
        let others = bands - usize::from(opacity.is_some());

        let interpretation = first(Tag::PhotometricInterpretation, 1)?;
        let (colours, count) = match (PhotometricInterpretation::from_u16(interpretation), others) {
            (Some(BlackIsZero), 1 | 2) => (Colours::Grey, 1),
            // Satellite pictures seldom name their bands as colours.
            (Some(BlackIsZero), 3 | 4) | (Some(RGB), 3..) => (Colours::Rgb, 3),
            (Some(BlackIsZero), 5..) => refuse!(
                "has {others} bands, and does not say which are colours; save one or three of \
                 them, such as with `gdal_translate -b 4 -b 3 -b 2 FILE NEW.tif`"
            ),
            (Some(WhiteIsZero), 1) => (Colours::InvertedGrey, 1),
            (Some(RGBPalette), 1) if is_unsigned && bits <= 16 && bands == 1 => {
                (Colours::Palette, 1)
            }
            (Some(YCbCr), 3) if is_bytes && (is_jpeg || first(Tag::ChromaSubsampling, 2)? == 1) => {
                (Colours::YCbCr, 3)
            }
            (Some(CMYK), 4..) if is_unsigned && matches!(bits, 8 | 16) => (Colours::Inks, 4),
            (kind, _) => {
                let kind = kind.map_or("unknown".into(), |kind| format!("{kind:?}"));
                return Err(unsupported(format_args!("its colours are {kind}, in {bands} bands")));
            }
        };
        if !(matches!(bits, 8 | 16 | 32 | 64) || is_unsigned && bits < 16) {
            return Err(unsupported(format_args!("its numbers have {bits} bits")));
        }

        let is_grey = matches!(colours, Colours::Grey | Colours::InvertedGrey);
        let is_measured = is_grey || colours == Colours::Rgb;
        let opacity = opacity.filter(|_| is_measured);
        let orientation = first(Tag::Orientation, 1).ok().and_then(|value| value.try_into().ok());
        Ok(Self {
            width,
            height,
            bands,
            bits,
            is_planar: first(Tag::PlanarConfiguration, 1)? == 2,
            colours,
            shown: (0..count).chain(opacity).collect(),
            is_premultiplied: is_premultiplied && is_measured,
            header: Header {
                shape: shape_of(width, height, !is_grey),
                orientation: orientation
                    .and_then(Orientation::from_exif)
                    .unwrap_or(Orientation::NoTransforms),
                is_deep: is_measured && (bits > 8 || !is_unsigned),
                has_opacity: opacity.is_some(),
            },
        })
    }

    /// How many numbers of one pixel lie side by side.
    pub fn bands_in_row(&self) -> usize {
        if self.is_planar { 1 } else { self.bands }
    }

    /// The bytes that a row of so many pixels is packed into.
    pub fn row_bytes(&self, pixels: u64) -> u64 {
        (pixels * self.bands_in_row() as u64 * u64::from(self.bits)).div_ceil(8)
    }
}

impl From<TiffError> for Flaw {
    fn from(error: TiffError) -> Self {
        match error {
            TiffError::IoError(error) => error.into(),
            TiffError::UnsupportedError(error) => unsupported(error),
            other => Self::damaged(other),
        }
    }
}
