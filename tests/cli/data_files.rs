//! Users' data through the whole command. `crates/data` tests each reader in depth.

use std::path::Path;

use purr_data::testing::shared;
use serde_json::json;

use crate::sandbox::*;

fn fixture(name: &str) -> String {
    quoted(Path::new(env!("CARGO_MANIFEST_DIR")).join("../data/tests/fixtures").join(name))
}

#[test]
fn the_same_data_in_any_container_trains_to_the_same_model() {
    let purr = Sandbox::new();
    let containers = [
        "plain.h5",
        "groups.hdf5",
        "nchw.npz",
        "unit-f8.npz",
        "labels-one-hot.npz",
        "protocol-2.pkl",
        "idx",
    ];
    for name in containers {
        let data = fixture(&format!("grey/{name}"));
        let metrics =
            purr.json(&format!("train {data} --model softmax --iterations 30 --out {name}"));
        assert!(
            purr.read(&format!("{name}/model.safetensors"))
                == purr.read("plain.h5/model.safetensors"),
            "{name}"
        );
        assert_eq!(purr.json(&format!("eval plain.h5 {data}")), metrics["test"], "{name}");
    }
}

#[test]
fn an_mnist_model_reads_learners_own_tables() {
    let Some(tables) = shared("tables") else { return };
    let purr = Sandbox::new();
    purr.ok("train mnist --iterations 100 --out run");
    for name in ["mnist_small.npz", "mnist_train_100.csv", "mnist_kaggle_train_small.csv"] {
        assert!(
            number(&purr.json(&format!("eval run {}", quoted(tables.join(name))))["accuracy"])
                > 0.8,
            "{name}"
        );
    }
    let unlabelled = quoted(tables.join("mnist_kaggle_test_small.csv"));
    let answers = purr.json_lines(&format!("predict run {unlabelled}"));
    assert_eq!(
        (answers.len(), &answers[0]["label"], &answers[1]["label"]),
        (19, &json!("1"), &json!("0"))
    );
    purr.refuses(
        1,
        &format!("eval run {unlabelled}"),
        &["mnist_kaggle_test_small.csv", "no labels"],
    );
}

#[test]
fn classes_match_by_name_and_an_unknown_one_is_an_error() {
    let purr = Sandbox::new();
    purr.picture_folder("data", &["1", "10", "2"], 5, 8);
    for junk in [".ipynb_checkpoints/0.png", "__MACOSX/0.png", "1/._0.png"] {
        purr.write(&format!("data/{junk}"), purr.read("data/2/0.png"));
    }
    // Only the last class, and one of its pictures is also a training picture.
    purr.picture_folder("others", &["1", "10", "2"], 2, 8);
    purr.write("test/2/new.png", purr.read("others/2/0.png"));
    purr.write("test/2/copy.png", purr.read("data/2/3.png"));
    let metrics = purr.json("train data --model softmax --test test --out run");
    assert_eq!(
        [&metrics["classes"], &metrics["train"]["total"], &metrics["test"]["correct"]],
        [&json!(["1", "2", "10"]), &json!(15), &json!(2)]
    );
    assert_mentions(&metrics["warnings"].to_string(), &["1 of the 2 test pictures", "copy.png"]);

    purr.write("test/3/new.png", purr.read("others/1/0.png"));
    assert_eq!(purr.json("eval run test")["unknown_classes"]["3"]["total"], 1);
    purr.refuses(1, "train data --model softmax --test test", &["unknown class \"3\""]);
}

#[test]
fn data_that_cannot_be_learned_is_named_with_the_cause() {
    let purr = Sandbox::new();
    purr.picture_folder("lonely", &["a"], 3, 8);
    purr.refuses(1, "train lonely --out run", &["lonely", "only one class"]);
    for (name, cause) in [
        ("nan.npz", "NaN"),
        ("unequal.npz", "labels"),
        ("two-pictures.npz", "--pixels"),
        ("no-examples.npz", "no "),
    ] {
        purr.refuses(
            1,
            &format!("train {} --out run", fixture(&format!("refused/{name}"))),
            &[name, cause],
        );
    }
    assert!(!purr.path("run").exists());
}

#[cfg(unix)]
#[test]
fn a_write_that_fails_leaves_the_earlier_file_whole() {
    let purr = Sandbox::new();
    purr.picture_folder("data", &["a", "b", "c"], 3, 64);
    purr.ok("train data --model softmax --iterations 1 --out run");
    purr.ok("export run --onnx model.onnx");
    let earlier = (purr.read("model.onnx"), purr.list(""));
    // A limit on the size of files fails a write halfway, as a full disk does.
    let script = format!(
        "trap '' XFSZ; ulimit -f 8; exec {} export run --onnx model.onnx",
        quoted(env!("CARGO_BIN_EXE_purr"))
    );
    let output = std::process::Command::new("sh")
        .args(["-c", &script])
        .current_dir(purr.path(""))
        .output()
        .unwrap();
    assert_mentions(&ended_with(1, output).1, &["model.onnx", "too large"]);
    assert!(earlier == (purr.read("model.onnx"), purr.list("")));
}
