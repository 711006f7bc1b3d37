//! From an array's shape to pictures in height, width, channel order.

use std::iter::repeat_n;
use std::sync::Arc;

use crate::array::{Array, Numbers, Transposed};
use crate::error::{Parsed, refuse};
use crate::{Pixels, Scale, Shape, Values};
use purr_pictures::blend;

/// How an array holds its pictures.
pub(super) struct Layout {
    /// The array's dimensions, with flat rows unfolded and a missing channel axis added.
    stored: [usize; 4],
    /// Which of those are the example, the height, the width and the channel.
    axes: [usize; 4],
    /// Whether each picture was one flat row, whose order the shape does not tell.
    was_flat: bool,
    transposed: Option<Transposed>,
}

impl Layout {
    pub fn of(pixels: &Array, labels: Option<&Array>) -> Parsed<Self> {
        let mut shape = pixels.shape.clone();
        if shape.contains(&0) {
            refuse!("holds no examples: its shape is {shape:?}; check how it was saved");
        }
        let is_channels = |side: usize| matches!(side, 1 | 3 | 4);
        let examples_last = match labels {
            Some(labels) => examples_are_last(pixels, labels)?,
            None => {
                let is_one_picture = match shape[..] {
                    [height, width] => height == width && Shape::square(width).is_none(),
                    [height, width, 3] => height > 4 && width > 4,
                    _ => false,
                };
                if is_one_picture {
                    shape.insert(0, 1);
                }
                matches!(shape[..], [rows, columns] if Shape::square(rows).is_some() && Shape::square(columns).is_none() && rows > columns)
            }
        };
        let count = if examples_last { shape.remove(shape.len() - 1) } else { shape.remove(0) };

        let (picture, order) = match shape[..] {
            [values] => {
                let shape = Shape::square(values).unwrap_or(Shape {
                    height: 1,
                    width: values,
                    channels: 1,
                });
                ([shape.height, shape.width, shape.channels], [0, 1, 2])
            }
            [values, 1] if let Some(shape) = Shape::square(values) => {
                ([shape.height, shape.width, shape.channels], [0, 1, 2])
            }
            [height, width] => ([height, width, 1], [0, 1, 2]),
            // With channels possible at both ends, as in (1, 4, 4), the smaller end has them.
            [height, width, channels]
                if is_channels(channels)
                    && !(is_channels(height) && height < channels && width == channels) =>
            {
                ([height, width, channels], [0, 1, 2])
            }
            [channels, height, width] if is_channels(channels) => {
                ([channels, height, width], [1, 2, 0])
            }
            _ => refuse!(
                "holds examples of shape {shape:?}, which are not pictures; save them as (n, height, width) or with 1, 3 or 4 channels"
            ),
        };
        let [a, b, c] = picture;
        let (stored, axes) = match examples_last {
            true => ([a, b, c, count], [3, order[0], order[1], order[2]]),
            false => ([count, a, b, c], [0, order[0] + 1, order[1] + 1, order[2] + 1]),
        };
        let was_flat = shape.len() == 1;
        // A row of plain numbers has no sides to swap.
        let transposed = pixels.transposed.filter(|_| !was_flat || a > 1);
        Ok(Self { stored, axes, was_flat, transposed })
    }

    pub fn count(&self) -> usize {
        self.stored[self.axes[0]]
    }

    /// The stored axes in the order of [`Pixels`].
    fn upright_axes(&self) -> [usize; 4] {
        let [example, down, across, channel] = self.axes;
        match self.transposed {
            Some(_) => [example, across, down, channel],
            None => self.axes,
        }
    }

    pub fn shape(&self) -> Shape {
        let [_, height, width, channels] = self.upright_axes().map(|axis| self.stored[axis]);
        Shape { height, width, channels }
    }

    /// In the stored order, without end.
    pub fn channel_of_each_value(&self) -> impl Iterator<Item = usize> + use<> {
        let run: usize = self.stored[self.axes[3] + 1..].iter().product();
        (0..self.shape().channels).flat_map(move |channel| repeat_n(channel, run)).cycle()
    }

    pub fn drop_fourth_channel(&mut self, numbers: &mut Numbers) {
        let mut channels = self.channel_of_each_value();
        match numbers {
            Numbers::Bytes { bytes, .. } => bytes.retain(|_| channels.next() != Some(3)),
            Numbers::Floats(floats) => floats.retain(|_| channels.next() != Some(3)),
        }
        self.stored[self.axes[3]] = self.shape().channels.min(3);
    }

    /// The length of each picture's run of values, if each has one.
    pub fn values_per_picture(&self) -> Option<usize> {
        (self.axes[0] == 0).then(|| self.shape().len())
    }

    fn is_flat_colour(&self) -> bool {
        self.was_flat && self.axes[0] == 0 && self.shape().channels == 3
    }

    /// Whether flat colour rows are three planes rather than pixel after pixel. Neighbouring
    /// pixels are alike, so the true order is clearly the smoother one, both across and down.
    pub fn looks_planar(&self, numbers: &Numbers) -> bool {
        const SAMPLE: usize = 100_000;
        if !self.is_flat_colour() {
            return false;
        }
        let width = self.shape().width;
        let roughness = |step: usize| -> f64 {
            let indices = 0..(numbers.len() - 3 * width).min(SAMPLE);
            indices
                .map(|index| f64::from((numbers.get(index) - numbers.get(index + step)).abs()))
                .sum()
        };
        [1, width].into_iter().all(|step| roughness(step) < 0.8 * roughness(3 * step))
    }

    pub fn make_planar(&mut self) {
        if self.is_flat_colour() {
            self.stored[1..].rotate_right(1);
            self.axes = [0, 2, 3, 1];
        }
    }

    pub fn remark(&self) -> Option<String> {
        if let Some(transposed) = self.transposed {
            return transposed.remark(self.was_flat).map(String::from);
        }
        let shape = self.shape();
        (self.was_flat && shape.is_table_row()).then(|| {
            format!(
                "rows of {} values are not square pictures, so they are used as plain numbers; if they are pictures, save them as (n, height, width)",
                shape.width
            )
        })
    }

    /// Puts values that are already on the data set's `scale` in the order of [`Pixels`].
    pub fn arrange(&self, numbers: Numbers, scale: Scale) -> Parsed<Pixels> {
        let mut shape = self.shape();
        let mut numbers = numbers.permuted(&self.stored, &self.upright_axes())?;
        if shape.channels == 4 {
            if scale == Scale::Raw {
                refuse!("has 4 channels that are not colours and opacity; save 1 or 3 channels");
            }
            shape.channels = 3;
            match &mut numbers {
                Numbers::Bytes { bytes, .. } => blend(bytes, 4, 255.0),
                Numbers::Floats(floats) => blend(floats, 4, 255.0),
            }
        }
        let values = match numbers {
            Numbers::Bytes { bytes, .. } => Values::Bytes(Arc::new(bytes)),
            Numbers::Floats(floats) => Values::Floats(Arc::new(floats)),
        };
        Ok(Pixels { shape, values })
    }
}

/// Finds the examples' axis by the number of labels. Some courses keep one example per column.
fn examples_are_last(pixels: &Array, labels: &Array) -> Parsed<bool> {
    let (is_reversed, pixels) = (pixels.transposed == Some(Transposed::Matlab), &pixels.shape);
    let counts = match labels.shape[..] {
        [count] | [count, 1] => vec![count],
        // One row of labels, or the one-hot row of one example.
        [1, count] if pixels[0] != 1 => vec![count],
        [rows, columns] => vec![rows, columns],
        [count, _, 1] => vec![count],
        _ => refuse!(
            "has labels of shape {:?} in {}; save one label or one one-hot row for each picture",
            labels.shape,
            labels.title()
        ),
    };
    let last = pixels[pixels.len() - 1];
    if counts.contains(&pixels[0]) {
        return Ok(false);
    }
    let is_picture = match pixels[..pixels.len() - 1] {
        [values] => Shape::square(values).is_some(),
        [height, width] => (height == width || is_reversed) && width != last,
        [_, _, 1 | 3] => last > 4,
        [1 | 3, _, _] => is_reversed,
        _ => false,
    };
    if is_picture && counts.contains(&last) {
        return Ok(true);
    }
    refuse!(
        "has {} pictures, but there are {} labels in {}; each picture needs exactly one",
        pixels[0],
        counts[0],
        labels.title()
    )
}
