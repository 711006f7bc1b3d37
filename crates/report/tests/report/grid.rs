use image::RgbImage;
use purr_report::{Error, Picture, labelled_grid};

fn plain(colour: &[u8], label: &str) -> (Picture, String) {
    let picture = Picture { width: 4, height: 4, channels: colour.len(), bytes: colour.repeat(16) };
    (picture, label.to_owned())
}

fn drawn(pictures: &[(Picture, String)]) -> RgbImage {
    image::load_from_memory(&labelled_grid(pictures).unwrap()).unwrap().into_rgb8()
}

fn area(image: &RgbImage, colour: [u8; 3]) -> usize {
    image.pixels().filter(|pixel| pixel.0 == colour).count()
}

#[test]
fn one_picture_is_drawn_large_with_its_label() {
    let [bare, labelled] = ["", "cat"].map(|label| drawn(&[plain(&[200, 0, 0], label)]));
    assert_eq!(area(&labelled, [200, 0, 0]), 448 * 448);
    assert!(area(&labelled, [255; 3]) + 100 < area(&bare, [255; 3]));
}

#[test]
fn no_label_covers_a_picture() {
    let long = "W".repeat(500);
    let grid =
        drawn(&[plain(&[0, 200, 0], &long), plain(&[9], "猫\n\u{10fffd}"), plain(&[9], "Ǻg")]);
    assert_eq!(area(&grid, [0, 200, 0]), 140 * 140);
    assert_eq!(area(&grid, [9; 3]), 2 * 140 * 140);
    assert!(grid.width() < 500);
}

#[test]
fn no_pictures_make_no_grid() {
    assert!(matches!(labelled_grid(&[]), Err(Error::Empty)));
}
