//! Pictures and labels as people keep them, from the files to the answers.

use image::{ImageBuffer, Luma, Rgba, RgbaImage};

use crate::sandbox::*;

#[test]
fn a_thermal_cameras_narrow_band_learns_as_eight_bits_do() {
    let purr = Sandbox::new();
    for seed in 0..40 {
        let picture = reddened(seed, 30 * (seed % 2) as u8);
        let level = |x, y| picture[(x, y)][0];
        let deep = ImageBuffer::from_fn(64, 64, |x, y| Luma([51_000 + 4 * u16::from(level(x, y))]));
        purr.save(&format!("thermal/{}/{seed}.png", seed % 2), deep);
    }
    let (_, noted) = purr.exits(0, "train thermal --model softmax --out run");
    assert_mentions(&noted, &["note: ", "51"]);
    assert_eq!(purr.json("eval run thermal")["correct"], 40);
    purr.ok("predict run thermal/1/1.png --save-input seen");
    let seen = image::open(purr.path("seen/1.png")).unwrap().into_luma8();
    assert!(seen.iter().max().unwrap() - seen.iter().min().unwrap() > 200);
}

#[test]
fn white_strokes_on_transparency_are_seen() {
    let purr = Sandbox::new();
    for index in 0..20 {
        let is_stroke = |x: u32, y: u32| [x, y][index as usize % 2].abs_diff(4 + index / 2) < 2;
        let paint = |x, y| Rgba([if is_stroke(x, y) { 255 } else { 0 }; 4]);
        purr.save(&format!("data/{}/{index}.png", index % 2), RgbaImage::from_fn(20, 20, paint));
    }
    assert_eq!(purr.json("train data --model softmax")["train"]["correct"], 20);
}

#[test]
fn the_cache_is_measured_and_cleared_and_nothing_else_is() {
    let purr = Sandbox::new();
    purr.picture_folder("data", &["a", "b"], 3, 60);
    purr.write("cache/features/mine/notes.txt", "kept");
    purr.ok(&format!("train data --model {}", tiny("siglip")));
    assert!(number(&purr.json("cache")["features"]) > 6000.0);
    assert_eq!(purr.json("cache clear")["features"], 4);
}
