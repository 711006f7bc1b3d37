//! Pretrained backbones on real photos, and on the user's own folders.

use purr_data::testing::shared;
use purr_models::BackboneKind::{DinoV2, MobileNetV3, ResNet18, SigLip2};
use purr_models::tensor_file;

use crate::sandbox::*;

#[test]
fn the_cat_model_on_a_backbone_knows_real_cats() {
    let Some(purr) = Sandbox::with_cat().filter(|_| has_weights(DinoV2)) else { return };
    let metrics = purr.json("train cat --recipe cat-photos --out run");
    assert!(
        metrics["train"]["total"] == 209 && number(&metrics["test"]["accuracy"]) >= 0.98,
        "{}",
        metrics["test"]
    );
    let Some(photos) = shared("photos") else { return };
    let score = purr.json(&format!("eval run {}", quoted(photos)));
    assert!(number(&score["accuracy"]) >= 0.98, "{score}");
}

#[test]
fn a_folder_of_flowers_needs_no_flags() {
    let Some(flowers) = shared("flowers").filter(|_| has_weights(SigLip2)) else { return };
    let purr = Sandbox::sharing_weights();
    let metrics = purr.json(&format!("train {} --out run", quoted(&flowers)));
    assert_eq!(metrics["model"], "siglip2");
    assert_eq!([&metrics["train"]["total"], &metrics["validation"]["total"]], [250, 250]);
    assert!(number(&metrics["test"]["accuracy"]) >= 0.95, "{}", metrics["test"]);
    assert_eq!(purr.json(&format!("eval run {}", quoted(flowers))), metrics["test"]);
    purr.save("black.png", image::RgbImage::new(90, 60));
    assert_mentions(&purr.ok("predict run black.png"), &["none of these"]);
    if let Some(cats) = shared("photos/cat") {
        let answers = purr.json_lines(&format!("predict run {}", quoted(cats)));
        assert!(answers.iter().filter(|answer| answer["unfamiliar"] == true).count() >= 57);
    }
    assert!(purr.read("run/model.safetensors").len() < 120_000_000);
    assert_mentions(&purr.text("run/report.html"), &["siglip2-base-patch16-224", "apache-2.0"]);
}

#[test]
fn the_model_sees_the_ends_of_a_wide_picture_unless_it_is_cropped() {
    let purr = Sandbox::new();
    for (index, (class, colour)) in
        [("red", [255, 0, 0]), ("blue", [0, 0, 255])].into_iter().cycle().take(12).enumerate()
    {
        let paint = |x, _| image::Rgb(if x < 60 { colour } else { [100 + index as u8 / 2; 3] });
        std::fs::create_dir_all(purr.path(&format!("data/{class}"))).unwrap();
        image::RgbImage::from_fn(500, 100, paint)
            .save(purr.path(&format!("data/{class}/{index}.png")))
            .unwrap();
    }
    let correct = |flag| {
        purr.json(&format!("train data --model {} {flag}", tiny("siglip")))["train"]["correct"]
            .clone()
    };
    assert_eq!([correct(""), correct("--fit crop")], [12, 6]);
}

#[test]
fn a_solved_head_is_told_recorded_and_repeated() {
    let purr = Sandbox::new();
    purr.picture_folder("data", &["a", "b", "c"], 8, 60);
    for model in ["siglip", "convnext"] {
        let printed = purr.ok(&format!("train data --model {} --out {model}", tiny(model)));
        let metrics: serde_json::Value =
            purr.text(&format!("{model}/metrics.json")).parse().unwrap();
        let features = &metrics["head"]["features"];
        assert_mentions(&printed, &[features.as_str().unwrap(), "penalty", "(24 of 24)"]);
        assert_mentions(
            &purr.text(&format!("{model}/recipe.toml")),
            &[&format!("features = {features}"), "penalty = ", "precision = \"int8\""],
        );
        purr.ok(&format!("train data --recipe {model}/recipe.toml --out {model}-again"));
        assert!(
            purr.read(&format!("{model}/model.safetensors"))
                == purr.read(&format!("{model}-again/model.safetensors"))
        );
    }
}

#[test]
fn predictions_use_the_features_that_training_cached_and_come_in_order() {
    let purr = Sandbox::new();
    purr.picture_folder("data", &["a", "b", "c"], 4, 60);
    purr.picture_folder("other", &["a", "b"], 1, 61);
    purr.ok(&format!("train data --model {} --features pooled+2 --out run", tiny("siglip")));
    let predict = || {
        purr.json_lines(
            "predict run data/b/1.png other/a/0.png data/a/0.png other/b/0.png data/c/2.png",
        )
    };
    let shares = |answers: &[serde_json::Value]| -> Vec<_> {
        answers.iter().map(|answer| number(&answer["probabilities"]["a"])).collect()
    };
    let cached = predict();

    // With a backbone of zeros, only the cache can tell the pictures apart.
    let (format, path) = (
        tensor_file::Format { name: "purr_model", version: 3 },
        purr.path("run/model.safetensors"),
    );
    let (note, tensors): (serde_json::Value, _) = format.read(&path).unwrap();
    let (mut blind, name) = (tensors.clone(), "backbone.projection.weight");
    blind.insert(
        name.into(),
        burn::tensor::TensorData::zeros::<f32, _>(tensors[name].shape().clone()),
    );
    format.write(&path, &note, &blind).unwrap();
    let found = predict();
    assert!([0, 2, 4].iter().all(|&at| found[at] == cached[at]) && found[1] != cached[1]);

    format.write(&path, &note, &tensors).unwrap();
    purr.ok("cache clear");
    assert_within(1e-4, &shares(&predict()), &shares(&cached));
}

#[test]
fn a_rounded_model_gives_the_same_labels_with_any_instructions() {
    let purr = Sandbox::new();
    purr.picture_folder("data", &["a", "b", "c"], 6, 60);
    purr.ok(&format!("train data --model {} --features pooled+1 --out run", tiny("siglip")));
    let [best, others @ ..] = ["", "avxvnni", "avx2", "baseline"].map(|level| {
        let output =
            purr.command("predict run data --json").env("PURR_SIMD", level).output().unwrap();
        let lines: Vec<serde_json::Value> =
            ended_with(0, output).0.lines().map(|line| line.parse().unwrap()).collect();
        lines.iter().map(|line| number(&line["probabilities"]["a"])).collect::<Vec<_>>()
    });
    assert!(best[0] > 0.5 && best[17] < 0.5);
    others.iter().for_each(|found| assert_within(0.03, found, &best));
}

#[test]
fn adapters_change_the_dense_layers_of_the_last_blocks_and_nothing_else() {
    let purr = Sandbox::new();
    purr.picture_folder("data", &["a", "b"], 2, 60);
    let recipe = "format_version = 2\nmodel = 'siglip2'\nhead = 'ridge'\nprecision = 'f32'\nfeatures = 'pooled'\nreport_every = 1\n";
    purr.write("frozen.toml", recipe);
    purr.write("tuned.toml", format!("{recipe}[fine_tune]\nblocks = 2\nepochs = 30"));
    let [(frozen, _), (tuned, metrics)] = ["frozen", "tuned"].map(|run| {
        let metrics = purr.json(&format!(
            "train data --recipe {run}.toml --model {} --out {run}",
            tiny("siglip")
        ));
        (tensor_file::read(&purr.path(&format!("{run}/model.safetensors"))).unwrap(), metrics)
    });
    for (name, before) in frozen.iter().filter(|(name, _)| name.starts_with("backbone")) {
        let is_adapted = before.rank() == 2 && !name.starts_with("backbone.layer.0");
        assert_eq!(before.as_bytes() != tuned[name].as_bytes(), is_adapted, "{name}");
    }
    let costs = column(&metrics["costs"], "cost");
    assert!(metrics["fine_tuning"]["is_kept"] == true && costs.last() < costs.get(1), "{costs:?}");
}

#[test]
fn fine_tuning_is_kept_only_if_it_does_better_on_held_out_pictures() {
    let purr = Sandbox::new();
    purr.picture_folder("data", &["a", "b", "c"], 14, 60);
    let train = format!("train data --model {}", tiny("siglip"));
    let frozen = purr.json(&format!("{train} --out frozen"));
    purr.write("wild.toml", purr.text("frozen/recipe.toml") + "[fine_tune]\nlearning_rate = 0.5");
    let wild = purr.json(&format!("{train} --recipe wild.toml --out wild"));
    assert_eq!(
        (&wild["fine_tuning"]["is_kept"], &wild["validation"]),
        (&false.into(), &frozen["validation"])
    );
    assert!(purr.read("wild/model.safetensors") == purr.read("frozen/model.safetensors"));
}

#[test]
fn what_a_backbone_cannot_do_is_refused_before_any_feature_is_found() {
    let purr = Sandbox::new();
    purr.picture_folder("data", &["a", "b"], 2, 60);
    purr.write("swin/config.json", r#"{"model_type": "swin"}"#);
    purr.refuses(
        1,
        "train data --model swin",
        &["swin cannot be a backbone", "no `swin`", "ConvNeXt"],
    );
    purr.write("giant/config.json", r#"{"model_type": "dinov2", "use_swiglu_ffn": true}"#);
    purr.refuses(1, "train data --model ./giant", &["`use_swiglu_ffn` is true"]);
    purr.refuses(2, "train data --model hf:../x", &["hf:OWNER/NAME"]);
    purr.refuses(
        2,
        &format!("train data --model {} --features pooled+3", tiny("siglip")),
        &["blocks 1 to 2"],
    );

    purr.write(
        "vast/config.json",
        r#"{"model_type": "vit", "hidden_size": 24576, "num_hidden_layers": 200}"#,
    );
    purr.write("vast/preprocessor_config.json", r#"{"do_normalize": false, "size": 224}"#);
    purr.refuses(1, "train data --model vast --fine-tune", &["not enough memory for fine-tuning"]);
    assert!(!purr.path("cache/features").exists());
}

#[test]
fn only_the_used_part_of_a_file_is_fetched() {
    let purr = Sandbox::new();
    purr.picture_folder("data", &["a", "b"], 2, 60);
    if !has_weights(MobileNetV3) {
        return;
    }
    let train = |offline| {
        let mut command = purr.command("train data --model convnext");
        command
            .env("HF_HUB_OFFLINE", offline)
            .envs([("HF_HUB_CACHE", purr.path("hub")), ("PURR_CACHE", purr.path("own"))]);
        ended_with(0, command.output().unwrap())
    };
    train("0");
    train("1");
    let part = format!("own/weights/{}/convnext.safetensors", purr.list("own/weights")[0]);
    assert!(
        (111_280_512..111_300_000).contains(&purr.read(&part).len()) && !purr.path("hub").exists()
    );
}

#[test]
fn features_are_found_once_and_the_model_needs_no_cache() {
    if !has_weights(MobileNetV3) {
        return;
    }
    let purr = Sandbox::new();
    purr.picture_folder("data", &["a", "b"], 8, 60);
    purr.write("data/a/cut.png", &purr.read("data/a/0.png")[..90]);
    let train = |run: &str| purr.json(&format!("train data --model mobilenetv3 --out {run}"));
    let (first, second) = (train("first"), train("second"));
    assert_mentions(&first["warnings"].to_string(), &["cut.png", "left out 1 of the 17"]);
    assert!(number(&first["seconds"]["features"]) > 0.0 && second["seconds"]["features"] == 0.0);
    assert!(purr.read("first/model.safetensors") == purr.read("second/model.safetensors"));

    // A damaged entry is found again, and a changed picture gets an entry of its own.
    let pack = format!("cache/features/{}/0", purr.list("cache/features")[0]);
    let mut entries = purr.read(&format!("{pack}.entries"));
    entries[2000] ^= 1;
    purr.write(&format!("{pack}.entries"), entries);
    assert_eq!(train("third")["costs"], first["costs"]);
    purr.picture_folder("data", &["a"], 1, 61);
    train("fourth");
    assert_eq!(purr.read(&format!("{pack}.keys")).len(), 18 * 16);

    let mut alone = purr.command("predict first/model.safetensors data/b/3.png");
    alone
        .env("HF_HUB_OFFLINE", "1")
        .envs(["HF_HOME", "HF_HUB_CACHE", "PURR_CACHE"].map(|name| (name, purr.path("empty"))));
    assert_mentions(&ended_with(0, alone.output().unwrap()).0, &["3.png: b "]);
}

#[test]
fn diverged_fine_tuning_names_its_own_setting() {
    let purr = Sandbox::new();
    purr.picture_folder("data", &["a", "b"], 2, 60);
    purr.write("wild.toml", "model = \"mobilenetv3\"\n[fine_tune]\nlearning_rate = 1000.0\n");
    if has_weights(MobileNetV3) {
        let train = "train data --recipe wild.toml --validation 0 --iterations 1";
        purr.refuses(1, train, &["diverged", "`learning_rate = 1e2` under [fine_tune]"]);
    }
}

#[test]
fn fine_tuning_changes_every_weight_but_no_batch_norm_statistic() {
    let purr = Sandbox::new();
    purr.picture_folder("data", &["a", "b"], 2, 60);
    let recipe = "model = 'dinov2'\noptimizer = 'nesterov'\n";
    purr.write("frozen.toml", recipe);
    purr.write("tuned.toml", format!("{recipe}[fine_tune]"));
    for kind in [MobileNetV3, ResNet18, DinoV2].into_iter().filter(|&kind| has_weights(kind)) {
        let [(frozen, _), (tuned, metrics)] = ["frozen", "tuned"].map(|flag| {
            let run = format!("{}{flag}", kind.name());
            let metrics = purr.json(&format!(
                "train data --recipe {}.toml --model {} --validation 0 --iterations 1 --lr 0.1 --out {run}", flag,
                kind.name()
            ));
            (tensor_file::read(&purr.path(&format!("{run}/model.safetensors"))).unwrap(), metrics)
        });
        // These have no gradient in PyTorch either: one cancels in softmax, and one gate is saturated.
        let learns = |name: &str| !name.ends_with("key.bias") && !name.contains("blocks.2.0.se.");
        for (name, before) in frozen.iter().filter(|(name, _)| learns(name)) {
            assert_eq!(
                before.as_bytes() == tuned[name].as_bytes(),
                name.contains("running_"),
                "{name}"
            );
        }
        let costs = column(&metrics["history"], "train_cost");
        assert!(costs.last() < costs.first(), "{costs:?}");
    }
}

#[test]
fn weights_can_come_from_a_file() {
    if !has_weights(ResNet18) {
        return;
    }
    let (purr, weights) = (
        Sandbox::new(),
        quoted(purr_train::pretrained::download(ResNet18, purr_data::Watcher::NONE).unwrap()),
    );
    purr.picture_folder("data", &["a", "b"], 3, 60);
    let mut offline =
        purr.command(&format!("train data --model resnet18 --weights {weights} --validation 0"));
    offline
        .env("HF_HUB_OFFLINE", "1")
        .envs(["HF_HOME", "HF_HUB_CACHE"].map(|name| (name, purr.path("empty"))));
    assert_mentions(&ended_with(0, offline.output().unwrap()).0, &["(6 of 6)"]);
    purr.refuses(
        1,
        &format!("train data --model dinov2 --weights {weights}"),
        &["no tensor", "facebook/dinov2-small"],
    );
}

#[test]
fn weights_with_tensors_left_over_are_refused() {
    if !has_weights(ResNet18) {
        return;
    }
    // As in ResNet-34, whose first blocks have the names and shapes of all of ResNet-18's.
    let published = purr_train::pretrained::download(ResNet18, purr_data::Watcher::NONE).unwrap();
    let (purr, mut tensors) = (Sandbox::new(), tensor_file::read(&published).unwrap());
    tensors.insert("layer1.2.conv1.weight".into(), tensors["layer1.1.conv1.weight"].clone());
    let format = tensor_file::Format { name: "test", version: 1 };
    format.write(&purr.path("deeper.safetensors"), &serde_json::json!({}), &tensors).unwrap();
    purr.picture_folder("data", &["a", "b"], 3, 60);
    let train = "train data --model resnet18 --weights deeper.safetensors";
    purr.refuses(
        1,
        train,
        &["deeper.safetensors", "no place for 1 of its tensors", "layer1.2.conv1"],
    );
}

#[test]
fn a_backbone_on_a_tutorials_recipe_learns_as_a_backbone() {
    let Some(purr) = Sandbox::with_cat().filter(|_| has_weights(MobileNetV3)) else { return };
    let metrics = purr.json("train cat --recipe cat-logistic --model mobilenetv3");
    assert!(number(&metrics["test"]["accuracy"]) >= 0.9, "{}", metrics["test"]);
}
