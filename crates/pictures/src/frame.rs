//! Bringing one picture to a model's shape, in two steps. Only the first needs it at full size.

use std::borrow::Cow;

use fast_image_resize::FilterType;

use crate::digit::Sheet;
use crate::flaw::Parsed;
use crate::resize::resize;
use crate::turn::Turn;
use crate::view::{Sample, View, brightness};
use crate::{Filter, Framing, Preparation, Shape};

/// Writes `picture` into `out` in the model's shape, or else returns the sheet on which
/// [`draw_digit`] can find a digit. This step runs on the calling thread alone.
///
/// A picture that already has the model's height and width is neither resized nor cropped, so that
/// files and arrays of it are treated alike.
pub(crate) fn shrink<T: Sample>(
    picture: View<T>,
    how: &Preparation,
    out: &mut [T],
    turn: &mut Turn,
) -> Parsed<Option<Sheet>> {
    let (from, to) = (picture.shape, how.shape);
    let (width, height) = (from.width as f64, from.height as f64);
    let window = match how.fit {
        Framing::Digit => return Sheet::of(picture, to, turn).map(Some),
        Framing::Stretch => [0.0, 0.0, width, height],
        Framing::Crop { kept } => {
            let side = width.min(height) * f64::from(kept);
            [(width - side) / 2.0, (height - side) / 2.0, side, side]
        }
    };
    let filter = match how.filter {
        Filter::Bicubic => FilterType::CatmullRom,
        Filter::Bilinear => FilterType::Bilinear,
    };
    let resized: Cow<[T]> = match (from.height, from.width) == (to.height, to.width) {
        true => picture.values.into(),
        false => {
            resize(picture, window, Shape { channels: from.channels, ..to }, filter, turn)?.into()
        }
    };
    copy_channels(&resized, from.channels, out, to.channels);
    Ok(None)
}

/// The second step, where the first left one.
pub(crate) fn draw_digit<T: Sample>(sheet: Option<Sheet>, to: Shape, out: &mut [T]) -> Parsed<()> {
    if let Some(sheet) = sheet {
        let drawn: Vec<T> = sheet.redraw(to)?.into_iter().map(T::nearest).collect();
        copy_channels(&drawn, 1, out, to.channels);
    }
    Ok(())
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
