//! A linear model's weights, drawn as pictures.

use image::ImageFormat;
use minijinja::{Value, context};

use crate::picture::{at_most, data_url};
use crate::{Error, Picture};

const CLASSES_SHOWN: usize = 100;
/// Pixels that all the pictures share. Weights look like noise, so they do not compress.
const PIXEL_BUDGET: usize = 450_000;
/// The share of weights drawn within the colour scale; the rest would wash the picture out.
const UNCLIPPED: f64 = 0.995;
const FOR: [u8; 3] = [29, 98, 222];
const AGAINST: [u8; 3] = [222, 88, 12];

/// A linear model's weights for one class, in height, width, channel order.
#[derive(Clone, Debug)]
pub struct Weights {
    pub class: usize,
    pub width: usize,
    pub height: usize,
    pub channels: usize,
    pub values: Vec<f32>,
}

impl Weights {
    /// Grey weights run from orange through white to blue. Colour ones keep their channels,
    /// around mid-grey.
    fn picture(&self) -> Picture {
        let limit = self.limit();
        let scaled = (self.values.iter()).map(|value| (value / limit).clamp(-1.0, 1.0));
        let (channels, bytes) = match self.channels {
            1 => (3, scaled.flat_map(diverging_colour).collect()),
            channels => (channels, scaled.map(|value| (128.0 + 127.0 * value) as u8).collect()),
        };
        Picture { width: self.width, height: self.height, channels, bytes }
    }

    /// The size of weight that gets the strongest colour.
    fn limit(&self) -> f32 {
        let mut sizes: Vec<f32> = self.values.iter().map(|value| value.abs()).collect();
        if sizes.is_empty() {
            return 1.0;
        }
        let rank = (sizes.len() as f64 * UNCLIPPED) as usize;
        let (_, limit, _) = sizes.select_nth_unstable_by(rank, f32::total_cmp);
        limit.max(f32::MIN_POSITIVE)
    }
}

fn diverging_colour(value: f32) -> [u8; 3] {
    let full = if value > 0.0 { FOR } else { AGAINST };
    full.map(|channel| (255.0 - value.abs() * f32::from(255 - channel)) as u8)
}

/// What the weights section of `run.html` shows.
pub fn view(classes: &[String], weights: &[Weights]) -> Result<Value, Error> {
    let shown = &weights[..weights.len().min(CLASSES_SHOWN)];
    let side = (PIXEL_BUDGET / shown.len().max(1)).isqrt() as u32;
    let picture = |weights: &Weights| {
        let image = at_most(side, weights.picture().to_image()?);
        Ok(context! {
            class => class_name(classes, weights.class)?,
            url => data_url(&image, ImageFormat::Png)?,
        })
    };
    Ok(context! {
        pictures => shown.iter().map(picture).collect::<Result<Vec<_>, Error>>()?,
        left_out => weights.len() - shown.len(),
        grey => shown.iter().all(|weights| weights.channels == 1),
    })
}

fn class_name(classes: &[String], class: usize) -> Result<&str, Error> {
    let unknown = Error::ClassMismatch { what: "a class number", classes: classes.len() };
    classes.get(class).map(String::as_str).ok_or(unknown)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drawn(channels: usize, values: &[f32]) -> Vec<u8> {
        let weights = Weights {
            class: 0,
            width: values.len() / channels,
            height: 1,
            channels,
            values: values.to_vec(),
        };
        weights.picture().bytes
    }

    #[test]
    fn zero_is_neutral_and_the_sign_picks_the_colour() {
        assert_eq!(drawn(1, &[-2.0, 0.0, 2.0]), [AGAINST, [255; 3], FOR].concat());
        assert_eq!(drawn(3, &[-2.0, 0.0, 2.0]), [1, 128, 255]);
        assert_eq!(drawn(3, &[0.0; 3]), [128; 3]);
    }
}
