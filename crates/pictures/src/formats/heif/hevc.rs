//! HEIC's codec, HEVC, through `hpvcd`.

use hpvcd::{ChromaFormat, DecodeError, SampleBuf, VideoDecoder};
use mp4_atom::Hvcc;

use super::planes::{Planes, narrowed};
use crate::flaw::{Flaw, Parsed};
use crate::formats::reader::unsupported;
use crate::formats::ycbcr::Coding;

pub(super) fn decode(settings: &Hvcc, data: &[u8]) -> Parsed<Planes> {
    // Pictures are decoded side by side, so each has one thread.
    let frames = VideoDecoder::with_threads(1).decode(&stream(settings, data)?)?;
    let frame = frames.first().ok_or_else(|| Flaw::damaged("its HEVC data holds no picture"))?;
    let (colour, planes) = (frame.color(), frame.to_yuv());
    let (count, subsampling) = match planes.chroma {
        ChromaFormat::Monochrome => (1, (1, 1)),
        ChromaFormat::Yuv420 => (3, (2, 2)),
        ChromaFormat::Yuv422 => (3, (2, 1)),
        ChromaFormat::Yuv444 => (3, (1, 1)),
    };
    let bits = planes.bit_depth.into();
    let values =
        [planes.y, planes.cb, planes.cr].into_iter().take(count).map(|plane| match plane {
            SampleBuf::U8(values) => values,
            SampleBuf::U16(values) => values.iter().map(|&value| narrowed(value, bits)).collect(),
        });
    Ok(Planes {
        width: planes.width,
        height: planes.height,
        subsampling,
        values: values.collect(),
        coding: Coding { matrix: colour.matrix as u16, is_full_range: colour.full_range },
    })
}

/// The settings' units and then the picture's, each after a start code rather than its length.
fn stream(settings: &Hvcc, mut data: &[u8]) -> Parsed<Vec<u8>> {
    const START: &[u8] = &[0, 0, 1];
    let setup = settings.arrays.iter().flat_map(|array| &array.nalus);
    let mut parts: Vec<&[u8]> = setup.flat_map(|unit| [START, unit]).collect();
    while let Some(length) = data.split_off(..=usize::from(settings.length_size_minus_one)) {
        let length = length.iter().fold(0, |length, &byte| length << 8 | usize::from(byte));
        let unit =
            data.split_off(..length).ok_or_else(|| Flaw::damaged("its HEVC data ends early"))?;
        parts.extend([START, unit]);
    }
    Ok(parts.concat())
}

impl From<DecodeError> for Flaw {
    fn from(error: DecodeError) -> Self {
        use DecodeError::{AllocationFailed, Unsupported, UnsupportedBitDepth, UnsupportedChroma};
        match error {
            Unsupported(_) | UnsupportedBitDepth(_) | UnsupportedChroma(_) => unsupported(error),
            AllocationFailed { bytes, .. } => {
                crate::Error::Memory { what: "decoding it".into(), needed: bytes as u64 }.into()
            }
            other => Self::damaged(other),
        }
    }
}
