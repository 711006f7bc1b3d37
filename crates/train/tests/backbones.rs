//! The backbones against PyTorch. `tests/reference/README.md` says how its values are made.

use burn::tensor::Device;
use purr_data::{Pixels, Values, testing::skip};
use purr_models::{BackboneKind, Batch, read_values};

fn picture() -> Vec<u8> {
    let value = |y: usize, x: usize, c: usize| {
        (x * (c + 1) * 3 + y * (5 - c) + x * y / 64 + 40 * ((x / 28 + y / 28) % 2)) as u8
    };
    (0..224 * 224 * 3).map(|index| value(index / 3 / 224, index / 3 % 224, index % 3)).collect()
}

fn matches_pytorch(kind: BackboneKind) {
    let file = match purr_train::pretrained::download(kind, purr_data::Watcher::NONE) {
        Ok(file) => file,
        Err(error) => return skip(&error.to_string()),
    };
    let all: serde_json::Value =
        include_str!("../../../tests/reference/backbones.json").parse().unwrap();
    let expected: Vec<f32> = serde_json::from_value(all[kind.name()].clone()).unwrap();
    let device = Device::flex();
    let backbone = kind.pretrained(&file, &device).unwrap();

    // Last in a batch, where a mix-up between pictures would show.
    let bytes = [vec![7; 224 * 224 * 3], picture()].concat();
    let pixels = Pixels { shape: kind.preparation().shape, values: Values::Bytes(bytes.into()) };
    let found =
        read_values(backbone.features(Batch::new(&pixels, 0..2, 255.0, &device).pictures()))
            .unwrap();
    assert_eq!(found.len(), 2 * expected.len());
    let largest = expected.iter().fold(0.0, |largest, value| value.abs().max(largest));
    for (found, expected) in found[expected.len()..].iter().zip(&expected) {
        assert!((found - expected).abs() < 1e-4 * largest, "{found}, not {expected}");
    }
}

#[test]
fn dinov2_matches_pytorch() {
    matches_pytorch(BackboneKind::DinoV2);
}

#[test]
fn mobilenetv3_matches_pytorch() {
    matches_pytorch(BackboneKind::MobileNetV3);
}

#[test]
fn resnet18_matches_pytorch() {
    matches_pytorch(BackboneKind::ResNet18);
}
