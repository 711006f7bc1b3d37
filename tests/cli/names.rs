//! Models that are made from their classes' names.

use std::collections::BTreeMap;

use burn::tensor::Device;
use purr_data::Watcher;
use purr_data::testing::skip;
use purr_models::BackboneKind;

use crate::sandbox::{Sandbox, assert_mentions, has_weights, number, quoted};

#[test]
fn the_names_features_match_pytorch() {
    let expected: BTreeMap<String, Vec<f32>> =
        serde_json::from_str(include_str!("../reference/text.json")).unwrap();
    let names: Vec<_> = expected.keys().map(|name| name.replace(' ', "_")).collect();
    let found = match purr_train::embed_names(&names, &Device::flex(), Watcher::NONE) {
        Err(error @ purr_train::Error::Data(_)) => return skip(&error.to_string()),
        found => found.unwrap(),
    };
    let expected: Vec<_> = expected.into_values().flatten().collect();
    let error = found.iter().zip(&expected).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
    assert!(found.len() == expected.len() && error < 2e-5, "{error}");
}

#[test]
fn five_names_tell_the_flowers_apart() {
    let flowers = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/flowers/test");
    let Ok(classes) = std::fs::read_dir(flowers) else { return skip("the flowers are not here") };
    if !has_weights(BackboneKind::SigLip2) {
        return;
    }
    let names: Vec<_> =
        classes.map(|class| class.unwrap().file_name().into_string().unwrap()).collect();
    let sandbox = Sandbox::sharing_weights();
    let said = sandbox.ok(&format!("train --from-names '{}'", names.join(", ")));
    assert_mentions(&said, &["unmeasured", "purr eval runs"]);
    let score = sandbox.json(&format!("eval runs/names-1 {}", quoted(flowers)));
    assert!(number(&score["accuracy"]) >= 0.95, "{score}");
    sandbox.refuses(1, "train --from-names a,b --out runs/names-1", &["never overwritten"]);
}

#[test]
fn wrong_names_and_needless_flags_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.refuses(2, "train --from-names cat", &["two or more"]);
    sandbox.refuses(2, "train --from-names cat,,dog", &["empty"]);
    sandbox.refuses(2, "train --from-names cat,dog,Cat", &["\"Cat\"", "twice"]);
    sandbox.refuses(2, "train mnist --from-names cat,dog", &["cannot be used"]);
    sandbox.refuses(2, "train --from-names cat,dog --epochs 3", &["cannot be used"]);
    sandbox.refuses(2, "train", &["DATA"]);
    assert!(!sandbox.path("runs").exists());
}
