//! Pictures with their labels, as one PNG.

use image::imageops::{self, FilterType};
use image::{Rgb, RgbImage};

use crate::lettering::Lettering;
use crate::{Error, Picture, printable};

/// The text chunk that opens a grid's file.
pub const GRID_MARK: &[u8] = b"tEXtSoftware\0purr show";

const PAPER: Rgb<u8> = Rgb([255; 3]);
const GAP: u32 = 16;

/// A PNG of the pictures in rows, each above its label. One picture alone is drawn large.
pub fn labelled_grid(pictures: &[(Picture, String)]) -> Result<Vec<u8>, Error> {
    let (side, type_size) = match pictures.len() {
        0 => return Err(Error::Empty),
        1 => (448, 22),
        _ => (140, 14),
    };
    let labels: Vec<_> = pictures.iter().map(|(_, label)| printable(label)).collect();
    let lettering = Lettering::new(&labels.concat(), type_size as f32)?;

    // Long labels widen their cells, up to a point.
    let widest_label = labels.iter().map(|label| lettering.width(label)).fold(0.0, f32::max);
    let room = (widest_label.ceil() as u32).clamp(side, side * 3 / 2);
    let (cell_width, cell_height) = (room + GAP, side + type_size * 3 / 2 + GAP);
    let columns = (pictures.len() as f64).sqrt().ceil() as u32;
    let rows = (pictures.len() as u32).div_ceil(columns);
    let mut canvas =
        RgbImage::from_pixel(GAP + columns * cell_width, GAP + rows * cell_height, PAPER);

    for (index, ((picture, _), label)) in (0..).zip(pictures.iter().zip(&labels)) {
        let centre = GAP + index % columns * cell_width + room / 2;
        let bottom = GAP + index / columns * cell_height + side;
        let image = fitted(picture, side)?;
        let (left, top) = (centre - image.width() / 2, bottom - image.height());
        imageops::replace(&mut canvas, &image, left.into(), top.into());
        let baseline = bottom + type_size * 4 / 3;
        lettering.draw(&mut canvas, label, centre as f32, baseline as f32, room as f32);
    }
    Ok(marked_png(&canvas)?)
}

fn marked_png(canvas: &RgbImage) -> Result<Vec<u8>, png::EncodingError> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, canvas.width(), canvas.height());
    encoder.set_color(png::ColorType::Rgb);
    encoder.add_text_chunk("Software".into(), "purr show".into())?;
    let mut writer = encoder.write_header()?;
    writer.write_image_data(canvas)?;
    writer.finish()?;
    Ok(file)
}

/// The picture at `side` pixels on its longer side. A small one keeps its pixels sharp.
fn fitted(picture: &Picture, side: u32) -> Result<RgbImage, Error> {
    let image = picture.to_image()?;
    let filter = if image.width().max(image.height()) * 2 <= side {
        FilterType::Nearest
    } else {
        FilterType::CatmullRom
    };
    Ok(image.resize(side, side, filter).into_rgb8())
}
