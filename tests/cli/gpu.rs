//! What is particular to a GPU. These need Mesa's software Vulkan, whose limits they count on.
#![cfg(all(feature = "wgpu", target_os = "linux"))]

use std::process::Command;

use serde_json::Value;

use crate::resume::{interrupt_at, start};
use crate::sandbox::*;

const SOFTWARE: &str = "--device software";

fn with_pictures(each: u32, side: u32) -> Sandbox {
    let purr = Sandbox::new();
    purr.picture_folder("data", &["a", "b", "c"], each, side);
    purr
}

#[test]
fn devices_are_listed_and_software_is_used_only_when_asked() {
    let purr = with_pictures(3, 8);
    let all = purr.json("devices");
    let all = all.as_array().unwrap();
    let software = all.iter().find(|adapter| adapter["kind"] == "software").unwrap();
    let (index, name) = (&software["index"], software["name"].as_str().unwrap());
    assert_eq!(software["default"], false);
    assert_mentions(&purr.ok("devices"), &[&format!("{index}  {name}: software")]);

    let train = "train data --model softmax --iterations 2";
    let (stdout, stderr) = purr.exits(0, &format!("{train} --device {index} --out run"));
    assert_mentions(&(stdout + &stderr), &[&format!("with wgpu ({name})")]);
    assert_mentions(&purr.text("run/metrics.json"), &[name, &format!("--device {index}")]);
    if all.iter().all(|adapter| adapter["kind"] == "software") {
        purr.refuses(1, &format!("{train} --backend wgpu"), &["no usable GPU", name, "--device 0"]);
    }
    purr.refuses(1, &format!("{train} --device 99"), &["no device \"99\"", "purr devices"]);
    purr.refuses(2, &format!("{train} --device 0 --backend cpu"), &["--device", "--backend cpu"]);
}

#[test]
fn with_no_driver_there_is_a_message() {
    let purr = Sandbox::new();
    let without_driver = |code, arguments| {
        let names = ["VK_DRIVER_FILES", "VK_ICD_FILENAMES", "__EGL_VENDOR_LIBRARY_FILENAMES"];
        let nothing = names.map(|name| (name, purr.path("no-driver.json")));
        ended_with(code, purr.command(arguments).envs(nothing).output().unwrap())
    };
    assert_mentions(
        &without_driver(1, "train mnist --backend wgpu").1,
        &["no usable GPU", "--backend cpu"],
    );
    assert_mentions(&without_driver(0, "devices").0, &["No GPU"]);
}

#[test]
fn the_cpu_loads_no_graphics_driver() {
    let purr = with_pictures(3, 8);
    let loads_a_driver = |arguments: &str| {
        let loaded =
            ended_with(0, purr.command(arguments).env("LD_DEBUG", "libs").output().unwrap()).1;
        ["libvulkan", "libEGL"].iter().any(|library| loaded.contains(library))
    };
    for arguments in [
        "train data --model convbn:4,dropout:0.1 --optimizer adam --epochs 2 --out run",
        "eval run data",
        "predict run data",
        "export run --onnx model.onnx",
    ] {
        assert!(!loads_a_driver(arguments), "{arguments}");
    }
    assert!(loads_a_driver(&format!("eval run data {SOFTWARE}")));
}

#[test]
fn a_second_run_finds_every_kernel_in_the_users_cache_and_gives_the_same_model() {
    let purr = with_pictures(6, 8);
    let run = |out: &str| {
        let train =
            format!("train data --model convbn:4,dropout:0.1 --epochs 9 {SOFTWARE} --out {out}");
        ended_with(
            0,
            purr.command(&train).env("XDG_CACHE_HOME", purr.path("home")).output().unwrap(),
        );
        let cached =
            Command::new("find").args(["home", "-type", "f"]).current_dir(purr.path("")).output();
        (
            ended_with(0, cached.unwrap()).0.lines().count(),
            purr.read(&format!("{out}/model.safetensors")),
        )
    };
    let (first, second) = (run("first"), run("second"));
    assert!(first.0 > 10 && first == second, "{} files, then {}", first.0, second.0);
    assert_eq!(purr.list(""), ["data", "first", "home", "second"]);
}

/// As floats, MNIST would be 157 MB, and the software adapter allows 134.
#[test]
fn full_batch_mnist_stays_within_the_largest_buffer() {
    let purr = Sandbox::new();
    for model in ["softmax", "pool,dense:4"] {
        let train = format!(
            "train mnist --model {model} --batch-size full --iterations 5 --report-every 1"
        );
        let [expected, found] =
            ["", SOFTWARE].map(|device| purr.json(&format!("{train} {device}")));
        assert_within(1e-4, &column(&found["costs"], "cost"), &column(&expected["costs"], "cost"));
        assert_within(
            2.0,
            &[number(&found["test"]["correct"])],
            &[number(&expected["test"]["correct"])],
        );
    }
    let too_wide = format!("train mnist --model dense:50000 {SOFTWARE}");
    purr.refuses(1, &too_wide, &["layers.0.weight", "157 MB", "134 MB", "--backend cpu"]);
}

#[test]
fn running_out_of_memory_suggests_a_batch_size_and_gives_no_result() {
    let purr = with_pictures(100, 28);
    purr.write("card.c", include_str!("small_card.c"));
    let mut compile = Command::new("cc");
    compile.args(["-shared", "-fPIC", "-o", "card.so", "card.c"]).current_dir(purr.path(""));
    ended_with(0, compile.output().unwrap());
    let on_small_card = |code, arguments: &str| {
        let mut command = purr.command(&format!("{arguments} {SOFTWARE}"));
        ended_with(code, command.env("LD_PRELOAD", purr.path("card.so")).output().unwrap())
    };

    let train =
        "train data --model convbn:128,convbn:4,gap --iterations 2 --batch-size 80 --out run";
    assert_mentions(&on_small_card(1, train).1, &["out of memory", "--batch-size 40"]);
    assert!(!purr.path("run").exists());
    purr.ok(train);

    let (answers, message) = on_small_card(1, "predict run data");
    assert_eq!(answers, "");
    assert_mentions(&message, &["out of memory", "--backend cpu"]);
}

#[test]
fn a_checkpoint_moves_between_the_gpu_and_the_cpu() {
    let purr = with_pictures(8, 8);
    for name in ["adam", "nesterov"] {
        let train = format!(
            "train data --model convbn:4,dropout:0.1 --optimizer {name} --lr 0.0003 --shift 0.2 \
             --batch-size 10 --iterations 600 --report-every 10 --validation 0"
        );
        let costs = |metrics: Value| column(&metrics["costs"], "cost");
        let on_cpu = costs(purr.json(&train));
        let on_gpu = costs(purr.json(&format!("{train} {SOFTWARE}")));

        let stop_at = |step: u32, flags: &str| {
            interrupt_at(
                start(&purr, &format!("{train} {flags}")),
                &format!("Cost at step {step}:"),
            )
        };
        stop_at(100, &format!("{SOFTWARE} --out {name}"));
        assert_within(1e-3, &costs(purr.json(&format!("{train} --out {name} --resume"))), &on_cpu);

        stop_at(100, &format!("{SOFTWARE} --out {name}-again"));
        let resumed = purr.json(&format!("{train} {SOFTWARE} --out {name}-again --resume"));
        assert_eq!(costs(resumed), on_gpu);
    }
}

/// Its first layer's gradient takes more workgroups than one axis of a launch may have.
#[test]
fn a_wide_layer_on_large_pictures_follows_the_cpu() {
    let purr = with_pictures(50, 64);
    let train = "train data --model dense:256 --span=false --batch-size full --iterations 2 --report-every 1";
    let [expected, found] = ["", SOFTWARE].map(|device| purr.json(&format!("{train} {device}")));
    assert_within(1e-2, &column(&found["costs"], "cost"), &column(&expected["costs"], "cost"));
}

#[test]
fn divergence_is_noticed() {
    let purr = with_pictures(6, 8);
    for model in ["dense:8,dense:8", "conv:4,pool,convbn:4"] {
        let train = format!("train data --model {model} --optimizer sgd --lr 1e30 --iterations 9");
        purr.refuses(1, &format!("{train} {SOFTWARE}"), &["diverged"]);
    }
}

#[test]
fn fine_tuning_and_heat_maps_follow_the_cpu() {
    let purr = with_pictures(8, 32);
    for backbone in ["siglip", "convnext"] {
        let folder = tiny(backbone);
        let train =
            format!("train data --model {folder} --picture-size 32 --precision f32 --fine-tune");
        let [expected, found] = [("cpu", ""), ("gpu", SOFTWARE)].map(|(name, device)| {
            let metrics = purr.json(&format!("{train} --out {backbone}-{name} {device}"));
            let heat =
                purr.json(&format!("predict {backbone}-cpu data/a/0.png --heat-map heat {device}"));
            assert!(metrics["fine_tuning"].is_object());
            let peak = [0, 1].map(|axis| number(&heat["heat_map"]["peak"][axis]));
            (column(&metrics["history"], "train_cost"), peak)
        });
        assert_within(1e-2, &found.0, &expected.0);
        assert!(!found.0.is_empty());
        assert_within(1e-2, &found.1, &expected.1);
    }
}
