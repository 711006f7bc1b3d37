//! Resampling a picture.

use fast_image_resize::images::{Image, ImageRef};
use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};

use crate::Shape;
use crate::flaw::{Flaw, Parsed};
use crate::turn::Turn;
use crate::view::{Sample, View};

/// Resamples `[left, top, width, height]` of a picture, averaging as widely as it shrinks.
pub(crate) fn resize<T: Sample>(
    picture: View<T>,
    [left, top, width, height]: [f64; 4],
    to: Shape,
    filter: FilterType,
    turn: &mut Turn,
) -> Parsed<Vec<T>> {
    turn.make_room(working_bytes::<T>(width, height, to), "resizing it")?;
    let pixel = T::GREY_AND_COLOUR[usize::from(picture.shape.channels == 3)];
    let options = ResizeOptions::new()
        .resize_alg(ResizeAlg::Convolution(filter))
        .crop(left, top, width, height);
    let mut resized = vec![T::default(); to.len()];
    let mut run = || -> Result<(), Box<dyn std::error::Error>> {
        let source = ImageRef::new(
            picture.shape.width.try_into()?,
            picture.shape.height.try_into()?,
            bytemuck::cast_slice(picture.values),
            pixel,
        )?;
        let mut target = Image::from_slice_u8(
            to.width.try_into()?,
            to.height.try_into()?,
            bytemuck::cast_slice_mut(&mut resized),
            pixel,
        )?;
        Ok(Resizer::new().resize(&source, &mut target, &options)?)
    };
    run().map_err(|error| {
        Flaw(format!("cannot be resized from {} to {to} ({error})", picture.shape))
    })?;
    Ok(resized)
}

/// What the resizer allocates. For a long thin picture, that is far more than the picture itself.
fn working_bytes<T>(width: f64, height: f64, to: Shape) -> u64 {
    // Each row and each column has up to four weights, as doubles and again in the pixels' type.
    let weights = (width + height) * 4.0 * (8 + 2 * size_of::<T>()) as f64;
    // Bytes are resized down the columns first, and floats along the rows.
    let halfway =
        if size_of::<T>() == 1 { width * to.height as f64 } else { height * to.width as f64 };
    (weights + halfway * (to.channels * size_of::<T>()) as f64) as u64
        + (to.len() * size_of::<T>()) as u64
}
