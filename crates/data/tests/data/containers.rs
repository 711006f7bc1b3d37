//! The same data gives the same data set in every container.

use std::fs;
use std::sync::Mutex;

use purr_data::testing::shared;
use purr_data::{Dataset, OpenOptions, Scale, Shape};

use crate::support::*;

#[test]
fn every_container_type_and_layout_gives_the_same_data() {
    let numbers = ["0", "1", "2"];
    for (folder, channels, classes) in
        [("grey", 1, numbers), ("colour", 3, numbers), ("named", 1, ["ant", "bee", "猫"])]
    {
        let paths = listing(&fixture(folder));
        assert!(paths.len() > 5);
        for path in paths {
            let context = path.display().to_string();
            let dataset = open(&path).unwrap();
            assert_eq!(dataset.classes, classes, "{context}");
            assert_examples(&dataset.train, 0..8, channels, &context);
            assert_examples(&dataset.test, 8..13, channels, &context);
            assert!(dataset.validation.is_none(), "{context}");
        }
    }
}

#[test]
fn a_training_file_finds_its_siblings() {
    for name in [
        "grey/idx/train-images-idx3-ubyte.gz",
        "grey/npy/x_train.npy",
        "grey/pandas/train.csv",
        "named/course/train_bugs.h5",
        "other/savetxt/train.txt",
    ] {
        let dataset = open(fixture(name)).unwrap();
        assert_examples(&dataset.train, 0..8, 1, name);
        assert_examples(&dataset.test, 8..13, 1, name);
    }
    assert_eq!(open(fixture("named/course/train_bugs.h5")).unwrap().name, "bugs");
}

#[test]
fn valid_names_the_validation_split() {
    let scratch = Scratch::new();
    let copy =
        |from: &str, to| scratch.write(to, fs::read(fixture("grey/npy").join(from)).unwrap());
    copy("x_test.npy", "x_valid.npy");
    copy("y_test.npy", "y_valid.npy");
    copy("y_train.npy", "y_train.npy");
    let dataset = open(copy("x_train.npy", "x_train.npy")).unwrap();
    assert_examples(&dataset.validation, 8..13, 1, "x_valid");
}

#[test]
fn a_test_file_stands_alone_with_its_labels() {
    let dataset = open(fixture("grey/idx/t10k-images-idx3-ubyte.gz")).unwrap();
    assert!(dataset.train.is_none());
    assert_examples(&dataset.held_out().cloned(), 8..13, 1, "t10k");
}

#[test]
fn splits_within_a_file_outrank_its_name() {
    let scratch = Scratch::new();
    let path = scratch.write("test.pkl", fs::read(fixture("grey/protocol-4.pkl")).unwrap());
    assert_examples(&open(path).unwrap().train, 0..8, 1, "test.pkl");
}

#[test]
fn flags_choose_between_arrays() {
    let dataset = open_with(fixture("refused/two-pictures.npz"), Some("front"), None).unwrap();
    assert_examples(&dataset.train, 0..8, 1, "front");
    let dataset =
        open_with(fixture("refused/two-labels.npz"), None, Some("coarse_labels")).unwrap();
    assert_eq!(dataset.train.unwrap().labels.unwrap(), [0, 0, 1, 0, 0, 1, 0, 0]);
    let misspelt = open_with(fixture("refused/two-pictures.npz"), Some("frnt"), None);
    assert_refused(misspelt, &["no array named \"frnt\"", "front [8, 6, 6]"]);
}

#[test]
fn values_that_are_not_bytes_keep_their_precision() {
    let levels = examples(0..8, 1);
    let precise = open(fixture("other/precise.npz")).unwrap().train.unwrap().pictures;
    assert_eq!(precise.scale(), Scale::BYTES);
    for (value, &byte) in floats(&stored(&precise)).iter().zip(bytes(&levels)) {
        assert!((value - (f32::from(byte) + 0.25)).abs() < 1e-4);
    }

    let dataset = open(fixture("other/standardized.npz")).unwrap();
    assert_eq!(dataset.classes, ["-3", "2", "7"]);
    let raw = dataset.train.unwrap().pictures;
    assert_eq!(raw.scale(), Scale::Raw);
    let expected: Vec<f32> =
        bytes(&levels).iter().map(|&byte| (f32::from(byte) - 70.0) / 30.0).collect();
    assert_eq!(floats(&stored(&raw)), expected);
}

#[test]
fn the_scale_is_decided_once_for_all_splits() {
    let dataset = open(fixture("other/dark-test.npz")).unwrap();
    assert_warned(&dataset, "nearly black");
    let expected: Vec<u8> = bytes(&examples(8..13, 1)).iter().map(|byte| byte % 2).collect();
    assert_eq!(bytes(&stored(&dataset.test.unwrap().pictures)), expected);
}

/// The sums and labels are NumPy's, from the same file.
#[test]
fn mnist_is_built_in_and_read_as_bytes() {
    let reports = Mutex::new(Vec::new());
    let progress = |_: &str, done, total| reports.lock().unwrap().push((done, total));
    let mnist = Dataset::open("mnist", &OpenOptions::default(), &progress).unwrap();
    assert_eq!(reports.lock().unwrap().last(), Some(&(17_051_982, 17_051_982)));
    assert_eq!(mnist.warnings, [""; 0]);

    for (split, count, sum, first_labels) in [
        (mnist.train, 50_000, 1_309_089_051, [5, 0, 4, 1]),
        (mnist.validation, 10_000, 258_209_494, [3, 8, 6, 9]),
        (mnist.test, 10_000, 264_923_200, [7, 2, 1, 0]),
    ] {
        let split = split.unwrap();
        let pixels = stored(&split.pictures);
        assert_eq!(
            (pixels.len(), pixels.shape),
            (count, Shape { height: 28, width: 28, channels: 1 })
        );
        assert_eq!(split.pictures.scale(), Scale::Levels { divisor: 256.0 });
        assert_eq!(bytes(&pixels).iter().map(|&byte| u64::from(byte)).sum::<u64>(), sum);
        assert_eq!(split.labels.unwrap()[..4], first_labels);
    }
}

#[test]
fn the_cat_files_are_read_with_their_class_names() {
    let Some(path) = shared("datasets/train_catvnoncat.h5") else { return };
    let cats = open(path).unwrap();
    assert_eq!(cats.classes, ["non-cat", "cat"]);
    for (split, count, positives) in [(&cats.train, 209, 72), (&cats.test, 50, 33)] {
        let split = split.as_ref().unwrap();
        assert_eq!(split.pictures.len(), count);
        assert_eq!(split.labels.as_ref().unwrap().iter().sum::<u32>(), positives);
    }
    assert_eq!(bytes(&stored(&cats.train.unwrap().pictures))[..5], [17, 31, 56, 22, 33]);
}

#[test]
fn learners_own_files_are_read() {
    let Some(tables) = shared("tables") else { return };
    for (name, count, shape, classes) in [
        ("mnist_kaggle_test_small.csv", 19, "28x28x1", 0),
        ("mnist_kaggle_train_small.csv", 19, "28x28x1", 10),
        ("mnist_small.npz", 500, "28x28x1", 10),
        ("mnist_train_100.csv", 100, "28x28x1", 10),
        ("test_signs.h5", 120, "64x64x3", 6),
    ] {
        let dataset = open(tables.join(name)).unwrap();
        let pictures = &dataset.held_out().unwrap().pictures;
        let found = (pictures.len(), pictures.shape().unwrap().to_string(), dataset.classes.len());
        assert_eq!(found, (count, shape.into(), classes), "{name}");
    }
}

/// The archive is written from the format's description: a label, then 1024 red, 1024 green and
/// 1024 blue values, row by row.
#[test]
fn cifar_is_read_packed_and_unpacked() {
    let record = |n: u8| {
        let planes = (0..3072)
            .map(move |at: usize| (at / 1024 * 70 + at % 1024 / 32 * 2 + at % 32) as u8 + n);
        [n].into_iter().chain(planes)
    };
    let names = "airplane\nautomobile\nbird\ncat\ndeer\ndog\nfrog\nhorse\nship\ntruck\n\n";
    let scratch = Scratch::new();
    let mut archive = tar::Builder::new(Vec::new());
    for (name, content) in [
        ("data_batch_2.bin", record(2).chain(record(3)).collect()),
        ("test_batch.bin", record(9).collect()),
        ("readme.html", b"<html>".to_vec()),
        ("batches.meta.txt", names.as_bytes().to_vec()),
        ("data_batch_1.bin", record(0).chain(record(1)).collect::<Vec<u8>>()),
    ] {
        let name = format!("cifar-10-batches-bin/{name}");
        archive
            .append_path_with_name(scratch.write(&format!("unpacked/{name}"), content), name)
            .unwrap();
    }
    let packed = scratch.write("cifar-10-binary.tar.gz", gzip(&archive.into_inner().unwrap()));

    for source in [packed, scratch.path().join("unpacked")] {
        let cifar = open(source).unwrap();
        assert_eq!(cifar.classes, names.split_whitespace().collect::<Vec<_>>());
        assert_eq!(cifar.test.unwrap().labels.unwrap(), [9]);
        let train = cifar.train.unwrap();
        assert_eq!(train.labels.unwrap(), [0, 1, 2, 3]);
        assert_eq!(stored(&train.pictures).to_image(3).to_rgb8().get_pixel(5, 10).0, [28, 98, 168]);
    }
}

/// A record is a coarse label, a fine label, and then the planes.
#[test]
fn cifar_100_gives_fine_labels_unless_the_coarse_ones_are_asked_for() {
    let record = |coarse: u8, fine: u8| [&[coarse, fine][..], &[9; 1024], &[fine; 2048]].concat();
    let names = |kind: &str, count| (0..count).map(|n| format!("{kind}{n}\n")).collect::<String>();
    let scratch = Scratch::new();
    scratch.write("train.bin", [record(11, 19), record(4, 0), record(19, 99)].concat());
    scratch.write("test.bin", record(10, 49));
    scratch.write("coarse_label_names.txt", names("group", 20));
    scratch.write("fine_label_names.txt", names("kind", 100));

    for (option, count, train, test) in [
        (None, 100, ["kind19", "kind0", "kind99"], "kind49"),
        (Some("coarse"), 20, ["group11", "group4", "group19"], "group10"),
        (Some("coarse_labels"), 20, ["group11", "group4", "group19"], "group10"),
    ] {
        let cifar = open_with(scratch.path(), None, option).unwrap();
        assert_eq!(cifar.classes.len(), count);
        assert_eq!(label_names(&cifar, &cifar.train), train);
        assert_eq!(label_names(&cifar, &cifar.test), [test]);
        assert_eq!(bytes(&stored(&cifar.test.unwrap().pictures))[..3], [9, 49, 49]);
    }
    scratch.write("test.bin", [record(1, 1), record(1, 100)].concat());
    assert_refused(open(scratch.path()), &["test.bin", "record 1 has the label 100"]);
}

#[cfg(unix)]
#[test]
fn hdf5_opens_while_read_only_and_locked() {
    let scratch = Scratch::new();
    let path = scratch.write("data.h5", fs::read(fixture("grey/plain.h5")).unwrap());
    let holder = fs::File::open(&path).unwrap();
    holder.lock().unwrap();
    holder.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o444)).unwrap();
    assert_examples(&open(path).unwrap().train, 0..8, 1, "locked");
}
