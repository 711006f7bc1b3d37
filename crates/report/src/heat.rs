//! A heat map as a picture: what mattered stays clear, and the rest is in shadow.

use image::imageops::{FilterType, overlay, resize};
use image::{DynamicImage, ImageFormat, Rgba, RgbaImage};

use crate::picture::encode;
use crate::{Error, Picture};

const SHADOW: [f32; 4] = [10.0, 14.0, 40.0, 170.0];
const GLOW: [f32; 4] = [255.0, 170.0, 40.0, 30.0];

/// A see-through pixel for each of the `cells` of a square grid, which run from 0 to 1.
pub(crate) fn layer(cells: &[f32]) -> DynamicImage {
    let side = cells.len().isqrt() as u32;
    let pixel = |x, y| {
        let heat = cells[(y * side + x) as usize];
        Rgba(std::array::from_fn(|at| (SHADOW[at] + heat * (GLOW[at] - SHADOW[at])) as u8))
    };
    RgbaImage::from_fn(side, side, pixel).into()
}

/// A small PNG, for a page to stretch over the picture.
pub fn heat_layer(cells: &[f32]) -> Result<Vec<u8>, Error> {
    encode(&layer(cells), ImageFormat::Png)
}

/// A PNG of the `picture` under its heat map.
pub fn heat_picture(picture: &Picture, cells: &[f32]) -> Result<Vec<u8>, Error> {
    let mut image = picture.to_image()?.into_rgba8();
    let layer = resize(&layer(cells), image.width(), image.height(), FilterType::CatmullRom);
    overlay(&mut image, &layer, 0, 0);
    encode(&DynamicImage::from(image).into_rgb8().into(), ImageFormat::Png)
}
