//! Resampling a picture.

use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::{FilterType, PixelTrait, ResizeAlg, ResizeOptions, Resizer};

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
    let options = ResizeOptions::new()
        .resize_alg(ResizeAlg::Convolution(filter))
        .crop(left, top, width, height);
    let mut resized = vec![T::default(); to.len()];
    let run =
        if picture.shape.channels == 3 { resize_as::<T::Colour> } else { resize_as::<T::Grey> };
    let (source, target) =
        (bytemuck::cast_slice(picture.values), bytemuck::cast_slice_mut(&mut resized));
    run((source, picture.shape), (target, to), &options).map_err(|error| {
        Flaw(format!("cannot be resized from {} to {to} ({error})", picture.shape))
    })?;
    Ok(resized)
}

/// The resizer's untyped call would have it compiled for every kind of pixel that it knows.
fn resize_as<P: PixelTrait>(
    (source, from): (&[u8], Shape),
    (target, to): (&mut [u8], Shape),
    options: &ResizeOptions,
) -> Result<(), Box<dyn std::error::Error>> {
    let source =
        TypedImageRef::<P>::from_buffer(from.width.try_into()?, from.height.try_into()?, source)?;
    let mut target = TypedImage::from_buffer(to.width.try_into()?, to.height.try_into()?, target)?;
    Ok(Resizer::new().resize_typed(&source, &mut target, options)?)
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
