//! Files that cannot be used get a message that names the file and the cause.

use std::fs;

use purr_data::{Framing, Preparation, Scale, write_atomically};

use crate::support::*;

#[test]
fn unusable_arrays_are_refused_by_name() {
    for (name, phrase) in [
        ("complex.npz", "type <c16"),
        ("measurements.npz", "label 1 is 0.25"),
        ("multi-hot.npz", "row 0 is not one-hot"),
        ("nan.npz", "NaN in picture 5"),
        ("new-class.npz", "unknown class \"3\""),
        ("no-examples.npz", "no examples"),
        ("protocol-0.pkl", "protocol 0"),
        ("two-labels.npz", "the labels; name one. It holds:\n  x [8, 6, 6]\n  fine_labels [8]"),
        ("two-pictures.npz", "could be the pictures"),
        ("unequal.npz", "8 pictures, but there are 7 labels"),
    ] {
        assert_refused(open(fixture("refused").join(name)), &[name, phrase]);
    }
    assert_refused(open("minst"), &["minst: no such file", "mnist, fashion-mnist"]);
}

#[test]
fn a_failed_download_is_told_for_what_it_is() {
    let scratch = Scratch::new();
    for (content, phrase) in [
        (
            &b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"[..],
            "Git LFS pointer",
        ),
        (b"\n\n<!DOCTYPE html>\n<html lang=\"en\">", "HTML page"),
        (b"404: Not Found", "text that begins \"404: Not Found\""),
        (b"", "is empty"),
        (&[0; 4096], "half-downloaded"),
    ] {
        assert_refused(open(scratch.write("cats.h5", content)), &["cats.h5", phrase]);
    }
    for name in [
        "plain.h5",
        "flat.npz",
        "protocol-4.pkl",
        "numpy-1.pkl.gz",
        "npy/x_test.npy",
        "idx/train-images-idx3-ubyte.gz",
    ] {
        let whole = fs::read(fixture("grey").join(name)).unwrap();
        assert_refused(
            open(scratch.write(name, &whole[..whole.len() * 2 / 3])),
            &[name, "truncated"],
        );
    }
}

#[test]
fn damage_that_only_a_checksum_shows_is_noticed() {
    for name in ["numpy-1.pkl.gz", "idx/train-images-idx3-ubyte.gz"] {
        let mut file = fs::read(fixture("grey").join(name)).unwrap();
        let checksum = file.len() - 8;
        file[checksum] ^= 1;
        assert_refused(open(Scratch::new().write(name, file)), &[name, "damaged"]);
    }
}

#[test]
fn parquet_is_named_with_a_way_to_convert_it() {
    let hub = Scratch::new();
    hub.write("README.md", "A data set");
    let file = hub.write("data/train-00000-of-00001.parquet", b"PAR1\x15\x04\x15\0PAR1");
    for source in [&file, hub.path()] {
        assert_refused(open(source), &["train-00000", "Parquet", "pandas.read_parquet"]);
    }
    let beside_pictures = folder_of(&["a.png", "b.png"]);
    beside_pictures.write("metadata.parquet", fs::read(file).unwrap());
    assert_warned(&open(beside_pictures.path()).unwrap(), "metadata.parquet: is a Parquet file");
}

#[test]
fn a_table_of_file_names_is_not_taken_for_pixels() {
    for table in [
        "a.jpg,0\nb.jpg,1\n",
        "filename,label\na.jpg,cat\nb.jpg,dog\n",
        "file,ant,bee,fly,moth,label\na.jpg,1,0,0,0,0\nb.jpg,0,1,0,0,1\n",
    ] {
        let scratch = Scratch::new();
        let file = scratch.write("train.csv", table);
        for source in [&file, scratch.path()] {
            assert_refused(open(source), &["train.csv", "lists picture files, such as \"a.jpg\""]);
        }
    }
    let scratch = Scratch::new();
    let ids = open(scratch.write("ids.csv", "image,label\n1001,0\n1002,1\n"));
    assert_warned(&ids.unwrap(), "if it lists pictures by their ids");
    let ids = open(scratch.write("ids.csv", "id,label\n1001,cat\n1002,dog\n"));
    assert_refused(ids, &["ids.csv", "lists pictures by their ids"]);
}

#[test]
fn a_pickle_runs_no_code() {
    let scratch = Scratch::new();
    let made = scratch.path().join("made");
    let path = made.to_str().unwrap().as_bytes();
    let pickle =
        [b"\x80\x02cos\nmkdir\nX", &(path.len() as u32).to_le_bytes()[..], path, b"\x85R."]
            .concat();
    assert_refused(open(scratch.write("trap.pkl", pickle)), &["trap.pkl", "os.mkdir", "no code"]);
    assert!(!made.exists());
}

#[test]
fn one_class_opens_so_that_it_can_be_scored() {
    let dataset = open(Scratch::new().write("sevens.csv", "7,1,5,30,4\n7,50,6,7,8\n")).unwrap();
    assert_eq!(dataset.classes, ["7"]);
}

#[test]
fn a_model_refuses_data_of_another_kind() {
    let pictures_of = |path| open(path).unwrap().train.unwrap().pictures;
    let for_pictures = preparation(6, 6, 1, Framing::Stretch);
    let standardized = pictures_of(fixture("other/standardized.npz"));
    assert_refused(
        standardized.prepare(&for_pictures, QUIET),
        &["standardized.npz", "neither 0..1 nor 0..255"],
    );

    let plain = pictures_of(fixture("grey/plain.h5"));
    let for_raw = Preparation { scale: Scale::Raw, ..for_pictures };
    assert_refused(plain.prepare(&for_raw, QUIET), &["plain.h5", "ordinary pictures"]);

    let table =
        open(Scratch::new().write("wine.csv", "acid,sugar,label\n30,90,red\n60,20,white\n"))
            .unwrap();
    assert_warned(&table, "not square pictures");
    assert_refused(
        table.train.unwrap().pictures.prepare(&for_pictures, QUIET),
        &["wine.csv", "rows of 2 numbers"],
    );
}

#[test]
fn classes_align_by_name_or_by_bare_number() {
    let aligned = |name: &str, classes: &[&str]| {
        let mut dataset = open(fixture(name)).unwrap();
        let classes: Vec<String> = classes.iter().map(|&class| class.into()).collect();
        dataset.align_classes(&classes).map(|()| dataset.test.unwrap().labels.unwrap())
    };
    assert_eq!(aligned("named/text.h5", &["猫", "dog", "bee", "ant"]).unwrap(), [0, 3, 2, 0, 3]);
    assert_eq!(aligned("grey/plain.h5", &["x", "y", "z"]).unwrap(), [2, 0, 1, 2, 0]);
    assert_eq!(aligned("grey/plain.h5", &["2", "1", "0"]).unwrap(), [0, 2, 1, 0, 2]);
    assert_refused(aligned("named/text.h5", &["ant", "bee"]), &["text.h5", "unknown class \"猫\""]);
    assert_refused(aligned("grey/plain.h5", &["1", "2", "3"]), &["unknown class \"0\""]);
    assert_refused(aligned("grey/plain.h5", &["non-cat", "cat"]), &["unknown class \"2\""]);
}

#[test]
fn a_write_is_whole_or_leaves_nothing() {
    let scratch = Scratch::new();
    let path = scratch.path().join("new/model");
    write_atomically(&path, b"first").unwrap();
    write_atomically(&path, b"second").unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"second");
    let ordinary = scratch.write("new/ordinary", "");
    assert_eq!(
        fs::metadata(&path).unwrap().permissions(),
        fs::metadata(&ordinary).unwrap().permissions()
    );

    assert_refused(write_atomically(&scratch.path().join("new"), b"over a folder"), &["new"]);
    assert_eq!(listing(scratch.path()), [scratch.path().join("new")]);
    assert_eq!(listing(&scratch.path().join("new")), [path, ordinary]);
}
