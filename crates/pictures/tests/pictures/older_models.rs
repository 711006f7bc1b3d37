//! A model file with no rendering keeps getting the pixels that it was trained on.

use std::fs;

use image::{GrayImage, Luma, Rgba, RgbaImage};
use purr_pictures::{Preparation, Rendering};

use crate::support::*;

#[test]
fn no_rendering_is_told_from_the_default_one_when_stored() {
    let json = r#"{"shape":{"height":8,"width":8,"channels":3},"fit":"stretch","scale":"raw"}"#;
    let older: Preparation = serde_json::from_str(json).unwrap();
    assert_eq!(older.rendering, None);
    let newer = Preparation { rendering: Some(Rendering::default()), ..older };
    let stored = serde_json::to_string(&newer).unwrap();
    assert_eq!(serde_json::from_str::<Preparation>(&stored).unwrap(), newer);
}

#[test]
fn sixteen_bits_are_cut_to_eight_and_transparency_is_white() {
    let flat = |level| GrayImage::from_pixel(21, 18, Luma([level]));
    assert_eq!(distance(&png(deepened(&grey(), 200 * 257, 100)), None, flat(200)), 0.0);
    assert_eq!(distance(&png(RgbaImage::from_pixel(4, 4, Rgba([0; 4]))), None, flat(255)), 0.0);
}

#[test]
fn profiles_and_late_exif_are_passed_over() {
    for name in ["profiles/swapped.png", "profiles/swapped.jpg", "profiles/swapped.tif"] {
        let (file, plain) = (fs::read(fixture(name)).unwrap(), image::open(fixture(name)).unwrap());
        assert_eq!(distance(&file, None, plain), 0.0, "{name}");
    }
    assert_eq!(distance(&png_with_late_exif(&grey(), &quarter_turn()), None, grey()), 0.0);
}

#[test]
fn a_fourth_band_with_no_tag_is_still_opacity() {
    let file = fs::read(fixture("tiffs/colour-infrared-untagged.tif")).unwrap();
    assert!(distance(&file, None, expected(&fixture("tiffs/opacity.tif"))) < 0.2);
}

#[test]
fn kinds_of_file_that_they_were_never_given_are_read() {
    for name in ["tiffs/grey-float32.tif", "tiffs/palette.tif", "heifs/444.heic"] {
        let path = fixture(name);
        assert_eq!(distance(&fs::read(&path).unwrap(), None, expected(&path)), 0.0, "{name}");
    }
}
