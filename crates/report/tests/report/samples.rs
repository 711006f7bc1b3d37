//! Small made-up runs for the tests to draw.

use purr_report::{
    Analysis, Cost, Epoch, LayerSummary, METRICS_VERSION, Metrics, Mistake, Picture, Score, Seconds,
};

pub const AWKWARD: &str = "<b>猫 & co";

pub fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.to_owned()).collect()
}

/// Of pictures of which 66% are of the awkward class.
pub fn score(correct: usize, total: usize) -> Score {
    let answers = (0..total).map(|index| (1, usize::from(index < correct)));
    Score { baseline_accuracy: 0.66, ..Score::new(&names(&["dog", AWKWARD]), answers) }
}

/// A full-batch run with the given cost at every hundredth step.
pub fn run(learning_rate: f64, costs: &[f64]) -> Metrics {
    let costs: Vec<Cost> =
        ((0..).step_by(100).zip(costs)).map(|(step, &cost)| Cost { step, cost }).collect();
    let epoch = |cost: &Cost| Epoch {
        epoch: cost.step + 1,
        step: cost.step + 1,
        train_cost: cost.cost,
        train_accuracy: 0.9,
        validation_cost: None,
        validation_accuracy: None,
    };
    Metrics {
        format_version: METRICS_VERSION,
        data: "pets".into(),
        model: "logistic".into(),
        device: "cpu".into(),
        folder: "runs".into(),
        command: "purr train pets --seed 7".into(),
        classes: names(&["dog", AWKWARD]),
        layers: vec![LayerSummary { name: "dense".into(), output: "1".into(), parameters: 12_289 }],
        learning_rate,
        steps: costs.len() * 100,
        label_smoothing: 0.0,
        recall: None,
        thresholds: None,
        doubts: None,
        span: None,
        head: None,
        fine_tuning: None,
        weights: None,
        kept_step: costs.len() * 100,
        history: costs.iter().map(epoch).collect(),
        costs,
        train: score(207, 209),
        validation: None,
        test: Some(score(35, 50)),
        warnings: Vec::new(),
        seconds: Seconds { load: 0.01, features: 0.0, train: 0.05, steps: 0.04 },
    }
}

/// Bytes that do not compress, from a linear congruential generator.
pub fn noise(count: usize) -> Vec<u8> {
    let mut state: u32 = 1;
    let next = |_| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 24) as u8
    };
    (0..count).map(next).collect()
}

pub fn mistake(side: usize) -> Mistake {
    Mistake {
        picture: Some(Picture {
            width: side,
            height: side,
            channels: 3,
            bytes: noise(side * side * 3),
        }),
        heat: None,
        name: "rex.jpg".into(),
        truth: "dog".into(),
        predicted: AWKWARD.into(),
        probability: 0.875,
    }
}

pub fn analysis() -> Analysis {
    let answers = [vec![(0, 0); 12], vec![(0, 1); 5], vec![(1, 0); 10], vec![(1, 1); 23]].concat();
    Analysis {
        split: "test".into(),
        classes: names(&["dog", AWKWARD]),
        score: Score::new(&names(&["dog", AWKWARD]), answers.into_iter()),
        confusion: vec![vec![12, 5], vec![10, 23]],
        mistakes: vec![mistake(8)],
    }
}
