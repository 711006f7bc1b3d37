//! Each format, against the values that were saved or against another decoder.

use std::fs;

use image::codecs::webp::WebPEncoder;
use image::imageops::rotate90;
use image::{GenericImageView, GrayImage, ImageEncoder};
use purr_pictures::Pictures;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::support::*;

fn assert_folder(folder: &str, count: usize, allowed: f64) {
    let paths = fixtures(folder);
    assert_eq!(paths.len(), count);
    for path in paths {
        let (file, wanted) = (fs::read(&path).unwrap(), expected(&path));
        let stated = Pictures::from_files(vec![path.clone()]).common_shape().unwrap();
        assert_eq!((stated.width as u32, stated.height as u32), wanted.dimensions(), "{path:?}");
        let distance = distance(&file, Some(surveyed(std::slice::from_ref(&file))), wanted);
        assert!(distance < allowed, "{path:?} differs by {distance}");
    }
}

#[test]
fn every_kind_of_tiff_gives_the_picture_that_was_saved() {
    assert_folder("tiffs", 25, 0.2);
}

#[test]
fn heic_and_avif_match_libheif_and_libavif() {
    assert_folder("heifs", 24, 2.0);
}

#[test]
fn colour_profiles_are_applied_as_little_cms_does() {
    assert_folder("profiles", 9, 1.0);
}

#[test]
fn the_primaries_that_an_avif_names_become_srgb() {
    let mut file = fs::read(fixture("heifs/lossless.avif")).unwrap();
    let nclx = file.windows(4).position(|word| word == b"nclx").unwrap();
    file[nclx + 5] = 12;
    // From Display P3 to sRGB, in linear light.
    let matrix = [[1.2249, -0.2249, 0.0], [-0.0421, 1.0421, 0.0], [-0.0196, -0.0786, 1.0983]];
    let linear = |v: f64| if v <= 0.04045 { v / 12.92 } else { ((v + 0.055) / 1.055).powf(2.4) };
    let coded = |v: f64| if v <= 0.0031308 { v * 12.92 } else { 1.055 * v.powf(1.0 / 2.4) - 0.055 };
    let plain = image::open(fixture("plain.png")).unwrap().into_rgb8();
    let mut wanted = plain.clone();
    for pixel in wanted.pixels_mut() {
        let [r, g, b] = pixel.0.map(|value| linear(f64::from(value) / 255.0));
        pixel.0 =
            matrix.map(|row| (coded(row[0] * r + row[1] * g + row[2] * b) * 255.0).round() as u8);
    }
    assert!(distance(&file, usual(), wanted) < 0.3);
    assert!(distance(&file, usual(), plain) > 1.0);
}

#[test]
fn a_damaged_profile_is_passed_over() {
    let plain = image::open(fixture("plain.png")).unwrap();
    let mut file = Vec::new();
    let mut encoder = WebPEncoder::new_lossless(&mut file);
    encoder.set_icc_profile(vec![7; 300]).unwrap();
    plain.write_with_encoder(encoder).unwrap();
    assert_eq!(distance(&file, usual(), plain), 0.0);
}

#[test]
fn exif_counts_after_a_pngs_pixels_and_with_a_prefix_in_webp() {
    let late = png_with_late_exif(&grey(), &quarter_turn());
    let mut prefixed = Vec::new();
    let mut encoder = WebPEncoder::new_lossless(&mut prefixed);
    encoder.set_exif_metadata([b"Exif\0\0".to_vec(), quarter_turn()].concat()).unwrap();
    grey().write_with_encoder(encoder).unwrap();

    for file in [late, prefixed] {
        assert_eq!(distance(&file, usual(), rotate90(&grey())), 0.0);
        let saved = tempfile::NamedTempFile::new().unwrap();
        fs::write(&saved, file).unwrap();
        let stated = Pictures::from_files(vec![saved.path().into()]).common_shape().unwrap();
        assert_eq!((stated.width, stated.height), (18, 21));
    }
}

#[test]
fn packed_numbers_of_any_width_are_unpacked() {
    let random = &mut ChaCha8Rng::seed_from_u64(1);
    for bits in (1..16).filter(|&bits| bits != 8).cycle().take(140) {
        let (width, height) = (random.random_range(1..20), random.random_range(2..6));
        let white = (1_u32 << bits) - 1;
        let values: Vec<u32> =
            (0..width * height).map(|_| random.random_range(0..=white)).collect();
        let packed = values.chunks(width as usize).flat_map(|row| {
            let digits =
                row.iter().flat_map(|value| (0..bits).rev().map(move |bit| value >> bit & 1));
            let digits: Vec<u32> = digits.collect();
            let byte = |eight: &[u32]| {
                eight.iter().zip((0..8).rev()).map(|(digit, place)| (digit << place) as u8).sum()
            };
            digits.chunks(8).map(byte).collect::<Vec<u8>>()
        });
        let file = tiff(&packed.collect::<Vec<_>>(), &grey_tags(width, height, bits));

        let range = Some(purr_pictures::Range { low: 0.0, high: white as f32 });
        let levels = values.iter().map(|value| ((value * 255 + white / 2) / white) as u8).collect();
        let wanted = GrayImage::from_raw(width, height, levels).unwrap();
        let rendering = purr_pictures::Rendering { range, ..Default::default() };
        assert!(distance(&file, Some(rendering), wanted) <= 1.0, "{bits} bits, {width} wide");
    }
}
