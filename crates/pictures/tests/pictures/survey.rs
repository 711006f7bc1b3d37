//! The range and the background that a data set gets, and what they make of its pictures.

use std::fs;
use std::io::Cursor;

use image::{GrayImage, Luma, Rgba, RgbaImage};
use purr_pictures::{Background, Error, Pictures, Range, Rendering, Watcher};
use tiff::encoder::{TiffEncoder, colortype::Gray32Float};
use tiff::tags::Tag;

use crate::support::*;

fn dimmed(by: u8) -> GrayImage {
    let mut picture = grey();
    picture.iter_mut().for_each(|value| *value /= by);
    picture
}

fn ranging(low: f32, high: f32) -> Rendering {
    Rendering { range: Some(Range { low, high }), ..Default::default() }
}

#[test]
fn every_bit_depth_gives_the_same_pixels_and_dim_pictures_stay_dim() {
    let pictures = [1, 2, 5].map(dimmed);
    for (low, span) in [(0, 1023), (0, 4095), (0, 65535), (51_000, 940)] {
        let files = pictures.each_ref().map(|picture| png(deepened(picture, low, span)));
        let rendering = surveyed(&files);
        assert_eq!(rendering, ranging(low as f32, (low + span) as f32));
        for (file, picture) in files.iter().zip(&pictures) {
            assert_eq!(distance(file, Some(rendering), picture.clone()), 0.0);
        }
    }
}

#[test]
fn hot_pixels_dead_pixels_and_a_spoilt_frame_do_not_widen_the_range() {
    let mut picture = deepened(&grey(), 51_000, 940);
    (picture[(3, 9)], picture[(12, 9)]) = (Luma([65535]), Luma([0]));
    let mut files = vec![png(picture); 30];
    files.push(png(deepened(&grey(), 0, 10)));
    files.push(b"not a picture".to_vec());
    assert_eq!(surveyed(&files), ranging(51_000.0, 51_940.0));
}

#[test]
fn a_few_specks_on_a_flat_ground_set_the_range() {
    let specks =
        GrayImage::from_fn(200, 200, |x, y| Luma([if (x, y) == (9, 9) { 255 } else { 0 }]));
    assert_eq!(surveyed(&[png(deepened(&specks, 100, 700))]), ranging(100.0, 800.0));
    assert_eq!(surveyed(&[png(deepened(&specks, 100, 0))]), Rendering::default());
}

#[test]
fn gaps_in_a_map_are_black_and_outside_its_range() {
    let mut file = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut file).unwrap();
    let mut map = encoder.new_image::<Gray32Float>(4, 2).unwrap();
    map.encoder().write_tag(Tag::GdalNodata, "-9999").unwrap();
    map.write_data(&[-9999.0, -9999.0, -9999.0, f32::NAN, 10.0, 12.0, 18.0, 20.0]).unwrap();
    let files = [file.into_inner()];
    let wanted = GrayImage::from_raw(4, 2, vec![0, 0, 0, 0, 0, 51, 204, 255]).unwrap();
    assert_eq!(distance(&files[0], Some(surveyed(&files)), wanted), 0.0);
}

#[test]
fn a_large_set_is_sampled_alike_each_time_and_from_all_over() {
    // Every other file is of one kind, and the brightest are in the last quarter.
    let file = |index: u32| match index {
        _ if index.is_multiple_of(2) => png(grey()),
        _ => png(deepened(&grey(), 0, 1000 + index)),
    };
    let files: Vec<_> = (0..1024).map(file).collect();
    let rendering = surveyed(&files);
    assert!((1768.0..2024.0).contains(&rendering.range.unwrap().high), "{rendering:?}");
    assert_eq!(surveyed(&files), rendering);
}

#[test]
fn a_deep_picture_is_visible_to_a_model_of_8_bit_pictures() {
    assert_eq!(surveyed(&[png(grey())]), Rendering::default());
    for (low, span) in [(0, 255), (0, 1023), (0, 4095), (0, 65535), (51_000, 940)] {
        assert_eq!(distance(&png(deepened(&grey(), low, span)), usual(), grey()), 0.0);
    }
    // A 16-bit photo keeps its brightness.
    assert_eq!(distance(&png(deepened(&dimmed(2), 0, 65535)), usual(), dimmed(2)), 0.0);
    let float = fs::read(fixture("tiffs/grey-float64.tif")).unwrap();
    assert_eq!(distance(&float, usual(), grey()), 0.0);
}

#[test]
fn a_model_of_deep_pictures_takes_8_bits_as_they_are_and_refuses_another_scale() {
    let thermal = Some(ranging(51_000.0, 51_940.0));
    assert_eq!(distance(&png(dimmed(2)), thermal, dimmed(2)), 0.0);
    let ten_bits = png(deepened(&grey(), 0, 1023));
    assert_refused(&ten_bits, thermal, "from 0 to 1023, far from the training pictures' 51000 to");
    assert_refused(&ten_bits, Some(ranging(5.0, 5.0)), "check the model file");
}

fn stroke(level: u8) -> Vec<u8> {
    png(RgbaImage::from_fn(8, 8, |x, _| {
        Rgba(if x == 3 { [level, level, level, 255] } else { [0; 4] })
    }))
}

#[test]
fn the_background_is_one_that_shows_every_stroke() {
    use Background::{Black, Grey, White};
    for (levels, background, behind) in [
        ([0, 0, 100], White, 255),
        ([255, 240, 255], Black, 0),
        ([255, 130, 130], Black, 0),
        ([255, 0, 0], Grey, 128),
    ] {
        let rendering = surveyed(&levels.map(stroke));
        assert_eq!(rendering.background, background, "{levels:?}");
        let wanted =
            GrayImage::from_fn(8, 8, |x, _| Luma([if x == 3 { levels[0] } else { behind }]));
        assert_eq!(distance(&stroke(levels[0]), Some(rendering), wanted), 0.0);
    }
    let rounded_page = RgbaImage::from_fn(8, 8, |x, y| Rgba([if x + y == 0 { 0 } else { 255 }; 4]));
    assert_eq!(surveyed(&[png(rounded_page)]).background, White);
}

#[test]
fn what_was_chosen_is_described_and_stored() {
    assert_eq!(Rendering::default().description(), None);
    assert_eq!(serde_json::to_string(&Rendering::default()).unwrap(), "{}");
    let both = Rendering { background: Background::Black, ..ranging(0.0, 1023.0) };
    assert_eq!(
        both.description().unwrap(),
        "pictures of more than 8 bits are read from 0 to 1023, as black to white; transparency is \
         laid over black, since white hides the data"
    );
    let json = r#"{"range":{"low":0.0,"high":1023.0},"background":"black"}"#;
    assert_eq!(serde_json::to_string(&both).unwrap(), json);
    assert_eq!(serde_json::from_str::<Rendering>(json).unwrap(), both);
}

#[test]
fn a_survey_can_be_stopped() {
    let stopping = Watcher { should_stop: &|| true, ..Watcher::NONE };
    let outcome = Pictures::from_files(fixtures("tiffs")).survey(stopping);
    assert!(matches!(outcome, Err(Error::Stopped)));
}
