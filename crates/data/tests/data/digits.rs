//! Digits on paper become digits as MNIST has them.

use image::{GrayImage, ImageFormat, RgbaImage};
use purr_data::testing::shared;
use purr_data::{Framing, Pixels, Preparation, prepare_encoded};

use crate::support::*;

fn as_mnist() -> Preparation {
    preparation(28, 28, 1, Framing::Digit)
}

/// The strokes of a 5 whose bar was drawn apart, in a unit square.
const FIVE: [[(f32, f32); 2]; 7] = [
    [(0.33, 0.0), (0.85, 0.03)],
    [(0.22, 0.05), (0.18, 0.42)],
    [(0.18, 0.42), (0.6, 0.4)],
    [(0.6, 0.4), (0.78, 0.65)],
    [(0.78, 0.65), (0.62, 0.95)],
    [(0.62, 0.95), (0.35, 1.0)],
    [(0.35, 1.0), (0.15, 0.88)],
];

/// How much ink a pen of `width` leaves at a point, for a 5 of `size` pixels at (110, 90).
fn ink(x: f32, y: f32, size: f32, width: f32) -> f32 {
    let (x, y) = ((x - 110.0) / size, (y - 90.0) / size);
    let distance = |[(x0, y0), (x1, y1)]: [(f32, f32); 2]| {
        let (across, down) = (x1 - x0, y1 - y0);
        let along = (((x - x0) * across + (y - y0) * down) / (across * across + down * down))
            .clamp(0.0, 1.0);
        (x - x0 - along * across).hypot(y - y0 - along * down)
    };
    (width / 2.0 + 0.5 - size * FIVE.map(distance).into_iter().fold(f32::MAX, f32::min))
        .clamp(0.0, 1.0)
}

fn photograph(brightness: impl Fn(f32, f32) -> f32) -> GrayImage {
    let grain = |x: u32, y: u32| ((x * 7919 + y * 104_729 + x * y) % 7) as f32 - 3.0;
    GrayImage::from_fn(420, 360, |x, y| {
        [(brightness(x as f32, y as f32) + grain(x, y)) as u8].into()
    })
}

fn redrawn(picture: impl Into<image::DynamicImage>) -> Pixels {
    prepare_encoded("digit", &encode(picture, ImageFormat::Png), &as_mnist()).unwrap()
}

/// The cosine between two pictures.
fn likeness(one: &[u8], other: &[u8]) -> f64 {
    let dot = |one: &[u8], other: &[u8]| {
        one.iter().zip(other).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum::<f64>()
    };
    dot(one, other) / (dot(one, one) * dot(other, other)).sqrt()
}

/// Asserts what MNIST's makers state: a box of 20 pixels, centred by mass, light on black.
#[track_caller]
fn assert_in_mnist_style(digit: &[u8], context: &str) {
    let inked: Vec<usize> = (0..784).filter(|&at| digit[at] > 0).collect();
    let mass: f64 = inked.iter().map(|&at| f64::from(digit[at])).sum();
    let mut longer_side = 0;
    for coordinate in [|at: usize| at % 28, |at: usize| at / 28] {
        let places = || inked.iter().map(|&at| coordinate(at));
        longer_side = longer_side.max(places().max().unwrap() - places().min().unwrap() + 1);
        let centre =
            inked.iter().map(|&at| coordinate(at) as f64 * f64::from(digit[at])).sum::<f64>()
                / mass;
        assert!((centre - 14.0).abs() <= 1.0, "{context}: centred at {centre}");
    }
    assert_eq!(longer_side, 20, "{context}");
    assert!((40.0..220.0).contains(&(mass / 255.0)), "{context}: {} pixels of ink", mass / 255.0);
}

#[test]
fn paper_light_and_pen_make_no_difference() {
    let pen = |x, y| 1.0 - 0.8 * ink(x, y, 170.0, 7.0);
    let line = |place: f32, spacing: f32| if place.rem_euclid(spacing) < 2.5 { 0.62 } else { 1.0 };
    let clean = redrawn(photograph(|x, y| 230.0 * pen(x, y)));
    assert_in_mnist_style(bytes(&clean), "clean");
    // The same strokes, drawn directly at MNIST's size and place.
    let drawn: Vec<u8> = (0..784)
        .map(|at| (255.0 * ink((at % 28) as f32 + 105.0, (at / 28) as f32 + 84.5, 17.5, 2.5)) as u8)
        .collect();
    assert!(likeness(bytes(&clean), &drawn) > 0.85, "{}", likeness(bytes(&clean), &drawn));

    let on_table = |x: f32, y: f32| !(40.0..380.0).contains(&(x + 0.1 * y)) || y < 30.0;
    type Brightness<'a> = &'a dyn Fn(f32, f32) -> f32;
    let cases: [(&str, Brightness); 11] = [
        ("uneven light", &|x, y| (240.0 - 0.3 * x) * pen(x, y)),
        ("a shadow's edge", &|x, y| if x + y < 380.0 { 220.0 } else { 120.0 } * pen(x, y)),
        (
            "a pen's shadow",
            &|x, y| if (x - 0.5 * y - 90.0).abs() < 30.0 { 130.0 } else { 220.0 } * pen(x, y),
        ),
        ("ruled", &|x, y| 220.0 * line(y + 0.08 * x, 70.0) * pen(x, y)),
        ("squared", &|x, y| {
            220.0 * line(y - 0.1 * x, 55.0).min(line(x + 0.1 * y, 55.0)) * pen(x, y)
        }),
        ("on a table", &|x, y| if on_table(x, y) { 60.0 } else { 220.0 * pen(x, y) }),
        ("a speck", &|x, y| {
            if (x - 370.0).hypot(y - 40.0) < 4.0 { 10.0 } else { 220.0 * pen(x, y) }
        }),
        ("a faint hairline", &|x, y| 200.0 * (1.0 - 0.3 * ink(x, y, 170.0, 2.0))),
        ("small", &|x, y| 220.0 * (1.0 - 0.8 * ink(x, y, 60.0, 3.0))),
        ("chalk", &|x, y| 50.0 + 0.05 * x + 150.0 * ink(x, y, 170.0, 9.0)),
        ("a marker", &|x, y| 250.0 * (1.0 - ink(x, y, 170.0, 22.0))),
    ];
    for (name, brightness) in cases {
        let digit = redrawn(photograph(brightness));
        let likeness = likeness(bytes(&digit), bytes(&clean));
        assert!(likeness > 0.85, "{name}: {likeness}");
    }
    for shade in [0, 255] {
        let canvas = RgbaImage::from_fn(320, 320, |x, y| {
            [shade, shade, shade, (255.0 * ink(x as f32, y as f32, 170.0, 14.0)) as u8].into()
        });
        assert!(likeness(bytes(&redrawn(canvas)), bytes(&clean)) > 0.85, "canvas in {shade}");
    }
}

#[test]
fn bare_paper_is_not_a_digit() {
    let paper = encode(photograph(|x, _| 230.0 - 0.1 * x), ImageFormat::Png);
    assert_refused(prepare_encoded("paper.png", &paper, &as_mnist()), &["paper.png", "no writing"]);
}

#[test]
fn mnist_pictures_saved_as_files_pass_unchanged() {
    let pixels = stored(&open("mnist").unwrap().test.unwrap().pictures);
    for index in 0..pixels.len() {
        let again = prepare_encoded("mnist.png", &pixels.png(index), &as_mnist()).unwrap();
        assert!(again == pixels.select(&[index]), "picture {index} changed");
    }
}

#[test]
fn photographed_digits_come_out_in_mnist_style() {
    let Some(path) = shared("digits") else { return };
    let pictures = open(path).unwrap().train.unwrap().pictures;
    let digits = pictures.prepare(&as_mnist(), QUIET).unwrap().pixels;
    assert_eq!(digits.len(), 28);
    for (index, digit) in bytes(&digits).chunks(784).enumerate() {
        assert_in_mnist_style(digit, &pictures.name(index));
    }
}
