//! Bringing one picture to a model's shape.

use fast_image_resize::images::{Image, ImageRef};
use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};

use super::digit;
use super::view::{Sample, View, brightness};
use crate::error::{Flaw, Parsed};
use crate::{Fit, Preparation, Shape};

/// Writes `picture` into `out` in the model's shape. A picture that already has the model's height
/// and width is neither resized nor cropped, so that files and arrays of it are treated alike.
pub(crate) fn fit<T: Sample>(picture: View<T>, how: &Preparation, out: &mut [T]) -> Parsed<()> {
    let (from, to) = (picture.shape, how.shape);
    if how.fit == Fit::Digit {
        let drawn: Vec<T> = digit::redraw(picture, to)?.into_iter().map(T::nearest).collect();
        copy_channels(&drawn, 1, out, to.channels);
    } else if (from.height, from.width) == (to.height, to.width) {
        copy_channels(picture.values, from.channels, out, to.channels);
    } else {
        let (width, height) = (from.width as f64, from.height as f64);
        let window = match how.fit {
            Fit::Crop { kept } => {
                let side = width.min(height) * f64::from(kept);
                [(width - side) / 2.0, (height - side) / 2.0, side, side]
            }
            _ => [0.0, 0.0, width, height],
        };
        let resized = resize(
            picture,
            window,
            Shape { channels: from.channels, ..to },
            FilterType::CatmullRom,
        )?;
        copy_channels(&resized, from.channels, out, to.channels);
    }
    Ok(())
}

/// Resamples `[left, top, width, height]` of a picture, averaging as widely as it shrinks.
pub(super) fn resize<T: Sample>(
    picture: View<T>,
    [left, top, width, height]: [f64; 4],
    to: Shape,
    filter: FilterType,
) -> Parsed<Vec<T>> {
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

/// Copies pixels, turning grey into colour or colour into grey as needed.
fn copy_channels<T: Sample>(values: &[T], channels: usize, out: &mut [T], out_channels: usize) {
    if channels == out_channels {
        return out.copy_from_slice(values);
    }
    for (pixel, out) in values.chunks_exact(channels).zip(out.chunks_exact_mut(out_channels)) {
        out.fill(T::nearest(brightness(pixel)));
    }
}
