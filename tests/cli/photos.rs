//! Pretrained backbones on real photos, and on the user's own folders.

use purr_data::testing::shared;
use purr_models::BackboneKind::{DinoV2, MobileNetV3, ResNet18};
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
    let Some(flowers) = shared("flowers").filter(|_| has_weights(DinoV2)) else { return };
    let metrics = Sandbox::new().json(&format!("train {}", quoted(flowers)));
    assert_eq!(metrics["model"], "dinov2");
    assert_eq!(number(&metrics["train"]["total"]) + number(&metrics["validation"]["total"]), 250.0);
    assert!(number(&metrics["test"]["accuracy"]) >= 0.94, "{}", metrics["test"]);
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
    let cache = format!("cache/features/{}", purr.list("cache/features")[0]);
    purr.write(&format!("{cache}/{}", purr.list(&cache)[0]), [0; 1280 * 4 + 8]);
    assert_eq!(train("third")["costs"], first["costs"]);
    purr.picture_folder("data", &["a"], 1, 61);
    train("fourth");
    assert_eq!(purr.list(&cache).len(), 17);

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
    for kind in [MobileNetV3, ResNet18, DinoV2].into_iter().filter(|&kind| has_weights(kind)) {
        let [(frozen, _), (tuned, metrics)] = ["", "--fine-tune"].map(|flag| {
            let run = format!("{}{flag}", kind.name());
            let metrics = purr.json(&format!(
                "train data --model {} --validation 0 --iterations 1 --lr 0.1 {flag} --out {run}",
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
