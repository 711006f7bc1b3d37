use std::fs;
use std::io::Cursor;
use std::path::{Path, PathBuf};

use image::{DynamicImage, GrayImage, ImageBuffer, ImageFormat, Luma};
use purr_pictures::{
    Framing, Pictures, Preparation, Rendering, Result, Scale, Shape, Watcher, prepare_encoded,
};

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

/// The pictures in one folder of fixtures, without those that show what to expect.
pub fn fixtures(folder: &str) -> Vec<PathBuf> {
    let mut paths = purr_pictures::find_pictures(&fixture(folder)).unwrap();
    paths.retain(|path| !path.to_str().unwrap().ends_with(".expected.png"));
    paths
}

pub fn expected(path: &Path) -> DynamicImage {
    let own = PathBuf::from(format!("{}.expected.png", path.display()));
    let is_grey = path.file_name().unwrap().to_str().unwrap().starts_with("grey");
    let usual = fixture(if is_grey { "grey.png" } else { "plain.png" });
    image::open(if own.exists() { own } else { usual }).unwrap()
}

/// A file's colours at the given width and height.
pub fn prepared(file: &[u8], size: (u32, u32), rendering: Option<Rendering>) -> Result<Vec<u8>> {
    let shape = Shape { height: size.1 as usize, width: size.0 as usize, channels: 3 };
    let how = Preparation { rendering, ..Preparation::new(shape, Framing::Stretch, Scale::BYTES) };
    Ok(prepare_encoded("upload", file, &how)?.values.as_bytes().to_vec())
}

/// How many levels a file is from `wanted`, on average, when it is prepared at that size.
pub fn distance(file: &[u8], rendering: Option<Rendering>, wanted: impl Into<DynamicImage>) -> f64 {
    let wanted = wanted.into().into_rgb8();
    let ours = prepared(file, wanted.dimensions(), rendering).unwrap();
    let gaps = ours.iter().zip(wanted.as_raw()).map(|(one, other)| f64::from(one.abs_diff(*other)));
    gaps.sum::<f64>() / ours.len() as f64
}

/// As for a model that was trained on ordinary photos.
pub fn usual() -> Option<Rendering> {
    Some(Rendering::default())
}

pub fn surveyed(files: &[Vec<u8>]) -> Rendering {
    let folder = tempfile::tempdir().unwrap();
    let write = |(index, file): (usize, &Vec<u8>)| {
        let path = folder.path().join(index.to_string());
        fs::write(&path, file).unwrap();
        path
    };
    let pictures = Pictures::from_files(files.iter().enumerate().map(write).collect());
    pictures.survey(Watcher::NONE).unwrap()
}

pub fn png(image: impl Into<DynamicImage>) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    image.into().write_to(&mut file, ImageFormat::Png).unwrap();
    file.into_inner()
}

/// It reaches from 0 to 255.
pub fn grey() -> GrayImage {
    image::open(fixture("grey.png")).unwrap().into_luma8()
}

/// The same picture in 16 bits, with black at `low` and white `span` above it.
pub fn deepened(picture: &GrayImage, low: u32, span: u32) -> ImageBuffer<Luma<u16>, Vec<u16>> {
    ImageBuffer::from_fn(picture.width(), picture.height(), |x, y| {
        Luma([(low + u32::from(picture[(x, y)][0]) * span / 255) as u16])
    })
}

#[track_caller]
pub fn assert_refused(file: &[u8], rendering: Option<Rendering>, phrase: &str) {
    let message = prepared(file, (8, 8), rendering).unwrap_err().to_string();
    assert!(message.starts_with("upload: ") && message.contains(phrase), "{message}");
}

/// A little-endian TIFF file with `data` at byte 8, and tags that each hold one number.
pub fn tiff(data: &[u8], tags: &[(u16, u32)]) -> Vec<u8> {
    let mut file = [b"II*\0", &(8 + data.len() as u32).to_le_bytes(), data].concat();
    file.extend((tags.len() as u16).to_le_bytes());
    for (tag, value) in tags {
        // A number that is small enough is stored in two bytes.
        let kind = if *value < 65536 { 3 } else { 4 };
        file.extend(
            [&tag.to_le_bytes()[..], &[kind, 0, 1, 0, 0, 0], &value.to_le_bytes()].concat(),
        );
    }
    [file, vec![0; 4]].concat()
}

/// The tags of a grey picture in one strip.
pub fn grey_tags(width: u32, height: u32, bits: u32) -> Vec<(u16, u32)> {
    let length = (width * bits).div_ceil(8) * height;
    vec![(256, width), (257, height), (258, bits), (262, 1), (273, 8), (279, length)]
}

/// EXIF data which says that a picture is to be turned a quarter clockwise.
pub fn quarter_turn() -> Vec<u8> {
    tiff(&[], &[(274, 6)])
}

pub fn png_with_late_exif(picture: &GrayImage, exif: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    let encoder = png::Encoder::new(&mut file, picture.width(), picture.height());
    let mut writer = encoder.write_header().unwrap();
    writer.write_image_data(picture).unwrap();
    writer.write_chunk(png::chunk::eXIf, exif).unwrap();
    writer.finish().unwrap();
    file
}
