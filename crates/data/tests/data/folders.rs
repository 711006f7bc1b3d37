//! Folders of pictures.

use std::fs;

use image::{GrayImage, ImageFormat};
use purr_data::testing::shared;
use purr_data::{Dataset, Framing, OpenOptions, is_picture};

use crate::support::*;

#[test]
fn what_tools_leave_is_neither_class_nor_picture() {
    let folder = folder_of(&[
        "cat/a.png",
        "dog/deeper/no-extension",
        ".ipynb_checkpoints/a.png",
        "cat/.ipynb_checkpoints/a-checkpoint.png",
        "__MACOSX/cat/a.png",
        "cat/._a.jpg",
        ".DS_Store",
        "dog/Thumbs.db",
    ]);
    let text = folder.write("cat/BMW.txt", "BMW is a make of car, and this is no bitmap.");
    let dataset = open(folder.path()).unwrap();
    assert_eq!(dataset.classes, ["cat", "dog"]);
    assert_eq!(dataset.warnings, [""; 0]);
    assert_eq!(dataset.train.unwrap().labels.unwrap(), [0, 1]);
    assert!(!is_picture(&text));
}

#[test]
fn classes_are_names_in_any_script_and_numbers_are_in_order() {
    assert_eq!(
        open(folder_of(&["10/a.png", "2/a.png", "1/a.png"]).path()).unwrap().classes,
        ["1", "2", "10"]
    );
    assert_eq!(open(folder_of(&["猫/a.png", "狗/a.png"]).path()).unwrap().classes, ["狗", "猫"]);
    assert_eq!(
        open(folder_of(&["bus/a.png", "train/a.png"]).path()).unwrap().classes,
        ["bus", "train"]
    );

    assert_eq!(
        open(folder_of(&["no_train/a.png", "train/a.png"]).path()).unwrap().classes,
        ["no_train", "train"]
    );

    let mut numbered = open(folder_of(&["0/a.png", "1/a.png"]).path()).unwrap();
    assert_refused(numbered.align_classes(&["cat".into(), "dog".into()]), &["unknown class \"0\""]);
}

#[cfg(target_os = "linux")]
#[test]
fn classes_whose_names_are_not_utf_8_stay_apart() {
    use std::os::unix::ffi::OsStrExt;
    let folder = folder_of(&["cat/a.png", "dog/a.png"]);
    // The two words in GBK, as a zip file made on Chinese Windows leaves them.
    for (old, new) in [("cat", b"\xc3\xe8"), ("dog", b"\xb9\xb7")] {
        let new = std::ffi::OsStr::from_bytes(new);
        fs::rename(folder.path().join(old), folder.path().join(new)).unwrap();
    }
    let dataset = open(folder.path()).unwrap();
    assert_eq!(dataset.classes, [r"\xb9\xb7", r"\xc3\xe8"]);
    assert_warned(&dataset, "not UTF-8");
}

#[test]
fn splits_match_classes_by_name() {
    let folder = folder_of(&[
        "all/Train/ant/a.png",
        "all/Train/bee/a.png",
        "all/Train/cat/a.png",
        "all/val/cat/a.png",
        "all/test/test/bee/a.png",
    ]);
    fs::create_dir(folder.path().join("all/val/ant")).unwrap();
    let dataset = open(folder.path()).unwrap();
    assert_warned(&dataset, "ant holds no pictures");
    assert_eq!(dataset.validation.unwrap().labels.unwrap(), [2]);
    assert_eq!(dataset.test.unwrap().labels.unwrap(), [1]);

    let unknown = folder_of(&["train/ant/a.png", "train/bee/a.png", "test/wasp/a.png"]);
    assert_refused(open(unknown.path()), &["test", "unknown class \"wasp\"", "ant, bee"]);
}

#[test]
fn a_model_is_scored_on_classes_that_it_lacks_too() {
    let folder =
        folder_of(&["train/ant/a.png", "train/bee/a.png", "test/ant/a.png", "test/wasp/a.png"]);
    let (source, model) = (folder.path().to_str().unwrap(), ["moth".into(), "ant".into()]);
    let dataset = Dataset::open_for_model(source, &OpenOptions::default(), &model, QUIET).unwrap();
    assert_eq!(dataset.classes, ["moth", "ant", "bee", "wasp"]);
    assert_eq!(dataset.train.unwrap().labels.unwrap(), [1, 2]);
    assert_eq!(dataset.test.unwrap().labels.unwrap(), [1, 3]);

    let numbered = fixture("grey/plain.h5");
    let dataset =
        Dataset::open_for_model(numbered.to_str().unwrap(), &OpenOptions::default(), &model, QUIET);
    assert_eq!(dataset.unwrap().classes, ["moth", "ant", "2"]);
}

#[test]
fn file_names_give_labels_where_no_folder_does() {
    let flat = folder_of(&["cat.0.png", "cat.1.png", "sea lion (1).png", "sea lion_02.png"]);
    let dataset = open(flat.path()).unwrap();
    assert_eq!(label_names(&dataset, &dataset.train), ["cat", "cat", "sea lion", "sea lion"]);
    assert_warned(&dataset, "taken from the file names (cat, sea lion)");

    let names = ["cat.0", "cat.1", "dog.0", "dog.1"].map(|name| format!("train/train/{name}.png"));
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    let dataset = open(folder_of(&[&names[..], &["test1/test1/1.png"]].concat()).path()).unwrap();
    assert_eq!(label_names(&dataset, &dataset.train), ["cat", "cat", "dog", "dog"]);
    assert_warned(&dataset, "test pictures have no labels");

    let breeds = folder_of(&["cat/manx_1.png", "cat/manx_2.png", "cat/rex_1.png", "cat/rex_2.png"]);
    assert_eq!(open(breeds.path()).unwrap().classes, ["cat"]);
}

#[test]
fn file_names_that_leave_doubt_give_no_labels() {
    for names in [
        ["IMG_1.png", "IMG_2.png", "DSC01.png", "DSC02.png"],
        ["train_1.png", "train_2.png", "test_1.png", "test_2.png"],
        ["a1f3.png", "a2c4.png", "b7e1.png", "b9d0.png"],
        ["cat.1.png", "cat.2.png", "cat.3.png", "cat.4.png"],
    ] {
        let dataset = open(folder_of(&names).path()).unwrap();
        assert_eq!((dataset.classes.len(), dataset.warnings.len()), (0, 0), "{names:?}");
    }
    let stray = folder_of(&["cat.1.png", "cat.2.png", "dog.1.png", "dog.2.png", "preview.png"]);
    let dataset = open(stray.path()).unwrap();
    assert!(dataset.classes.is_empty());
    assert_warned(&dataset, "but not preview.png");
}

#[test]
fn pictures_without_a_class_are_named() {
    let dataset = open(
        folder_of(&["train/ant/a.png", "train/bee/a.png", "train/stray.png", "test/1.png"]).path(),
    )
    .unwrap();
    assert_warned(&dataset, "left out: stray.png");
    assert_warned(&dataset, "test pictures have no labels");
    assert!(dataset.test.is_none());
    assert_refused(open(Scratch::new().path()), &["no pictures"]);
}

#[test]
fn unreadable_pictures_are_named_and_the_rest_go_on() {
    let folder = folder_of(&["b.png", "d.png", "g.png"]);
    let jpeg = fs::read(fixture("pictures/baseline.jpg")).unwrap();
    folder.write("a.jpg", &jpeg[..jpeg.len() * 3 / 4]);
    folder.write("c.jpg", "");
    folder.write("e", b"\0\0\0\x18ftypheic\0\0\0\0mif1heic");
    folder.write("f.png", "<html>");

    let pictures = open(folder.path()).unwrap().train.unwrap().pictures;
    let prepared = pictures.prepare(&preparation(1, 1, 3, Framing::Stretch), QUIET).unwrap();
    assert_eq!(bytes(&prepared.pixels), [0, 0, 0, 1, 1, 1, 2, 2, 2]);
    let expected = [
        (0, "a.jpg: is truncated"),
        (2, "c.jpg: is empty"),
        (4, "e: is in the HEIC format"),
        (5, "f.png: is an HTML page"),
    ];
    assert_eq!(prepared.skipped.len(), expected.len());
    for ((index, error), (expected_index, phrase)) in prepared.skipped.into_iter().zip(expected) {
        assert_eq!(index, expected_index);
        assert_refused::<()>(Err(error), &[phrase]);
    }
}

#[test]
fn a_common_shape_is_one_that_every_header_states() {
    let folder = folder_of(&["a.png", "b.png"]);
    let shape = || {
        open(folder.path())
            .unwrap()
            .train
            .unwrap()
            .pictures
            .common_shape()
            .map(|shape| shape.to_string())
    };
    assert_eq!(shape().unwrap(), "3x4x1");
    folder.write("c.jpg", encode(image::RgbImage::new(4, 3), ImageFormat::Jpeg));
    assert_eq!(shape().unwrap(), "3x4x3");
    folder.write("d.png", encode(GrayImage::new(3, 4), ImageFormat::Png));
    assert_eq!(shape(), None);
}

#[cfg(unix)]
#[test]
fn links_are_followed_without_looping() {
    let folder = folder_of(&["real/a.png"]);
    for (target, link) in [("real", "linked"), ("..", "real/up"), ("nowhere", "gone.jpg")] {
        std::os::unix::fs::symlink(target, folder.path().join(link)).unwrap();
    }
    let expected = ["gone.jpg", "linked/a.png", "real/a.png"].map(|name| folder.path().join(name));
    assert_eq!(purr_data::find_pictures(folder.path()).unwrap(), expected);
}

#[test]
fn the_flowers_are_five_classes_in_two_splits() {
    let Some(path) = shared("flowers") else { return };
    let flowers = open(path).unwrap();
    assert_eq!(flowers.name, "flowers");
    assert_eq!(flowers.classes, ["daisy", "dandelion", "roses", "sunflowers", "tulips"]);
    let how = preparation(16, 16, 3, Framing::Crop { kept: 0.875 });
    let count = |split: Option<purr_data::Split>| {
        split.unwrap().pictures.prepare(&how, QUIET).unwrap().pixels.len()
    };
    assert_eq!((count(flowers.train), count(flowers.test)), (250, 100));
}
