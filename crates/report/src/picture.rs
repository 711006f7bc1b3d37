//! Pixels, and their encoding for a page.

use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::{DynamicImage, GrayImage, ImageFormat, RgbImage};
use minijinja::{Value, context};

use crate::Error;

/// Pictures up to this side are kept exactly and shown as sharp pixels; larger ones are photos.
const PIXELATED_SIDE: usize = 96;
pub const LARGE_SIDE: u32 = 224;

/// A grey or colour picture, a byte per value, in height, width, channel order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Picture {
    pub width: usize,
    pub height: usize,
    /// 1 or 3.
    pub channels: usize,
    pub bytes: Vec<u8>,
}

impl Picture {
    /// No larger than a page would show it.
    pub fn for_a_page(self) -> Result<Self, Error> {
        let image = at_most(LARGE_SIDE, self.to_image()?);
        let (width, height) = (image.width() as usize, image.height() as usize);
        Ok(Self { width, height, channels: self.channels, bytes: image.into_bytes() })
    }

    /// For a page, at no more than `side` pixels.
    pub(crate) fn view(&self, side: u32) -> Result<Value, Error> {
        let pixelated = self.width.max(self.height) <= PIXELATED_SIDE.min(side as usize);
        let format = if pixelated { ImageFormat::Png } else { ImageFormat::Jpeg };
        Ok(context! { url => data_url(&at_most(side, self.to_image()?), format)?, pixelated })
    }

    pub(crate) fn to_image(&self) -> Result<DynamicImage, Error> {
        self.checked_image().ok_or(Error::PictureShape {
            width: self.width,
            height: self.height,
            channels: self.channels,
            values: self.bytes.len(),
        })
    }

    fn checked_image(&self) -> Option<DynamicImage> {
        let (width, height) = (self.width.try_into().ok()?, self.height.try_into().ok()?);
        let bytes = self.bytes.clone();
        let image: DynamicImage = match self.channels {
            1 => GrayImage::from_raw(width, height, bytes)?.into(),
            3 => RgbImage::from_raw(width, height, bytes)?.into(),
            _ => return None,
        };
        let values = self.width * self.height * self.channels;
        (values > 0 && values == self.bytes.len()).then_some(image)
    }
}

pub fn encode(image: &DynamicImage, format: ImageFormat) -> Result<Vec<u8>, Error> {
    let mut file = Cursor::new(Vec::new());
    image.write_to(&mut file, format)?;
    Ok(file.into_inner())
}

/// A picture as an address that holds the picture itself, so that a page needs no other file.
pub fn data_url(image: &DynamicImage, format: ImageFormat) -> Result<Value, Error> {
    let mut url = format!("data:{};base64,", format.to_mime_type());
    BASE64_STANDARD.encode_string(encode(image, format)?, &mut url);
    Ok(Value::from_safe_string(url))
}

/// The picture itself, or a copy shrunk to `side` pixels on its longer side.
pub fn at_most(side: u32, image: DynamicImage) -> DynamicImage {
    if image.width().max(image.height()) > side { image.thumbnail(side, side) } else { image }
}
