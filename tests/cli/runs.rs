//! Run folders, exit codes and the manners of a command.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::sandbox::*;

fn with_pictures() -> Sandbox {
    let purr = Sandbox::new();
    purr.picture_folder("data", &["a", "b", "c"], 10, 12);
    purr
}

#[test]
fn a_run_folder_holds_everything_and_its_command_repeats_it_exactly() {
    let purr = with_pictures();
    let metrics = purr.json("train data --model convbn:8,pool,dropout:0.2 --epochs 3 --batch-size 8 --rotate 10 --seed 5 --out 'my run'");
    assert_eq!(
        purr.list("my run"),
        [
            "cost.svg",
            "held-out.csv",
            "metrics.json",
            "model.safetensors",
            "recipe.toml",
            "report.html",
            "seen.safetensors"
        ]
    );
    assert_eq!(purr.text("my run/metrics.json").parse::<Value>().unwrap(), metrics);

    purr.ok(metrics["command"].as_str().unwrap().strip_prefix("purr").unwrap());
    purr.ok("train data --recipe 'my run/recipe.toml' --seed 6");
    let [original, repeated, reseeded] = ["my run", "runs/data-1", "runs/data-2"]
        .map(|run| purr.read(&format!("{run}/model.safetensors")));
    assert!(original == repeated && original != reseeded);
}

#[test]
fn nothing_is_overwritten() {
    let purr = with_pictures();
    purr.ok("train data --epochs 1 --out run");
    let before = [purr.read("run/model.safetensors"), purr.read("run/report.html")];
    purr.refuses(1, "train data --epochs 2 --out run", &["run", "never overwritten"]);
    purr.refuses(1, "train data --out run --resume", &["already finished"]);
    purr.refuses(1, "export run --onnx run/model.safetensors", &["will not be overwritten"]);
    purr.refuses(1, "eval run data --report run/report.html", &["will not be overwritten"]);
    assert!(before == [purr.read("run/model.safetensors"), purr.read("run/report.html")]);

    // A command replaces its own file, and no other of the same kind.
    for (command, own, foreign) in [
        ("show data --out", "grid.png", "data/a/1.png"),
        ("eval run data --report", "mistakes.html", "diary.html"),
        ("export run --onnx", "ours.onnx", "theirs.onnx"),
    ] {
        (0..2).for_each(|_| drop(purr.ok(&format!("{command} {own}"))));
        if !purr.path(foreign).exists() {
            purr.write(foreign, "someone's work");
        }
        let before = purr.read(foreign);
        purr.refuses(1, &format!("{command} {foreign}"), &[foreign, "will not be overwritten"]);
        assert!(before == purr.read(foreign));
    }

    let original = purr.read("data/a/0.png");
    purr.ok("predict run data/b/0.png --save-input data/a");
    assert!(original == purr.read("data/a/0.png") && purr.path("data/a/0-2.png").exists());
}

#[test]
fn an_unwritable_folder_is_found_before_training() {
    let purr = with_pictures();
    purr.write("file", "");
    let (stdout, stderr) = purr.exits(1, "train data --out file/run");
    assert_mentions(&stderr, &["file/run", "--out"]);
    assert_eq!(stdout, "");
}

#[test]
fn a_run_that_diverges_stops_suggests_a_lower_rate_and_leaves_nothing() {
    let purr = with_pictures();
    for flags in [
        "--model softmax",
        "--model dense:8,dense:8 --optimizer sgd",
        "--model convbn:8,pool --optimizer sgd",
    ] {
        purr.refuses(
            1,
            &format!("train mnist {flags} --lr 1e30 --out run"),
            &["diverged", "lower rate", "1e29"],
        );
        assert!(!purr.path("run").exists());
    }
    let (stdout, stderr) = purr.exits(0, "sweep mnist --iterations 3 --lr 1e30,0.01 --json");
    assert_mentions(&stderr, &["diverged"]);
    assert_eq!(column(&stdout.parse().unwrap(), "learning_rate"), [0.01]);
}

#[test]
fn a_wrong_call_exits_with_2_and_names_the_mistake() {
    let purr = with_pictures();
    for (flags, words) in [
        ("--lr 0", "above 0"),
        ("--lr -1", "above 0"),
        ("--lr nan", "above 0"),
        ("--validation 1", "validation"),
        ("--batch-size 0", "batch size"),
        ("--epochs 1 --iterations 1", "--iterations"),
        ("--optimizer lion", "adamw"),
        ("--model conv", "`conv` needs a width"),
        ("--fine-tune", "backbone"),
    ] {
        purr.refuses(2, &format!("train data {flags}"), &[words]);
    }
    purr.refuses(1, "train data --recipe mnist-cnnn", &["mnist-cnnn", "mnist-cnn,"]);
    purr.refuses(1, "train nowhere", &["nowhere", "mnist"]);
    purr.refuses(
        1,
        "train data --model dense:65536,dense:65536,dense:65536,dense:65536",
        &["memory"],
    );
}

#[test]
fn predict_goes_on_past_an_unreadable_file_and_then_fails() {
    let purr = with_pictures();
    purr.ok("train data --model softmax --out run");
    purr.write("data/b/broken.png", &purr.read("data/b/0.png")[..60]);
    let (stdout, stderr) =
        purr.exits(1, "predict run data/a/0.png missing.jpg data/b data/c/1.png --json --top 2");
    assert_mentions(&stderr, &["missing.jpg", "broken.png", "2 of the inputs"]);
    let lines: Vec<Value> = stdout.lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!(
        lines.iter().map(|line| line["label"].as_str().unwrap()).collect::<String>(),
        "abbbbbbbbbbc"
    );
    assert_eq!(
        (&lines[0]["path"], lines[0]["probabilities"].as_object().unwrap().len()),
        (&json!("data/a/0.png"), 2)
    );
}

#[test]
fn class_names_stay_text_everywhere() {
    let purr = Sandbox::new();
    // Windows allows no angle brackets in a folder's name.
    let markup = if cfg!(windows) { "&lt;猫 & co" } else { "<b>猫 & co" };
    purr.picture_folder("data", &[markup, "=1+1"], 4, 8);
    assert_mentions(&purr.ok("train data --model logistic --out run"), &[markup]);
    assert!(!purr.text("run/report.html").contains(markup));
    let table = purr.ok("predict run data --csv");
    assert!(
        table.contains(",'=1+1") && !table.contains(",=1+1") && table.lines().count() == 9,
        "{table}"
    );
}

#[test]
fn a_closed_pipe_ends_quietly_and_loses_no_run() {
    let purr = with_pictures();
    for arguments in [
        "train data --epochs 1 --out run",
        "predict run data",
        "predict run data --json",
        "completions bash",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output =
            purr.command(arguments).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!(ended_with(0, output).1, "", "{arguments}");
    }
    assert!(purr.path("run/metrics.json").exists());
}

#[test]
fn has_a_version_examples_and_completions() {
    let purr = Sandbox::new();
    assert_eq!(purr.ok("--version").trim(), concat!("purr ", env!("CARGO_PKG_VERSION")));
    for command in ["", "train", "sweep", "eval", "predict", "show", "export", "serve"] {
        assert_mentions(
            &purr.ok(&format!("{command} --help")),
            &["Example", "--backend", "--json"],
        );
    }
    assert_mentions(&purr.ok("completions zsh"), &["--fine-tune"]);
    let forced =
        purr.command("train").env("NO_COLOR", "1").env("CLICOLOR_FORCE", "1").output().unwrap();
    assert!(!ended_with(2, forced).1.contains('\u{1b}'));
}

#[test]
fn common_slips_are_understood_or_named() {
    let purr = Sandbox::new();
    purr.picture_folder("data", &["a", "b"], 4, 8);
    purr.ok("train data --model dense:4,relu --learning-rate 0.02 --epochs 2 --out run");
    assert_mentions(&purr.text("run/recipe.toml"), &["\"dense:4\"", "learning_rate = 0.02"]);
    for swapped in ["predict data/a/0.png run", "predict data run", "eval data run"] {
        purr.refuses(1, swapped, &["but run is", "model first"]);
    }
    let sgd = "train data --model logistic --optimizer sgd --lr 0.01 --iterations 300";
    purr.refuses(1, &format!("{sgd} --weight-decay 1000"), &["lower decay", "--weight-decay"]);
}
