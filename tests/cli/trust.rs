//! Scores that are honest, `purr check`, and answers that say when they are in doubt.

use image::imageops::{brighten, crop_imm, flip_horizontal, overlay};
use image::{Rgb, RgbImage};
use purr_models::BackboneKind;
use serde_json::{Value, json};

use crate::sandbox::*;

/// Scenes, of which those of the class `red` are so much redder.
fn two_classes(purr: &Sandbox, folder: &str, seeds: std::ops::Range<u64>, red: u8) {
    for seed in seeds {
        let (class, red) = [("plain", 0), ("red", red)][seed as usize % 2];
        purr.save(&format!("{folder}/{class}/{seed}.png"), reddened(seed, red));
    }
}

fn held_out_rows(purr: &Sandbox, run: &str) -> Vec<Vec<String>> {
    let table = purr.text(&format!("{run}/held-out.csv"));
    table.lines().skip(1).map(|line| line.split(',').map(String::from).collect()).collect()
}

#[test]
fn frames_of_a_scene_stay_on_one_side_for_every_kind_of_model() {
    let purr = Sandbox::new();
    for (seed, shift) in (0..30).flat_map(|seed| (0..6).map(move |shift| (seed, shift))) {
        let frame = crop_imm(&scene(seed, 106), shift, shift / 2, 100, 100).to_image();
        purr.save(&format!("data/{}/{seed}-{shift}.jpg", seed % 2), frame);
    }
    let backbone = format!("--model {}", tiny("convnext"));
    for (run, model) in [
        ("ridge", backbone.clone()),
        ("descent", format!("{backbone} --iterations 100")),
        ("pixels", "--model softmax --picture-size 16 --validation 0.4".into()),
    ] {
        let metrics = purr.json(&format!("train data {model} --out {run}"));
        let (score, rows) = (&metrics["validation"], held_out_rows(&purr, run));
        assert!(metrics["doubts"]["distinct"] == 30 && number(&score["accuracy"]) < 0.8, "{score}");
        assert!(number(&score["interval"][1]) - number(&score["interval"][0]) > 0.25, "{score}");
        assert_eq!(rows.len(), if run == "pixels" { 72 } else { 180 });
        assert_eq!(score["correct"], rows.iter().filter(|row| row[1] == row[2]).count());
        assert!(rows.chunk_by(|a, b| a[4] == b[4]).all(|group| group.len() == 6));
    }
    let leaky = purr.json("train data --recipe pixels/recipe.toml --near-copies=false");
    assert!(number(&leaky["validation"]["accuracy"]) > 0.95);
}

#[test]
fn test_pictures_with_altered_copies_in_training_are_named_and_scored_apart() {
    let purr = Sandbox::new();
    two_classes(&purr, "data/train", 0..20, 50);
    two_classes(&purr, "data/test", 100..106, 50);
    purr.save("data/test/plain/mirrored.jpg", flip_horizontal(&reddened(2, 0)));
    purr.save("data/test/red/bright.jpg", brighten(&reddened(5, 50), 20));
    let test = &purr.json("train data --model softmax --out run")["test"];
    assert_eq!(test["copied"], json!(["data/test/plain/mirrored.jpg", "data/test/red/bright.jpg"]));
    assert_eq!([&test["copies"], &test["without_copies"]["total"]], [2, 6]);
    assert_eq!(&purr.json("eval run data"), test);

    let (printed, warned) =
        purr.exits(0, "eval run/model.safetensors data/train/. --report own.html");
    assert!(printed.starts_with("Train accuracy"), "{printed}");
    for text in [warned, purr.text("own.html")] {
        assert_mentions(&text, &["trained on 20 of these 20 pictures"]);
    }
}

#[test]
fn a_check_finds_what_was_planted() {
    if !has_weights(BackboneKind::MobileNetV3) {
        return;
    }
    let purr = Sandbox::new();
    two_classes(&purr, "data", 0..80, 120);
    purr.save("data/plain/wrong.png", reddened(200, 120));
    purr.write("data/red/twice.png", purr.read("data/plain/0.png"));
    purr.save("data/plain/mirrored.png", flip_horizontal(&reddened(2, 0)));
    purr.save(
        "data/red/odd.png",
        RgbImage::from_fn(64, 64, |x, y| Rgb([0, 255 * ((x + y) % 2) as u8, 0])),
    );
    purr.write("data/red/cut.png", &purr.read("data/red/1.png")[..90]);

    let model = "--model mobilenetv3";
    let found = purr.json(&format!("check data {model} --report check.html"));
    let suspects = found["suspect_labels"].as_array().unwrap();
    let wrong = suspects.iter().take(3).find(|one| one["path"] == "data/plain/wrong.png").unwrap();
    assert_eq!([&wrong["label"], &wrong["suggested"]], ["plain", "red"]);
    let twice = ["data/plain/0.png", "data/red/twice.png"];
    assert_eq!(found["copies"], json!([twice, ["data/plain/2.png", "data/plain/mirrored.png"]]));
    assert_eq!(found["conflicts"][0][1], json!({"path": twice[1], "label": "red"}));
    assert_eq!(
        [&found["outliers"][0], &found["unreadable"][0]],
        ["data/red/odd.png", "data/red/cut.png"]
    );
    for text in [purr.ok(&format!("check data {model}")), purr.text("check.html")] {
        assert_mentions(&text, &["wrong.png", "twice.png", "mirrored.png", "odd.png", "cut.png"]);
    }

    let metrics = purr.json(&format!("train data {model}"));
    assert_mentions(&metrics["warnings"].to_string(), &twice);
    assert_eq!(
        metrics["doubts"],
        json!({"pictures": 84, "distinct": 82, "conflicts": 1, "unreadable": 1,
            "suspect_labels": suspects.len(), "outliers": found["outliers"].as_array().unwrap().len()})
    );
}

#[test]
fn a_recall_holds_on_new_pictures_and_its_cost_is_told() {
    let purr = Sandbox::new();
    two_classes(&purr, "data/train", 0..400, 8);
    two_classes(&purr, "data/test", 400..800, 8);
    for model in [tiny("convnext"), "softmax --validation 0.5 --picture-size 2".into()] {
        let [plain, set] = ["", "--recall red=0.95"]
            .map(|flag| purr.json(&format!("train data --model {model} {flag}")));
        let recalls = [&plain, &set].map(|run| number(&run["test"]["per_class"]["red"]["recall"]));
        assert!(recalls[0] < 0.88 && recalls[1] > 0.9, "{recalls:?}");
        let others = &set["validation"]["per_class"]["plain"];
        let alarms = number(&others["total"]) - number(&others["correct"]);
        assert_eq!(number(&set["recall"]["false_alarms"]), alarms);

        let answers = purr.json_lines(&format!("predict {} data/test/red", set["folder"]));
        let found = answers.iter().filter(|answer| answer["label"] == "red").count();
        assert_eq!(set["test"]["per_class"]["red"]["correct"], found);
    }
    purr.refuses(
        1,
        "train data --model dense:4 --recall blue=0.9",
        &["no class \"blue\"", "plain, red"],
    );
    purr.refuses(2, "train data --model softmax --recall red=0.9", &["held-out", "validation"]);
}

#[test]
fn a_network_trained_on_smoothed_labels_is_as_sure_as_it_is_right() {
    let purr = Sandbox::new();
    let overconfidence = |calibrate| {
        let train = "train mnist --model dense:32 --epochs 1 --label-smoothing 0.3";
        let run = purr.json(&format!("{train} --calibrate={calibrate}"));
        let answers = Value::from(purr.json_lines(&format!("predict {} mnist", run["folder"])));
        column(&answers, "probability").iter().sum::<f64>() / 1e4 - number(&run["test"]["accuracy"])
    };
    let [before, after] = [false, true].map(overconfidence);
    assert!(before < -0.2 && after.abs() < 0.02, "{before} {after}");
}

#[test]
fn the_heat_is_on_what_decides_and_not_on_what_merely_stands_out() {
    let purr = Sandbox::new();
    for seed in 0..200 {
        let mut picture = RgbImage::from_pixel(48, 48, Rgb([128; 3]));
        overlay(&mut picture, &scene(seed, 16), 4, 28);
        overlay(
            &mut picture,
            &RgbImage::from_pixel(12, 12, Rgb([[30, 225][seed as usize % 2]; 3])),
            32,
            4,
        );
        purr.save(&format!("data/{}/{seed}.png", seed % 2), picture);
    }
    purr.ok("train data --model logistic --near-copies=false --out run");
    let peak = &purr.json("predict run data/1/1.png --heat-map heat")["heat_map"]["peak"];
    let [x, y] = [0, 1].map(|axis| 48.0 * number(&peak[axis]));
    assert!((32.0..44.0).contains(&x) && (4.0..16.0).contains(&y), "{x} {y}");
    let drawn = image::open(purr.path("heat/1.png")).unwrap().into_luma8();
    assert!(drawn[(38, 10)][0] > 150 && drawn[(10, 10)][0] < 70);
}

#[test]
fn the_page_the_terminal_and_the_json_give_the_same_figures() {
    let Some(purr) = Sandbox::with_cat() else { return };
    let printed = purr.ok("train cat --lr 0.0001 --iterations 1500 --out run");
    let test = &purr.text("run/metrics.json").parse::<Value>().unwrap()["test"];
    let recalls = ["cat", "non-cat"].map(|class| &test["per_class"][class]["recall"]);
    let shares =
        [&test["accuracy"], &test["interval"][0], &test["interval"][1], recalls[0], recalls[1]];
    for (text, digits) in [(printed, 2), (purr.text("run/report.html"), 1)] {
        let shown = shares.map(|share| format!("{:.digits$}%", 100.0 * number(share)));
        assert_mentions(&text, &shown.each_ref().map(String::as_str));
        assert_mentions(&text, &["It underfits", "--iterations 15000", "worse than guessing"]);
    }

    let sweep = "sweep cat --lr 0.1,1e38 --iterations 500";
    let (printed, runs) = (purr.ok(&format!("{sweep} --out sweep")), purr.json(sweep));
    let cost = number(&runs[0]["last_cost"]);
    assert_mentions(&printed, &[&format!("{cost:.6}"), "1e38       diverged"]);
    let link = "href=\"./lr-0.1/report.html\"";
    assert_mentions(
        &purr.text("sweep/report.html"),
        &[&format!("{cost:.3}")[..4], "Diverged", link],
    );
    assert_eq!(runs[0]["rates_diverged"][0]["learning_rate"], 1e38);
}

#[test]
fn a_class_with_no_readable_picture_is_named_and_the_command_runs_from_the_run_folder() {
    let purr = Sandbox::new();
    two_classes(&purr, "data", 0..8, 50);
    purr.write("data/lost/0.png", &purr.read("data/red/1.png")[..90]);
    let metrics = purr.json("train data --model softmax --iterations 1 --out run");
    assert_mentions(
        &metrics["warnings"].to_string(),
        &["no readable training picture of \\\"lost"],
    );
    let again = metrics["command"].as_str().unwrap().strip_prefix("purr").unwrap();
    ended_with(0, purr.command(again).current_dir(purr.path("run")).output().unwrap());
}
