//! The backbones against PyTorch. `tests/reference/README.md` says how its values are made.

use burn::tensor::Device;
use purr_data::{Pixels, Values, Watcher, testing::skip};
use purr_models::{Architecture, Backbone, Batch, FeatureSet, read_values};
use purr_train::pretrained::Pretrained;

const REFERENCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/reference");

fn picture(side: usize) -> Vec<u8> {
    let value = |y: usize, x: usize, c: usize| {
        (x * (c + 1) * 3 + y * (5 - c) + x * y / 64 + 40 * ((x / 28 + y / 28) % 2)) as u8
    };
    (0..side * side * 3).map(|index| value(index / 3 / side, index / 3 % side, index % 3)).collect()
}

/// `None`, with a note, where the weights cannot be had.
fn load(name: &str) -> Option<Backbone> {
    let Ok(Architecture::Backbone(name)) = name.replace("./", &format!("{REFERENCE}/")).parse()
    else {
        panic!("{name} names no backbone");
    };
    match Pretrained::fetch(&name, None, Watcher::NONE) {
        Err(error @ purr_train::Error::Data(_)) => skip(&error.to_string()),
        fetched => return Some(fetched.unwrap().load(&Device::flex()).unwrap().0),
    }
    None
}

/// Of the picture that is last in a batch, where a mix-up between pictures would show.
fn features(backbone: &Backbone) -> Vec<f32> {
    let shape = backbone.config().shape();
    let bytes = [vec![7; shape.len()], picture(shape.width)].concat();
    let pixels = Pixels { shape, values: Values::Bytes(bytes.into()) };
    let batch = Batch::new(&pixels, 0..2, 255.0, &Device::flex());
    read_values(backbone.features(batch.pictures()))
        .unwrap()
        .split_off(backbone.config().feature_count())
}

/// The key is a backbone's name, and may go on with a space and its features.
fn matches_pytorch(key: &str) {
    let (name, set) = key.split_once(' ').unwrap_or((key, "pooled"));
    let Some(backbone) = load(name) else { return };
    let all: serde_json::Value =
        include_str!("../../../tests/reference/backbones.json").parse().unwrap();
    let expected: Vec<f32> = serde_json::from_value(all[key].clone()).unwrap();
    let found = features(&backbone.giving(set.parse::<FeatureSet>().unwrap()));
    assert_eq!(found.len(), expected.len(), "{key}");
    let largest = expected.iter().fold(0.0, |largest, value| value.abs().max(largest));
    for (found, expected) in found.iter().zip(&expected) {
        assert!((found - expected).abs() < 1e-4 * largest, "{key}: {found}, not {expected}");
    }
}

#[test]
fn the_named_backbones_match_pytorch() {
    purr_models::BackboneKind::ALL.into_iter().for_each(|kind| matches_pytorch(kind.name()));
}

#[test]
fn timms_checkpoints_match_pytorch() {
    matches_pytorch("hf:timm/resnet34.a1_in1k");
    matches_pytorch("hf:timm/vit_tiny_patch16_224.augreg_in21k_ft_in1k");
}

#[test]
fn transformers_checkpoints_match_pytorch() {
    matches_pytorch("hf:microsoft/resnet-50");
    matches_pytorch("hf:google/vit-base-patch16-224");
    matches_pytorch("hf:facebook/dinov2-small");
}

#[test]
fn folders_and_inner_blocks_match_pytorch() {
    matches_pytorch("./tiny-convnext pooled+1+3");
    matches_pytorch("./tiny-siglip pooled+1+2");
}

#[test]
fn eight_bits_keep_the_features_direction() {
    for backbone in ["siglip2", "dinov2", "convnext", "resnet18"].into_iter().filter_map(load) {
        let [exact, rounded] = [backbone.clone(), backbone.rounded(&Device::flex()).unwrap()]
            .map(|one| features(&one));
        let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
        let cosine = dot(&exact, &rounded) / (dot(&exact, &exact) * dot(&rounded, &rounded)).sqrt();
        assert!(cosine > 0.98 && exact != rounded, "{cosine}");
    }
}
