//! A picture as its file holds it, and the way from its values to bytes.

use image::metadata::Orientation;
use moxcms::ColorProfile;

use crate::flaw::Parsed;
use crate::{Range, Shape, refuse};

/// A picture's values, pixel after pixel.
pub(crate) enum Samples {
    Bytes(Vec<u8>),
    /// Full opacity is 65535.
    Words(Vec<u16>),
    /// Full opacity is 1.
    Floats(Vec<f32>),
}

/// A decoded picture, with what is still to be done to it.
pub(crate) struct Raster {
    /// It has 1 to 4 channels: grey or colour, and then perhaps opacity.
    pub shape: Shape,
    pub samples: Samples,
    /// Whether the colours have been multiplied by the opacity.
    pub is_premultiplied: bool,
    pub orientation: Orientation,
    pub profile: Option<ColorProfile>,
}

impl Raster {
    /// An upright picture in sRGB.
    pub fn new(shape: Shape, samples: Samples) -> Self {
        let orientation = Orientation::NoTransforms;
        Self { shape, samples, is_premultiplied: false, orientation, profile: None }
    }

    /// The channels without opacity.
    pub fn colours(&self) -> usize {
        if self.shape.channels < 3 { 1 } else { 3 }
    }

    /// The finite values of a bounded number of visible pixels, from all over the picture.
    pub fn some_values(&self) -> Vec<f32> {
        match &self.samples {
            Samples::Bytes(values) => self.some_of(values),
            Samples::Words(values) => self.some_of(values),
            Samples::Floats(values) => self.some_of(values),
        }
    }

    fn some_of<T: Copy + Into<f32>>(&self, values: &[T]) -> Vec<f32> {
        const MOST: usize = 1 << 17;
        // A step that is odd does not keep to one colour of a sensor's mosaic.
        let step = (values.len() / MOST) | 1;
        let pixels = values.chunks_exact(self.shape.channels).step_by(step);
        pixels
            .map(|pixel| pixel.split_at(self.colours()))
            .filter(|(_, opacity)| opacity.iter().all(|&opacity| opacity.into() > 0.0))
            .flat_map(|(colour, _)| colour.iter().map(|&value| value.into()))
            .filter(|value: &f32| value.is_finite())
            .collect()
    }

    /// Every channel in 8 bits. `range` is the data set's, for deeper values.
    pub fn into_bytes(self, range: Option<Range>) -> Parsed<Vec<u8>> {
        let mut bytes = match self.samples {
            Samples::Bytes(values) => values,
            Samples::Words(ref values) => {
                let whites = [255.0, 1023.0, 4095.0, 16383.0, 65535.0];
                self.levels(values, self.range(range, &whites)?, 65535.0)
            }
            Samples::Floats(ref values) => {
                self.levels(values, self.range(range, &[1.0, 255.0])?, 1.0)
            }
        };
        if self.is_premultiplied {
            let pixels = bytes.chunks_exact_mut(self.shape.channels);
            for (opacity, colour) in pixels.filter_map(<[u8]>::split_last_mut) {
                let range = Range { low: 0.0, high: (*opacity).into() };
                colour.iter_mut().for_each(|value| *value = range.level((*value).into()));
            }
        }
        Ok(bytes)
    }

    fn range(&self, stored: Option<Range>, whites: &[f32]) -> Parsed<Range> {
        let Some(stored) = stored else {
            return Ok(Range::of_lone(self.some_values(), whites));
        };
        match Range::of(&mut [self.some_values()]) {
            Some(own) if stored.is_far_from(own) => refuse!(
                "holds values from {own}, far from the training pictures' {stored}, and would be \
                 blank; give pictures on the same scale, or convert it to 8 bits"
            ),
            _ => Ok(stored),
        }
    }

    fn levels<T: Copy + Into<f32>>(&self, values: &[T], range: Range, opaque: f32) -> Vec<u8> {
        let mut bytes: Vec<u8> = values.iter().map(|&value| range.level(value.into())).collect();
        let opacity = Range { low: 0.0, high: opaque };
        if self.colours() < self.shape.channels {
            for place in (self.colours()..values.len()).step_by(self.shape.channels) {
                bytes[place] = opacity.level(values[place].into());
            }
        }
        bytes
    }
}
