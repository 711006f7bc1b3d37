//! The two NumPy tutorials' results, as they print them.

use serde_json::json;

use crate::sandbox::*;

#[allow(clippy::approx_constant)]
pub const CAT_COSTS: [f64; 20] = [
    0.693147, 0.584508, 0.466949, 0.376007, 0.331463, 0.303273, 0.279880, 0.260042, 0.242941,
    0.228004, 0.214820, 0.203078, 0.192544, 0.183033, 0.174399, 0.166521, 0.159305, 0.152667,
    0.146542, 0.140872,
];

#[test]
fn cat_gives_the_tutorials_costs_counts_and_probabilities() {
    let Some(purr) = Sandbox::with_cat() else { return };
    let metrics = purr.json("train cat");
    assert_within(1e-5, &column(&metrics["costs"], "cost"), &CAT_COSTS);
    assert_eq!(
        column(&metrics["costs"], "step"),
        (0..20).map(|index| f64::from(100 * index)).collect::<Vec<_>>()
    );
    assert_eq!(metrics["classes"], json!(["non-cat", "cat"]));
    assert_eq!(
        [&metrics["train"]["correct"], &metrics["test"]["correct"], &metrics["validation"]],
        [&json!(207), &json!(35), &json!(null)]
    );
    assert_eq!(
        [&metrics["test"]["baseline_class"], &metrics["test"]["baseline_accuracy"]],
        [&json!("cat"), &json!(0.66)]
    );
    assert_eq!(purr.json("eval runs/cat-1 cat"), metrics["test"]);

    let of_cat = [0, 1, 2].map(|index| {
        number(
            &purr.json(&format!("predict runs/cat-1 cat --index {index}"))["probabilities"]["cat"],
        )
    });
    assert_within(1e-5, &of_cat, &[0.943670, 0.860953, 0.888967]);
    let weights =
        purr_models::tensor_file::read(&purr.path("runs/cat-1/model.safetensors")).unwrap();
    assert_within(1e-6, &weights["head.linear.bias"].iter().collect::<Vec<_>>(), &[-0.015906]);
}

#[test]
fn cat_sweep_gives_the_tutorials_counts_in_one_table_and_plot() {
    let Some(purr) = Sandbox::with_cat() else { return };
    let runs = purr.json("sweep cat --lr 0.01,0.001,0.0001 --iterations 1500 --out sweep");
    let counts = |split| {
        runs.as_array()
            .unwrap()
            .iter()
            .map(|run| number(&run[split]["correct"]))
            .collect::<Vec<_>>()
    };
    assert_eq!([counts("train"), counts("test")], [[208.0, 186.0, 143.0], [34.0, 32.0, 18.0]]);
    assert_eq!(purr.list("sweep"), ["cost.svg", "lr-0.0001", "lr-0.001", "lr-0.01", "report.html"]);
    assert_mentions(&purr.text("sweep/cost.svg"), &["0.01", "0.001", "0.0001"]);
    assert_mentions(
        &purr.ok("sweep cat --lr 0.01,0.001 --iterations 1500"),
        &["208/209", "186/209", "66.00%"],
    );
}

#[test]
fn cat_costs_stay_finite_when_the_sigmoid_saturates() {
    let Some(purr) = Sandbox::with_cat() else { return };
    let costs = column(&purr.json("train cat --lr 0.5 --report-every 1")["costs"], "cost");
    assert!(costs.len() == 2000 && costs.iter().any(|&cost| cost > 50.0));
}

#[test]
fn a_photo_file_gets_the_prediction_of_the_same_picture_in_the_data_set() {
    let Some(purr) = Sandbox::with_cat() else { return };
    purr.ok("train cat --out run");
    let from_set = purr.json("predict run cat --index 1 --save-input seen");
    let seen = image::open(purr.path("seen").join(&purr.list("seen")[0])).unwrap();
    seen.resize_exact(640, 448, image::imageops::FilterType::Nearest)
        .save(purr.path("photo.png"))
        .unwrap();
    assert_within(
        0.02,
        &[number(&purr.json("predict run photo.png")["probability"])],
        &[number(&from_set["probability"])],
    );
    purr.refuses(1, "predict run cat --index 50", &["50 pictures", "--index 50"]);
}

#[test]
fn show_gives_the_shapes_and_a_labelled_picture() {
    let Some(purr) = Sandbox::with_cat() else { return };
    let text = purr.ok("show cat --index 30 --out one.png");
    assert_mentions(
        &text,
        &["209 pictures of 64x64x3", "cat: 72", "50 pictures", "Picture 30 of train: non-cat"],
    );
    purr.ok("show mnist --out grid.png");
    let [one, grid] = ["one.png", "grid.png"].map(|name| image::open(purr.path(name)).unwrap());
    assert!(one.width() >= 64 && grid.width() > 8 * 28);
}

#[test]
fn mnist_softmax_is_accurate_and_stable() {
    let metrics = Sandbox::new().json("train mnist");
    let costs = column(&metrics["costs"], "cost");
    assert_within(1e-5, &[costs[0], costs[1], costs[9]], &[10f64.ln(), 0.285422, 0.243555]);
    assert!(costs.is_sorted_by(|earlier, later| earlier > later));
    assert!(
        column(&metrics["history"], "validation_accuracy").iter().all(|&accuracy| accuracy > 0.92)
    );
    assert!(number(&metrics["test"]["accuracy"]) >= 0.924);
}

#[test]
fn mnist_original_follows_the_tutorial_and_keeps_its_best_step() {
    let metrics = Sandbox::new().json("train mnist --recipe mnist-softmax-original");
    let expected = [10f64.ln(), 1371.610, 13437.56, 21501.20, 36115.55, 29886.75];
    let ratios: Vec<_> = column(&metrics["costs"], "cost")
        .iter()
        .zip(expected)
        .map(|(found, expected)| found / expected)
        .collect();
    assert_within(1e-4, &ratios, &[1.0; 6]);
    let best = column(&metrics["history"], "validation_accuracy").into_iter().fold(0.0, f64::max);
    assert_eq!(number(&metrics["validation"]["accuracy"]), best);
    assert!(number(&metrics["test"]["accuracy"]) >= 0.915);
}

#[test]
fn softmax_learns_without_an_intercept() {
    let purr = Sandbox::new();
    let metrics = purr.json("train mnist --no-intercept --iterations 50 --out run");
    assert_eq!(metrics["layers"][1]["parameters"], 7840);
    assert!(number(&metrics["test"]["accuracy"]) > 0.9);
    assert_eq!(purr.json("eval run mnist"), metrics["test"]);
}
