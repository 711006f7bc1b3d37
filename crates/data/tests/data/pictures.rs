//! Decoding and resizing, against Pillow.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, GrayImage, ImageEncoder, ImageFormat, RgbImage};
use purr_data::testing::shared;
use purr_data::{Framing, Pictures, Preparation, Scale, Values, find_pictures, prepare_encoded};
use purr_pictures::Watcher;

use crate::support::*;

fn prepared(path: &Path, how: &Preparation) -> Vec<u8> {
    // The name says nothing of the format.
    bytes(&prepare_encoded("upload", &fs::read(path).unwrap(), how).unwrap()).to_vec()
}

fn pillows(name: &str) -> Vec<u8> {
    image::open(fixture("pillow").join(name)).unwrap().into_bytes()
}

#[test]
fn every_format_is_decoded_and_shrunk_as_pillow_does() {
    let paths = listing(&fixture("pictures"));
    assert_eq!(paths.len(), 11);
    for path in paths {
        let name = path.file_name().unwrap().to_str().unwrap();
        let ours = prepared(&path, &preparation(10, 14, 3, Framing::Stretch));
        let difference = mean_difference(&ours, &pillows(&format!("{name}.png")));
        assert!(difference < 1.0, "{name} differs by {difference}");
    }
}

#[test]
fn cropping_and_greying_match_pillow() {
    let noise = fixture("pillow/noise.png");
    let cropped = prepared(&noise, &preparation(8, 8, 3, Framing::Crop { kept: 0.8 }));
    assert!(mean_difference(&cropped, &pillows("noise-cropped.png")) < 0.4);
    let grey = prepared(&noise, &preparation(30, 44, 1, Framing::Stretch));
    assert!(mean_difference(&grey, &pillows("noise-grey.png")) < 0.01);
}

#[test]
fn a_truncated_picture_is_never_passed_off_as_whole() {
    for path in listing(&fixture("pictures")) {
        let whole = fs::read(&path).unwrap();
        for percent in [30, 60, 90] {
            let outcome = prepare_encoded(
                "cut",
                &whole[..whole.len() * percent / 100],
                &preparation(8, 8, 3, Framing::Stretch),
            );
            assert!(outcome.is_err(), "{percent}% of {} was accepted", path.display());
        }
    }
}

#[test]
fn harmless_faults_in_a_jpeg_are_forgiven() {
    let how = preparation(8, 8, 3, Framing::Stretch);
    let whole = fs::read(fixture("pictures/baseline.jpg")).unwrap();
    let expected = prepare_encoded("whole", &whole, &how).unwrap();
    let with_trailer = [&whole[..], b"a phone's own data"].concat();
    let with_padding = [&whole[..20], &[0; 7], &whole[20..]].concat();
    for file in [&with_trailer[..], &with_padding] {
        assert_eq!(prepare_encoded("faulty", file, &how).unwrap(), expected);
    }
}

fn waves(width: u32, height: u32) -> RgbImage {
    let wave = |place: u32, length: u32| {
        (127.0 + 100.0 * (9.0 * place as f32 / length as f32).sin()) as u8
    };
    RgbImage::from_fn(width, height, |x, y| {
        [wave(x, width), wave(y, height), wave(x + y, width)].into()
    })
}

#[test]
fn all_eight_orientations_give_one_picture() {
    let upright = DynamicImage::from(waves(48, 32));
    // How a camera stores the picture under each EXIF value, from 1.
    let stored = [
        upright.clone(),
        upright.fliph(),
        upright.rotate180(),
        upright.flipv(),
        upright.rotate90().fliph(),
        upright.rotate270(),
        upright.rotate270().fliph(),
        upright.rotate90(),
    ];
    let scratch = Scratch::new();
    let mut paths = Vec::new();
    for (image, value) in stored.iter().zip(1..) {
        let mut file = Vec::new();
        let mut encoder = JpegEncoder::new_with_quality(&mut file, 95);
        encoder
            .set_exif_metadata(
                [
                    b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0",
                    &[value, 0, 0, 0, 0, 0, 0, 0][..],
                ]
                .concat(),
            )
            .unwrap();
        image.write_with_encoder(encoder).unwrap();
        paths.push(scratch.write(&format!("{value}.jpg"), file));
        let ours = prepared(&paths[paths.len() - 1], &preparation(32, 48, 3, Framing::Stretch));
        assert!(mean_difference(&ours, upright.as_bytes()) < 3.0, "orientation {value}");
    }
    assert_eq!(Pictures::from_files(paths).common_shape().unwrap().to_string(), "32x48x3");
}

#[test]
fn a_large_jpeg_decoded_small_matches_the_same_picture_decoded_whole() {
    let how = preparation(64, 64, 3, Framing::Crop { kept: 0.875 });
    let photo = waves(1700, 1300);
    let [jpeg, bitmap] =
        [ImageFormat::Jpeg, ImageFormat::Bmp].map(|format| encode(photo.clone(), format));
    let [small, whole] = [&jpeg, &bitmap].map(|file| prepare_encoded("photo", file, &how).unwrap());
    assert!(mean_difference(bytes(&small), bytes(&whole)) < 1.0);
    assert_refused(prepare_encoded("cut", &jpeg[..jpeg.len() / 2], &how), &["truncated"]);
}

#[test]
fn arrays_and_files_of_the_same_pictures_are_prepared_alike() {
    let pixels = examples(0..8, 3);
    let scratch = Scratch::new();
    let files = Pictures::from_files(
        (0..8).map(|n| scratch.write(&format!("{n}.png"), pixels.png(n))).collect(),
    );
    let array = Pictures::from_pixels("array", pixels, Scale::BYTES);
    for how in
        [preparation(6, 6, 3, Framing::Crop { kept: 0.5 }), preparation(9, 4, 1, Framing::Stretch)]
    {
        let [from_files, from_array] = [&files, &array]
            .map(|all| all.select(&[5, 1, 7]).select(&[2, 0]).prepare(&how, QUIET).unwrap().pixels);
        assert_eq!(from_files, from_array);
    }
    assert_eq!(array.select(&[5, 1, 7]).select(&[2, 0]).name(0), "array#7");
}

#[test]
fn an_array_of_the_right_shape_is_not_copied() {
    let pixels = examples(0..8, 1);
    let ready = stored(&Pictures::from_pixels("array", pixels.clone(), Scale::BYTES));
    assert!(
        matches!((&pixels.values, &ready.values), (Values::Bytes(one), Values::Bytes(other)) if Arc::ptr_eq(one, other))
    );
}

/// Feature caches are keyed by these. The values are those of Python's `xxhash`.
#[test]
fn fingerprints_are_stable() {
    let array = Pictures::from_pixels("array", examples(0..2, 1), Scale::BYTES);
    let second = 0x0cec5bed43726a4e918533b5ac8a6b52;
    assert_eq!(array.fingerprints()[1], second);
    assert_eq!(array.select(&[1]).fingerprints(), [second]);

    let scratch = Scratch::new();
    let missing = scratch.path().join("missing");
    let files = Pictures::from_files(vec![scratch.write("a", "purr"), missing.clone(), missing])
        .fingerprints();
    assert_eq!(files[0], 0xff5d41e38a58dbccba6d9ee45f0a0af2);
    assert_ne!(files[1], files[2]);
}

#[test]
fn a_preparation_is_stored_as_tidy_json() {
    let how = preparation(224, 224, 3, Framing::Crop { kept: 0.875 });
    let json = r#"{"shape":{"height":224,"width":224,"channels":3},"fit":{"crop":{"kept":0.875}},"scale":{"levels":{"divisor":255.0}}}"#;
    assert_eq!(serde_json::to_string(&how).unwrap(), json);
    assert_eq!(serde_json::from_str::<Preparation>(json).unwrap(), how);
}

#[test]
fn ordinary_files_are_decoded() {
    let Some(formats) = shared("formats") else { return };
    let how = preparation(32, 32, 3, Framing::Stretch);
    let all = Pictures::from_files(find_pictures(&formats).unwrap()).prepare(&how, QUIET).unwrap();
    assert_eq!((all.pixels.len(), all.skipped.len()), (61, 0));

    let difference = |one: &str, other: &str| {
        mean_difference(&prepared(&formats.join(one), &how), &prepared(&formats.join(other), &how))
    };
    for value in 2..=8 {
        assert!(difference("exif/Portrait_1.jpg", &format!("exif/Portrait_{value}.jpg")) < 1.0);
    }
    for other in ["avif", "bmp", "gif", "heic", "jpg", "tif", "webp"] {
        assert!(
            difference("pillow/hopper.png", &format!("pillow/hopper.{other}")) < 4.0,
            "{other}"
        );
    }
}

fn surveyed(path: &Path, how: Preparation) -> Preparation {
    let rendering = Pictures::from_files(vec![path.into()]).survey(Watcher::NONE).unwrap();
    Preparation { rendering: Some(rendering), ..how }
}

/// The colours of each photo's four quarters are those of libheif or libavif, and Little CMS.
#[test]
fn cameras_photos_are_upright_and_in_their_colours() {
    let Some(cameras) = shared("cameras") else { return };
    #[rustfmt::skip]
    let photos = [
        ("arrow.heic", "4032x3024x3", [159, 155, 150, 166, 161, 155, 160, 156, 153, 165, 160, 157]),
        ("pug.heic", "3024x4032x3", [197, 193, 185, 196, 193, 188, 140, 135, 128, 124, 117, 110]),
        ("xiaomi.heic", "1944x2592x3", [130, 142, 147, 198, 211, 216, 185, 199, 203, 201, 213, 218]),
        ("cat.hif", "2832x4240x3", [145, 133, 126, 168, 159, 152, 68, 60, 55, 143, 137, 135]),
        ("fox.profile0.8bpc.yuv420.avif", "800x1204x3", [61, 73, 81, 59, 60, 60, 53, 64, 69, 52, 53, 53]),
        ("kimono.rotate90.avif", "1024x722x3", [191, 192, 167, 194, 198, 171, 164, 161, 159, 153, 140, 135]),
    ];
    for (name, shape, quarters) in photos {
        let path = cameras.join(name);
        let stated = Pictures::from_files(vec![path.clone()]).common_shape().unwrap();
        assert_eq!(stated.to_string(), shape);
        let ours = prepared(&path, &surveyed(&path, preparation(2, 2, 3, Framing::Stretch)));
        assert!(mean_difference(&ours, &quarters) < 1.5, "{name} gave {ours:?}");
    }
}

#[test]
fn a_microscopes_picture_keeps_its_shades_and_a_scanners_is_named() {
    let Some(cameras) = shared("cameras") else { return };
    let cells = cameras.join("cells-12-bit.tif");
    let how = surveyed(&cells, preparation(520, 696, 1, Framing::Stretch));
    let shades: BTreeSet<u8> = prepared(&cells, &how).into_iter().collect();
    assert!(shades.len() > 200, "{} shades", shades.len());
    let scan = Pictures::from_files(vec![cameras.join("MR2_UNCR.dcm")]).prepare(&how, QUIET);
    assert_refused(scan.unwrap().whole(), &["MR2_UNCR.dcm: is a DICOM file"]);
}

#[test]
fn long_thin_pictures_are_prepared_or_named_when_memory_is_short() {
    isolated(
        |program, scratch| {
            scratch.write("wide.png", encode(GrayImage::new(20_000_000, 1), ImageFormat::Png));
            scratch.write("less.png", encode(GrayImage::new(1_500_000, 1), ImageFormat::Png));
            capped(program)
        },
        |folder| {
            // Each of the shorter ones needs 400 MB to be resized, so they must take turns.
            let paths =
                ["less.png", "less.png", "wide.png", "less.png"].map(|name| folder.join(name));
            let how = preparation(224, 224, 3, Framing::Stretch);
            let prepared = Pictures::from_files(paths.into()).prepare(&how, QUIET).unwrap();
            assert_eq!(prepared.pixels.len(), 3);
            assert_refused(prepared.whole(), &["wide.png: not enough memory for resizing it"]);
        },
    );
}
