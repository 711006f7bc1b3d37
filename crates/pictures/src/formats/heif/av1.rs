//! AVIF's codec, AV1, through rav1d.

use re_rav1d::pixel::YUVRange;
use re_rav1d::{Decoder, Error, InloopFilterType, Picture, PixelLayout, Settings};

use super::planes::{Planes, narrowed};
use crate::Shape;
use crate::flaw::{Flaw, Parsed};
use crate::formats::ycbcr::Coding;

/// Decodes a picture of at most `pixels`. One that `is_to_be_shrunk` is spared the filters that
/// only polish single pixels, which take much of the time.
pub(super) fn decode(data: Vec<u8>, pixels: u32, is_to_be_shrunk: bool) -> Parsed<Planes> {
    let mut settings = Settings::new();
    settings.set_n_threads(1);
    settings.set_max_frame_delay(1);
    settings.set_all_layers(false);
    settings.set_frame_size_limit(pixels);
    if is_to_be_shrunk {
        settings.set_inloop_filters(InloopFilterType::empty());
        settings.set_apply_grain(false);
    }
    let mut decoder = Decoder::with_settings(&settings)?;
    match decoder.send_data(data, None, None, None) {
        Ok(()) | Err(Error::Again) => {}
        Err(error) => return Err(error.into()),
    }
    let picture = decoder.get_picture()?;

    let (count, subsampling) = match picture.pixel_layout() {
        PixelLayout::I400 => (1, (1, 1)),
        PixelLayout::I420 => (3, (2, 2)),
        PixelLayout::I422 => (3, (2, 1)),
        PixelLayout::I444 => (3, (1, 1)),
    };
    let coding = Coding {
        matrix: picture.matrix_coefficients() as u16,
        is_full_range: picture.color_range() == YUVRange::Full,
    };
    let (width, height) = (picture.width() as usize, picture.height() as usize);
    let mut planes = Planes { width, height, subsampling, values: Vec::new(), coding };
    planes.values = (0..count).map(|plane| bytes(&picture, plane, planes.shape(plane))).collect();
    Ok(planes)
}

/// One plane, without the padding after each row.
fn bytes(picture: &Picture, plane: usize, shape: Shape) -> Vec<u8> {
    let (padded, stride) = (picture.plane(plane.into()), picture.stride(plane.into()) as usize);
    let mut bytes = Vec::with_capacity(shape.len());
    for row in padded.chunks_exact(stride) {
        match picture.bit_depth() {
            8 => bytes.extend_from_slice(&row[..shape.width]),
            bits => {
                let pairs = &row.as_chunks().0[..shape.width];
                bytes.extend(pairs.iter().map(|&pair| narrowed(u16::from_ne_bytes(pair), bits)));
            }
        }
    }
    bytes
}

impl From<Error> for Flaw {
    fn from(_: Error) -> Self {
        Self::damaged("its AV1 data makes no picture")
    }
}
