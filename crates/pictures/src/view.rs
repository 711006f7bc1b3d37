//! One picture's values, whether bytes or floats.

use std::sync::Arc;

use bytemuck::Pod;
use fast_image_resize::{PixelTrait, pixels};

use crate::{Shape, Values};

/// A type that pixel values are kept in.
pub trait Sample: Pod + Default + Into<f32> + Send + Sync {
    /// The resizer's pixels of this type.
    type Grey: PixelTrait;
    type Colour: PixelTrait;

    fn nearest(value: f32) -> Self;
    fn values(samples: Vec<Self>) -> Values;
}

impl Sample for u8 {
    type Grey = pixels::U8;
    type Colour = pixels::U8x3;

    fn nearest(value: f32) -> Self {
        (value + 0.5) as u8
    }

    fn values(samples: Vec<Self>) -> Values {
        Values::Bytes(Arc::new(samples))
    }
}

impl Sample for f32 {
    type Grey = pixels::F32;
    type Colour = pixels::F32x3;

    fn nearest(value: f32) -> Self {
        value
    }

    fn values(samples: Vec<Self>) -> Values {
        Values::Floats(Arc::new(samples))
    }
}

/// One picture, in height, width, channel order.
#[derive(Clone, Copy)]
pub(crate) struct View<'a, T> {
    pub shape: Shape,
    pub values: &'a [T],
}

/// What red, green and blue add to brightness: the weights of ITU-R 601, as Pillow has them.
pub const LUMA: [f32; 3] = [0.299, 0.587, 0.114];

/// The brightness of a grey or colour pixel.
pub(crate) fn brightness<T: Sample>(pixel: &[T]) -> f32 {
    match *pixel {
        [red, green, blue] => LUMA[0] * red.into() + LUMA[1] * green.into() + LUMA[2] * blue.into(),
        _ => pixel[0].into(),
    }
}

/// Lays pixels whose last channel is opacity over `background`, and drops that channel.
pub fn blend<T: Sample>(values: &mut Vec<T>, channels: usize, background: f32) {
    let (pixels, colours) = (values.len() / channels, channels - 1);
    for pixel in 0..pixels {
        let opacity = values[pixel * channels + colours].into() / 255.0;
        for colour in 0..colours {
            let value = values[pixel * channels + colour].into();
            values[pixel * colours + colour] =
                T::nearest(value * opacity + background * (1.0 - opacity));
        }
    }
    values.truncate(pixels * colours);
}
