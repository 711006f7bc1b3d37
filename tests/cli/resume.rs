//! Really stopping the process, and going on.
#![cfg(unix)]

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::sandbox::*;

/// Everything with state: batch norm, dropout, augmentation, Adam, a schedule, and the best model so far.
const TRAIN: &str = "train mnist --model pool,convbn:8,pool,dropout:0.2,dense:32 --shift 0.1 --rotate 10 --epochs 4 --seed 3";

pub fn start(purr: &Sandbox, arguments: &str) -> Child {
    piped(&mut purr.command(arguments))
}

pub fn piped(command: &mut Command) -> Child {
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

pub fn interrupt_at(mut child: Child, line_start: &str) {
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(
        lines.any(|line| line.unwrap().starts_with(line_start)),
        "it never printed {line_start}"
    );
    interrupt(child);
}

fn interrupt(child: Child) {
    assert!(
        Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap().success()
    );
    assert_mentions(&ended_with(130, child.wait_with_output().unwrap()).1, &["--resume"]);
}

fn assert_same_run(purr: &Sandbox, run: &str) {
    let [found, expected] = [run, "whole"]
        .map(|run| purr.text(&format!("{run}/metrics.json")).parse::<Value>().unwrap());
    for field in ["costs", "history", "kept_step", "test"] {
        assert_eq!(found[field], expected[field], "{field}");
    }
    assert!(purr.read(&format!("{run}/model.safetensors")) == purr.read("whole/model.safetensors"));
    assert_eq!(purr.list(run), purr.list("whole"));
}

#[test]
fn after_ctrl_c_or_a_kill_a_run_ends_with_exactly_the_same_weights() {
    let purr = Sandbox::new();
    purr.ok(&format!("{TRAIN} --out whole"));

    // In the middle of the first epoch, and of the third.
    interrupt_at(start(&purr, TRAIN), "Cost at step 100:");
    interrupt_at(start(&purr, &format!("{TRAIN} --resume")), "Cost at step 1700:");
    purr.refuses(1, "train mnist --resume --lr 0.5", &["learning_rate = 0.5"]);
    assert!(!purr.ok("train mnist --resume").contains("Epoch 2"), "it started again");
    assert_same_run(&purr, "runs/mnist-1");

    let (mut child, started) = (start(&purr, &format!("{TRAIN} --out killed")), Instant::now());
    while !purr.path("killed/checkpoint.safetensors").exists() {
        assert!(started.elapsed() < Duration::from_secs(120), "no checkpoint appeared");
        std::thread::sleep(Duration::from_millis(1));
    }
    child.kill().unwrap();
    assert!(!child.wait().unwrap().success());
    assert!(
        !purr.ok(&format!("{TRAIN} --out killed --resume")).contains("Epoch 1:"),
        "it started again"
    );
    assert_same_run(&purr, "killed");
}

#[test]
fn a_run_is_not_resumed_while_it_runs_or_with_other_data_or_an_edited_recipe() {
    let purr = Sandbox::new();
    purr.picture_folder("data", &["a", "b"], 6, 8);
    let mut child = start(
        &purr,
        "train data --model dense:4 --iterations 100000000 --report-every 100000 --out run",
    );
    while !purr.path("run/checkpoint.safetensors").exists() {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(10));
    }
    let second = purr.command("train data --out run --resume").output().unwrap();
    interrupt_at(child, "Cost at step 0");
    assert_mentions(&ended_with(1, second).1, &["another purr"]);

    let recipe = purr.text("run/recipe.toml");
    purr.write("run/recipe.toml", recipe.replace("weight_decay = 0.01", "weight_decay = 0.5"));
    purr.refuses(1, "train data --out run --resume", &["edited", "`weight_decay = 0.01`"]);
    purr.write("run/recipe.toml", recipe);

    purr.picture_folder("data", &["a", "b"], 9, 8);
    purr.refuses(1, "train data --out run --resume", &["other data"]);
    assert!(purr.path("run/checkpoint.safetensors").exists());
}

#[test]
fn ctrl_c_while_features_are_found_leaves_a_run_that_resumes() {
    if !has_weights(purr_models::BackboneKind::ResNet18) {
        return;
    }
    let (purr, train) = (Sandbox::new(), "train data --model resnet18 --iterations 20");
    purr.picture_folder("data", &["a", "b", "c"], 100, 50);
    let mut child =
        piped(purr.command(&format!("{train} --out run")).env("RAYON_NUM_THREADS", "1"));
    while !purr.path("cache/features").exists() {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(1));
    }
    interrupt(child);
    assert_eq!(purr.list("run"), ["recipe.toml"]);

    purr.ok("train data --resume --out run");
    purr.ok(&format!("{train} --out whole"));
    assert_same_run(&purr, "run");
}

#[test]
fn a_resume_that_is_refused_leaves_the_recipe_as_it_was() {
    let purr = Sandbox::new();
    purr.picture_folder("few", &["a", "b"], 4, 40);
    purr.picture_folder("many", &["a", "b"], 30, 2);
    interrupt_at(
        start(&purr, "train few --model logistic --iterations 100000000 --out run"),
        "Cost at step 0",
    );
    let recipe = purr.text("run/recipe.toml");
    assert_mentions(&recipe, &["span = true"]);
    purr.refuses(1, "train many --resume --out run", &["start a new run"]);
    assert_eq!(purr.text("run/recipe.toml"), recipe);
}
