//! Pictures of one size, in memory.

use std::fmt;
use std::io::Cursor;
use std::sync::Arc;

use image::{DynamicImage, GrayImage, ImageFormat, RgbImage};
use serde::{Deserialize, Serialize};

/// The size of one picture. It has 1 channel (grey) or 3 (red, green, blue).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    pub height: usize,
    pub width: usize,
    pub channels: usize,
}

impl Shape {
    /// What is left of a picture after a dense layer with so many outputs.
    pub const fn flat(channels: usize) -> Self {
        Self { height: 1, width: 1, channels }
    }

    /// The number of values in one picture.
    pub fn len(&self) -> usize {
        self.height.saturating_mul(self.width).saturating_mul(self.channels)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The square picture, grey or colour, that has this many values.
    pub fn square(values: usize) -> Option<Self> {
        [1, 3]
            .map(|channels| {
                let side = (values / channels).isqrt();
                Self { height: side, width: side, channels }
            })
            .into_iter()
            .find(|shape| shape.height > 1 && shape.len() == values)
    }

    /// Whether this is a row of a table, which has no neighbours to resize by.
    pub fn is_table_row(&self) -> bool {
        self.height == 1 && self.channels == 1
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}x{}", self.height, self.width, self.channels)
    }
}

/// What stored values mean. It is decided once per data set, and stored in the model.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scale {
    /// Brightness from 0 to 255, whatever the container held. A model sees `value / divisor`,
    /// with the divisor that it was trained with.
    Levels { divisor: f32 },
    /// Anything else, such as standardized values. They are used as they are.
    Raw,
}

impl Scale {
    /// The scale of picture files, and of most arrays.
    pub const BYTES: Self = Self::Levels { divisor: 255.0 };

    pub fn divisor(self) -> f32 {
        match self {
            Self::Levels { divisor } => divisor,
            Self::Raw => 1.0,
        }
    }
}

/// Pixel values, picture after picture, each in height, width, channel order.
#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    Bytes(Arc<Vec<u8>>),
    Floats(Arc<Vec<f32>>),
}

impl Values {
    pub fn len(&self) -> usize {
        match self {
            Self::Bytes(values) => values.len(),
            Self::Floats(values) => values.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Their memory.
    pub fn as_bytes(&self) -> &[u8] {
        match self {
            Self::Bytes(values) => values,
            Self::Floats(values) => bytemuck::cast_slice(values),
        }
    }

    /// A copy of the rows at `indices`, in that order, where each row is `width` values.
    pub fn select(&self, width: usize, indices: &[usize]) -> Self {
        match self {
            Self::Bytes(values) => Self::Bytes(select_rows(values, width, indices).into()),
            Self::Floats(values) => Self::Floats(select_rows(values, width, indices).into()),
        }
    }
}

/// [`Values::select`], for any slice.
pub fn select_rows<T: Copy>(values: &[T], width: usize, indices: &[usize]) -> Vec<T> {
    let mut selected = Vec::with_capacity(indices.len() * width);
    for &index in indices {
        selected.extend_from_slice(&values[index * width..][..width]);
    }
    selected
}

/// Any number of pictures of one shape. Cheap to clone.
#[derive(Clone, Debug, PartialEq)]
pub struct Pixels {
    pub shape: Shape,
    pub values: Values,
}

impl Pixels {
    /// The number of pictures.
    pub fn len(&self) -> usize {
        self.values.len().checked_div(self.shape.len()).unwrap_or(0)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A copy of the pictures at `indices`, in that order.
    pub fn select(&self, indices: &[usize]) -> Self {
        Self { shape: self.shape, values: self.values.select(self.shape.len(), indices) }
    }

    /// The part of `values` that is picture `index`.
    pub(crate) fn picture<'a, T>(&self, values: &'a [T], index: usize) -> &'a [T] {
        &values[index * self.shape.len()..][..self.shape.len()]
    }

    /// One picture, to look at. Values that are not brightness levels are stretched to them.
    pub fn to_image(&self, index: usize) -> DynamicImage {
        let bytes = match &self.values {
            Values::Bytes(values) => self.picture(values, index).to_vec(),
            Values::Floats(values) => visible(self.picture(values, index)),
        };
        let (width, height) = (self.shape.width as u32, self.shape.height as u32);
        let image = match self.shape.channels {
            1 => GrayImage::from_raw(width, height, bytes).map(DynamicImage::from),
            _ => RgbImage::from_raw(width, height, bytes).map(DynamicImage::from),
        };
        image.expect("a picture has as many values as its shape")
    }

    /// One picture as a PNG file.
    pub fn png(&self, index: usize) -> Vec<u8> {
        let mut file = Cursor::new(Vec::new());
        self.to_image(index)
            .write_to(&mut file, ImageFormat::Png)
            .expect("PNG takes 8-bit grey and colour");
        file.into_inner()
    }
}

/// Values that are not whole numbers and stay below this are not brightness levels.
pub const DIMMEST_WHITE: f32 = 16.0;

/// The least and the greatest value, passing over NaN.
pub fn extremes(values: &[f32]) -> (f32, f32) {
    // Separate lanes and plain comparisons let this compile to vector instructions.
    const LANES: usize = 16;
    let (mut low, mut high) = ([f32::INFINITY; LANES], [f32::NEG_INFINITY; LANES]);
    let mut include = |group: &[f32]| {
        for ((low, high), &value) in low.iter_mut().zip(&mut high).zip(group) {
            *low = if value < *low { value } else { *low };
            *high = if value > *high { value } else { *high };
        }
    };
    let (groups, rest) = values.as_chunks::<LANES>();
    groups.iter().for_each(|group| include(group));
    include(rest);
    (
        low.into_iter().fold(f32::INFINITY, f32::min),
        high.into_iter().fold(f32::NEG_INFINITY, f32::max),
    )
}

fn visible(values: &[f32]) -> Vec<u8> {
    let (low, high) = match extremes(values) {
        (low, high) if low >= 0.0 && (DIMMEST_WHITE..=255.0).contains(&high) => (0.0, 255.0),
        range => range,
    };
    values.iter().map(|value| ((value - low) / (high - low) * 255.0).round() as u8).collect()
}
