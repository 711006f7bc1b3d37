//! Short runs of the deeper recipes. `cargo xtask bench` has the full ones.

use purr_data::testing::shared;

use crate::sandbox::*;

#[test]
fn one_flag_adds_a_hidden_layer() {
    let purr = Sandbox::new();
    let text = purr.ok("train mnist --model dense:128 --epochs 2 --out run");
    assert_mentions(&text, &["dense:128", "100480", "28x28x1", "Epoch 2"]);
    assert!(number(&purr.json("eval run mnist")["accuracy"]) > 0.945);
    purr.refuses(1, "train mnist --model pool,pool,pool,pool,pool", &["layer 5", "28x28x1"]);
}

#[test]
fn the_courses_networks_fit_the_cats() {
    let Some(purr) = Sandbox::with_cat() else { return };
    for recipe in ["cat-2-layer", "cat-4-layer"] {
        assert!(
            number(&purr.json(&format!("train cat --recipe {recipe}"))["train"]["accuracy"]) > 0.97,
            "{recipe}"
        );
    }
}

#[test]
fn one_epoch_of_the_cnn_reads_mnist_and_digits_on_paper() {
    let purr = Sandbox::new();
    let metrics = purr.json("train mnist --recipe mnist-cnn --epochs 1 --out run");
    assert!(number(&metrics["test"]["accuracy"]) > 0.985, "{}", metrics["test"]);

    // A picture of MNIST's own keeps its prediction when it comes as a file.
    for index in 0..10 {
        let from_set =
            purr.json(&format!("predict run mnist --index {index} --save-input seen-{index}"));
        assert_eq!(
            purr.json(&format!("predict run seen-{index}"))["probabilities"],
            from_set["probabilities"]
        );
    }
    let Some(digits) = shared("digits") else { return };
    let score = purr.json(&format!("eval run {}", quoted(digits)));
    assert!(number(&score["accuracy"]) >= 0.9, "{score}");
}

#[test]
fn early_stopping_saves_the_model_that_validated_best() {
    let purr = Sandbox::new();
    let metrics = purr.json("train mnist --model dense:16 --lr 0.05 --schedule constant --batch-size 500 --epochs 200 --patience 2 --out run");
    let (accuracies, steps) =
        (column(&metrics["history"], "validation_accuracy"), column(&metrics["history"], "step"));
    let best = accuracies.len() - 3;
    assert!(
        accuracies.len() < 200 && accuracies.iter().all(|&accuracy| accuracy <= accuracies[best]),
        "{accuracies:?}"
    );
    assert_eq!(
        [number(&metrics["kept_step"]), number(&metrics["validation"]["accuracy"])],
        [steps[best], accuracies[best]]
    );
    assert_eq!(purr.json("eval run mnist"), metrics["test"]);
}

#[test]
fn batch_norm_survives_a_last_batch_of_one_and_batches_of_one() {
    let purr = Sandbox::new();
    purr.picture_folder("data", &["a", "b", "c"], 3, 8);
    for size in [4, 1] {
        let metrics = purr.json(&format!("train data --model convbn:8,pool,convbn:8 --batch-size {size} --epochs 40 --validation 0"));
        let costs = column(&metrics["history"], "train_cost");
        assert!(costs[39] < costs[0], "{costs:?}");
        // One picture's statistics are no guide to another's, so batches of one need only run.
        assert!(size == 1 || metrics["train"]["correct"] == 9);
    }
}

#[test]
fn balancing_classes_moves_a_blind_guess_to_one_half() {
    let purr = Sandbox::new();
    purr.picture_folder("one", &["a"], 1, 4);
    for name in ["common/1", "common/2", "common/3", "rare/1"] {
        purr.write(&format!("data/{name}.png"), purr.read("one/a/0.png"));
    }
    for (flag, expected) in [("false", 0.25), ("true", 0.5)] {
        purr.ok(&format!("train data --model logistic --balance-classes={flag} --out {flag}"));
        assert_within(
            1e-3,
            &[number(&purr.json(&format!("predict {flag} one"))["probabilities"]["rare"])],
            &[expected],
        );
    }
}
