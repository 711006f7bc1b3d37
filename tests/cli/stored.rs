//! What earlier releases stored must open in this one. See `tests/fixtures/README.md`.

use std::path::PathBuf;

use burn::tensor::Device;
use purr_models::tensor_file::Format;
use purr_models::{BackboneKind, Blueprint, weights};
use rand::{RngExt, SeedableRng};
use serde_json::Value;

use crate::sandbox::*;

fn fixture(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures").join(name)
}

fn stored_json(name: &str) -> Value {
    std::fs::read_to_string(fixture(name)).unwrap().parse().unwrap()
}

fn probabilities(prediction: &Value) -> Vec<f64> {
    prediction["probabilities"].as_object().unwrap().values().map(number).collect()
}

fn assert_answers_as_stored(purr: &Sandbox, model: &str, stored: &str, tolerance: f64) {
    let found = purr.json(&format!("predict {model} {}", quoted(fixture("v1/seven.png"))));
    assert_within(tolerance, &probabilities(&found), &probabilities(&stored_json(stored)));
}

#[test]
fn a_stored_run_opens_and_predicts_as_it_did() {
    // The later ones are of 8 bits, and a CPU with no kernel for those rounds no activations.
    for (run, answer, tolerance) in [
        ("v1/finished", "v1/seven.json", 1e-5),
        ("v2/finished", "v2/finished/seven.json", 0.03),
        ("v3/finished", "v3/finished/seven.json", 0.03),
    ] {
        assert_answers_as_stored(&Sandbox::new(), &quoted(fixture(run)), answer, tolerance);
        let metrics: purr_report::Metrics =
            serde_json::from_value(stored_json(&format!("{run}/metrics.json"))).unwrap();
        let recipe =
            purr_train::Recipe::load(fixture(run).join("recipe.toml").to_str().unwrap()).unwrap();
        assert_eq!(recipe.model.to_string(), metrics.model);
    }
}

#[test]
fn a_stored_run_keeps_its_thresholds_and_knows_its_pictures() {
    let (purr, run) = (Sandbox::new(), quoted(fixture("v3/finished")));
    purr.write("data/seven.png", std::fs::read(fixture("v1/seven.png")).unwrap());
    purr.picture_folder("data", &["."], 1, 60);
    purr.write("data/labels.csv", "file,odd,large\nseven.png,1,1\n0.png,0,0\n");
    assert_eq!(purr.json(&format!("eval {run} data --labels odd,large"))["copies"], 1);
    let answers = purr.json_lines(&format!("predict {run} data/seven.png data/0.png"));
    assert_eq!(answers[0]["labels"], stored_json("v3/finished/seven.json")["labels"]);
    assert_eq!([&answers[0]["unfamiliar"], &answers[1]["unfamiliar"]], [false, true]);
}

#[test]
fn a_stored_recipe_and_model_on_a_backbone_keep_their_crop_and_their_answers() {
    let Some(purr) = Sandbox::with_cat().filter(|_| has_weights(BackboneKind::MobileNetV3)) else {
        return;
    };
    purr.ok(&format!(
        "train cat --recipe {} --out run",
        quoted(fixture("v1/on-a-backbone/recipe.toml"))
    ));
    assert_answers_as_stored(&purr, "run", "v1/on-a-backbone/seven.json", 1e-4);

    // That model is too large to keep. As version 1 wrote it, it does not describe its backbone.
    let format = |version| Format { name: "purr_model", version };
    let (mut note, mut tensors): (Value, _) =
        format(3).read(&purr.path("run/model.safetensors")).unwrap();
    for later in ["backbone", "least_familiar_share", "thresholds", "published_checksum"] {
        note.as_object_mut().unwrap().remove(later).unwrap();
    }
    tensors.remove("familiar_directions").unwrap();
    format(1).write(&purr.path("old.safetensors"), &note, &tensors).unwrap();
    assert_answers_as_stored(&purr, "old.safetensors", "v1/on-a-backbone/seven.json", 1e-4);
}

#[test]
fn a_stored_checkpoint_resumes_as_it_did() {
    let devices = if cfg!(feature = "wgpu") { &["", "--device 0"][..] } else { &[""] };
    let runs = ["v1/interrupted-adamw", "v1/interrupted-nesterov", "v2/interrupted"];
    for (run, device) in devices.iter().flat_map(|device| runs.map(|run| (run, device))) {
        let purr = Sandbox::new();
        for file in ["recipe.toml", "checkpoint.safetensors"] {
            purr.write(&format!("run/{file}"), std::fs::read(fixture(run).join(file)).unwrap());
        }
        let printed = purr.ok(&format!("train mnist --resume --out run {device}"));
        assert!(!printed.contains("step 0:"), "it started again");
        let [found, expected] = [
            purr.text("run/metrics.json").parse().unwrap(),
            stored_json(&format!("{run}/resumed.json")),
        ];
        assert_within(1e-3, &column(&found["costs"], "cost"), &column(&expected, "cost"));
    }
}

/// Their model files are too large to keep, and differ from the others only in these names.
#[test]
fn backbones_keep_the_names_and_sizes_of_their_tensors() {
    for kind in [BackboneKind::DinoV2, BackboneKind::MobileNetV3, BackboneKind::ResNet18] {
        let blueprint = Blueprint {
            architecture: kind.name().parse().unwrap(),
            input: kind.config().shape(),
            classes: 2,
            intercept: true,
            is_multi_label: false,
        };
        let sizes = weights::sizes(&blueprint.build(0, &Device::flex()).unwrap().0);
        let found: Value = sizes.into_iter().collect();
        assert_eq!(found, stored_json("v1/backbones.json")[kind.name()], "{}", kind.name());
    }
}

#[test]
fn a_damaged_or_newer_model_is_named_with_the_cause() {
    let (purr, model) =
        (Sandbox::new(), std::fs::read(fixture("v1/finished/model.safetensors")).unwrap());
    let replaced = |from: &str, to: &str| {
        let at = model.windows(from.len()).position(|window| window == from.as_bytes()).unwrap();
        [&model[..at], to.as_bytes(), &model[at + from.len()..]].concat()
    };
    let mut flipped = model.clone();
    *flipped.last_mut().unwrap() ^= 1;
    for (bytes, cause) in [
        (Vec::new(), "header"),
        (b"<!DOCTYPE html><html>".to_vec(), "header"),
        (model[..model.len() - 9].to_vec(), "bytes long"),
        (flipped, "checksum"),
        (replaced(r#"format_version\":1"#, r#"format_version\":9"#), "Upgrade purr"),
        (replaced("purr_model", "some_other"), "purr did not write it"),
        (replaced("dense:16", "dense:17"), "its tensor"),
    ] {
        purr.write("bad.safetensors", bytes);
        purr.refuses(1, "eval bad.safetensors mnist", &["bad.safetensors", cause]);
    }
    purr.refuses(1, "eval . mnist", &["no model.safetensors"]);
}

#[test]
fn no_change_to_a_models_header_causes_a_panic() {
    ["v1", "v2", "v3"].into_iter().for_each(change_header_at_random);
}

fn change_header_at_random(version: &str) {
    let (purr, model) = (
        Sandbox::new(),
        std::fs::read(fixture(version).join("finished/model.safetensors")).unwrap(),
    );
    let header_end = 8 + u64::from_le_bytes(model[..8].try_into().unwrap()) as usize;
    let (mut rng, mut refused) = (rand::rngs::ChaCha8Rng::seed_from_u64(0), 0);
    for _ in 0..1500 {
        let mut changed = model.clone();
        let at = rng.random_range(0..header_end);
        changed[at] =
            if changed[at].is_ascii_digit() { rng.random_range(b'0'..=b'9') } else { rng.random() };
        std::fs::write(purr.path("changed"), changed).unwrap();
        let outcome = purr_models::Classifier::load(purr.path("changed"))
            .and_then(|model| model.classify(fixture("v1/seven.png")));
        refused += usize::from(outcome.is_err());
    }
    assert!(refused > 1000, "{refused}");
}

#[test]
fn a_recipe_of_version_2_keeps_its_rounding() {
    let purr = Sandbox::new();
    purr.picture_folder("data", &["a", "b"], 4, 32);
    for (version, precision, group, bf16) in [(2, "int8-v2", 768, false), (3, "int8", 384, true)] {
        let model = fixture("../reference/tiny-siglip").display().to_string();
        purr.write(
            "r.toml",
            format!(
                "format_version = {version}\nmodel = {model:?}\nprecision = 'int8'\nhead = 'ridge'"
            ),
        );
        purr.ok(&format!("train data --recipe r.toml --picture-size 32 --out run-{version}"));
        assert_mentions(
            &purr.text(&format!("run-{version}/recipe.toml")),
            &[&format!("precision = \"{precision}\"")],
        );
        let model = purr_models::Classifier::load(purr.path(&format!("run-{version}"))).unwrap();
        let config = model.backbone_config().unwrap();
        assert_eq!((config.int8, config.group_size, config.bf16), (true, group, bf16));
    }
    let stored = purr_models::Classifier::load(fixture("v2/finished")).unwrap();
    assert_eq!(
        stored.backbone_config().map(|config| (config.group_size, config.bf16)),
        Some((768, false))
    );
}
