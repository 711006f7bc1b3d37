//! Redrawing a photographed or sketched digit as MNIST's digits are drawn.
//!
//! [`paper`] takes away the paper and its lighting, and [`ruling`] its lines. [`strokes`] picks
//! the digit out of what is left. Here it gets MNIST's pen, size and place.

mod paper;
mod plane;
mod ruling;
mod strokes;

use fast_image_resize::FilterType;

use crate::Shape;
use crate::flaw::Parsed;
use crate::refuse;
use crate::resize::resize;
use crate::turn::Turn;
use crate::view::{Sample, View, brightness};
use paper::Paper;
use plane::{Bounds, Plane};
use strokes::Strokes;

/// The longer side at which a picture is examined.
pub(super) const WORKING_SIDE: usize = 400;
/// MNIST's digits fit a box of 20 pixels in a frame of 28.
const BOX: f32 = 20.0 / 28.0;
/// Their strokes are about 2.5 pixels wide.
const PEN: f32 = 2.5 / 20.0;

/// A small grey copy of a picture of a digit.
pub(crate) struct Sheet {
    plane: Plane,
    is_in_mnist_style: bool,
}

impl Sheet {
    pub fn of<T: Sample>(picture: View<T>, to: Shape, turn: &mut Turn) -> Parsed<Self> {
        if (picture.shape.height, picture.shape.width) == (to.height, to.width) {
            let plane = grey(picture);
            if is_in_mnist_style(&plane) {
                return Ok(Self { plane, is_in_mnist_style: true });
            }
        }
        Ok(Self { plane: working_copy(picture, turn)?, is_in_mnist_style: false })
    }

    /// The digit, light on black, as one channel of the shape `to`.
    pub fn redraw(self, to: Shape) -> Parsed<Vec<f32>> {
        match self.is_in_mnist_style {
            true => Ok(self.plane.values),
            false => redraw(&Paper::of(&self.plane), to),
        }
    }
}

fn redraw(paper: &Paper, to: Shape) -> Parsed<Vec<f32>> {
    let Some(digit) = find_digit(paper) else {
        refuse!(
            "shows no writing; give a picture of one digit that stands out from its background"
        );
    };
    let digit = digit.drawn()?;
    let digit = with_mnist_pen(&digit);
    let side = (to.width.min(to.height) as f32 * BOX).round() as usize;
    let small = digit.resized(digit.bounds(), side)?;
    let brightest = small.values.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
    // MNIST's strokes have a flat, fully white core.
    Ok(centred(&small.map(|value| (value / brightest * 1.15).min(1.0) * 255.0), to).values)
}

/// Looks with the pen that the picture suggests. What runs across the whole picture is more often a
/// shadow or a table's edge than a digit, so then a finer pen may find writing on top of it.
fn find_digit(paper: &Paper) -> Option<Strokes> {
    let mut finds = paper.pens().map(|pen| Strokes::find(ruling::removed(paper.ink(pen))));
    let first = finds.next()??;
    if first.borders_touched() < 2 {
        return Some(first);
    }
    Some(finds.flatten().find(|finer| finer.is_written_on(&first)).unwrap_or(first))
}

/// Whether opaque strokes on a transparent canvas would vanish against white.
pub(super) fn is_light_on_transparent(values: &[u8], channels: usize) -> bool {
    let (mut opacity, mut light) = (0.0, 0.0);
    for pixel in values.chunks_exact(channels) {
        let (colour, alpha) = pixel.split_at(channels - 1);
        opacity += f64::from(alpha[0]);
        light += f64::from(alpha[0]) * f64::from(brightness(colour));
    }
    opacity < 127.0 * (values.len() / channels) as f64 && light > 127.0 * opacity
}

fn grey<T: Sample>(picture: View<T>) -> Plane {
    let values = picture.values.chunks_exact(picture.shape.channels).map(brightness).collect();
    Plane { width: picture.shape.width, height: picture.shape.height, values }
}

/// The picture in grey, shrunk to [`WORKING_SIDE`] or, if it is tiny, enlarged.
fn working_copy<T: Sample>(picture: View<T>, turn: &mut Turn) -> Parsed<Plane> {
    let whole =
        Bounds { left: 0, top: 0, right: picture.shape.width, bottom: picture.shape.height };
    let (width, height) =
        whole.scaled_to(whole.longer_side().clamp(WORKING_SIDE / 3, WORKING_SIDE));
    let shape = Shape { height, width, ..picture.shape };
    let values = resize(picture, whole.window(), shape, FilterType::Bilinear, turn)?;
    Ok(grey(View { shape, values: &values }))
}

/// Whether a picture is already as MNIST's are, allowing for the noise of JPEG.
fn is_in_mnist_style(picture: &Plane) -> bool {
    const NOISE: f32 = 64.0;
    let ink = picture.map(|value| if value > NOISE { value } else { 0.0 });
    let Some(bounds) = ink.bounds_above(0.0) else {
        return false;
    };
    let side = picture.width.min(picture.height) as f32;
    let (x, y) = ink.centre();
    let off_centre =
        (x - (picture.width / 2) as f32).abs().max((y - (picture.height / 2) as f32).abs());
    let size = bounds.longer_side() as f32 / (side * BOX);
    let is_black = plane::quantile(picture.values.iter().copied(), 0.4) < NOISE / 8.0;
    is_black && (0.7..=1.05).contains(&size) && off_centre <= side / 28.0
}

/// Thickens thin strokes, which would otherwise fade to nothing when shrunk.
fn with_mnist_pen(digit: &Plane) -> Plane {
    let width = digit.stroke_width();
    let size = digit.bounds().longer_side() as f32;
    let radius = ((PEN * size - width) / (1.0 - PEN) / 2.0).max(0.0).round() as usize;

    // A round pen is a row of upright bars, tallest in the middle.
    let padded = shifted(
        digit,
        (radius as isize, radius as isize),
        digit.width + 2 * radius,
        digit.height + 2 * radius,
    );
    let mut thick = padded.clone();
    for offset in 0..=radius {
        let bars = padded.dilated_down((radius * radius - offset * offset).isqrt());
        for across in [offset as isize, -(offset as isize)] {
            thick = thick.zip(&shifted(&bars, (across, 0), bars.width, bars.height), f32::max);
        }
    }
    thick
}

/// Puts the centre of mass in the middle of the frame, as nearly as the frame allows.
fn centred(digit: &Plane, frame: Shape) -> Plane {
    let (x, y) = digit.centre();
    let offset = |centre: f32, length: usize, frame: usize| {
        (((frame / 2) as f32 - centre).round() as isize)
            .clamp(0, frame.saturating_sub(length) as isize)
    };
    shifted(
        digit,
        (offset(x, digit.width, frame.width), offset(y, digit.height, frame.height)),
        frame.width,
        frame.height,
    )
}

/// `plane`, moved across and down on a black canvas.
fn shifted(plane: &Plane, (across, down): (isize, isize), width: usize, height: usize) -> Plane {
    Plane::from_fn(width, height, |x, y| {
        plane.get(x as isize - across, y as isize - down).unwrap_or(0.0)
    })
}
