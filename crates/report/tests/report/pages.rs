use base64::prelude::{BASE64_STANDARD, Engine};
use purr_report::{
    Analysis, Divergence, Error, MISTAKES_LISTED, MISTAKES_PICTURED, Metrics, Mistake, Picture,
    Score, Weights, eval_page, run_page, sweep_page,
};

use crate::samples::{analysis, mistake, noise, run, score};

/// What a reader sees: the body without its tags, in single-spaced words.
fn words(page: &str) -> String {
    let (_, body) = page.split_once("<body").unwrap();
    let between_tags = body.split('<').filter_map(|piece| Some(piece.split_once('>')?.1));
    between_tags.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_says(page: &str, phrases: &[&str]) {
    let words = words(page);
    for phrase in phrases {
        assert!(words.contains(phrase), "{phrase:?} is not in: {words}");
    }
}

fn validated(learning_rate: f64, validation: usize, test: usize) -> Metrics {
    Metrics {
        validation: Some(score(validation, 100)),
        test: Some(score(test, 100)),
        ..run(learning_rate, &[0.7, 0.5])
    }
}

#[test]
fn a_run_page_gives_the_result_in_words_and_then_the_evidence() {
    let page = run_page(&run(0.005, &[0.69, 0.58]), &analysis(), &[]).unwrap();
    assert_says(
        &page,
        &[
            "70.0% right on the test pictures",
            "35 of 50, with a 95% interval of 56.2% to 80.9%",
            "scores 66.0%. That is inside the interval",
            "It overfits. It scores 99.0% on its training pictures and 70.0% on the test",
            "dog 12 5",
            // 12 of the 22 answers, and 12 of the 17 pictures.
            "dog 17 54.5% 70.6%",
            "1 of 15",
            "Total 12,289",
            "purr train pets --seed 7",
        ],
    );
    assert_eq!(page.matches("<svg").count(), 2);
}

#[test]
fn a_run_with_nothing_held_out_makes_no_claim_about_overfitting() {
    let metrics = Metrics { test: None, ..run(0.005, &[]) };
    let analysis = Analysis { split: "training".into(), ..analysis() };
    let page = run_page(&metrics, &analysis, &[]).unwrap();
    assert_says(&page, &["right on the training pictures", "Whether it overfits is unknown"]);
}

#[test]
fn a_mistake_is_embedded_pixel_for_pixel() {
    let page = eval_page("model", "data", &analysis(), &[]).unwrap();
    let (_, rest) = page.split_once("data:image/png;base64,").unwrap();
    let png = BASE64_STANDARD.decode(rest.split('"').next().unwrap()).unwrap();
    assert_eq!(image::load_from_memory(&png).unwrap().into_bytes(), noise(8 * 8 * 3));
    assert_says(&page, &["model on data", "87.5% said", "is dog rex.jpg"]);
}

#[test]
fn every_name_stays_text() {
    let name = || "\"><script>\x1b{{ 7 * 7 }}".to_owned();
    let mut metrics = validated(0.1, 80, 80);
    (metrics.data, metrics.model, metrics.device) = (name(), name(), name());
    (metrics.folder, metrics.command, metrics.warnings) = (name(), name(), vec![name()]);
    (metrics.layers[0].name, metrics.classes[0]) = (name(), name());
    let mut analysis = analysis();
    (analysis.classes[0], analysis.mistakes[0].name) = (name(), name());
    for page in [
        run_page(&metrics, &analysis, &[noisy_weights(0, 4)]),
        eval_page(&name(), &name(), &analysis, &[]),
        sweep_page(&[metrics], &[]),
    ] {
        let page = page.unwrap();
        assert!(!page.contains("<script") && !page.contains('\x1b') && !page.contains("<b>猫"));
        assert_says(&page, &["&lt;b&gt;猫 &amp; co", r"&lt;script&gt;\u{1b}{{ 7 * 7 }}"]);
    }
}

fn noisy_weights(class: usize, side: usize) -> Weights {
    Weights {
        class,
        width: side,
        height: side,
        channels: 3,
        values: noise(side * side * 3).iter().map(|&byte| f32::from(byte) - 128.0).collect(),
    }
}

#[test]
fn a_hundred_classes_of_noise_stay_under_five_megabytes() {
    let classes: Vec<String> = (0..100).map(|class| format!("class number {class}")).collect();
    let metrics = Metrics { classes: classes.clone(), ..run(0.1, &[0.5; 2000]) };
    let mut analysis = Analysis {
        classes,
        confusion: vec![vec![10; 100]; 100],
        mistakes: vec![Mistake { heat: Some(vec![0.5; 144]), ..mistake(224) }; MISTAKES_PICTURED],
        ..analysis()
    };
    analysis.mistakes.resize(MISTAKES_LISTED, Mistake { picture: None, ..mistake(1) });
    analysis.confusion[41][7] = 99;
    let weights: Vec<_> = (0..100).map(|class| noisy_weights(class, 112)).collect();
    let page = run_page(&metrics, &analysis, &weights).unwrap();
    assert!(page.len() < 5_000_000, "{} bytes", page.len());
    assert_says(&page, &["Answer Pictures class number 41 class number 7 99"]);
}

#[test]
fn a_sweep_chooses_on_validation_and_never_on_test() {
    let runs = [validated(0.1, 60, 95), validated(0.01, 90, 75), validated(0.001, 88, 80)];
    assert_says(
        &sweep_page(&runs, &[]).unwrap(),
        &[
            "75.0% right on the test pictures, at learning rate 0.01",
            "Its lead over 0.001 is small enough to be chance. The test",
        ],
    );
}

#[test]
fn a_sweep_without_validation_names_no_best_run() {
    let mut runs = [run(0.1, &[0.7]), run(0.01, &[])];
    runs[1].test = Some(score(17, 50));
    assert_says(
        &sweep_page(&runs, &[]).unwrap(),
        &["34.0% to 70.0% right", "No rate is named the best"],
    );
}

#[test]
fn a_sweep_has_no_best_among_equals_or_guesses_and_keeps_a_diverged_rate() {
    let page = |correct: [usize; 2]| {
        let runs = [validated(0.1, correct[0], 70), validated(0.01, correct[1], 80)];
        sweep_page(&runs, &[Divergence { learning_rate: 50.0, step: 7 }]).unwrap()
    };
    assert_says(
        &page([80, 80]),
        &["The rates 0.1, 0.01 tie", "50 Diverged by step 7", "3 learning rates"],
    );
    assert_says(&page([66, 40]), &["No rate beats guessing"]);
    assert!(![[80, 80], [66, 40]].iter().any(|&correct| page(correct).contains("class=\"badge\"")));
}

#[test]
fn an_evaluation_keeps_its_warnings_and_does_not_scold_a_single_class() {
    let score = Score { baseline_accuracy: 1.0, ..score(19, 20) };
    let page =
        eval_page("m", "d", &Analysis { score, ..analysis() }, &["cut.jpg is cut".into()]).unwrap();
    assert_says(&page, &["cut.jpg is cut", "These pictures are all"]);
    assert!(!page.contains("guessing"));
}

#[test]
fn every_mistake_can_be_reached_and_a_smoothed_cost_is_explained() {
    let named = |index| Mistake { name: format!("wrong-{index}."), ..mistake(8) };
    let analysis = Analysis { mistakes: (0..300).map(named).collect(), ..analysis() };
    let page =
        run_page(&Metrics { label_smoothing: 0.1, ..run(0.1, &[0.7]) }, &analysis, &[]).unwrap();
    assert!((0..300).all(|index| words(&page).contains(&format!("wrong-{index}."))));
    assert_says(&page, &["smooths its labels by 10.0% and validation does not"]);
}

#[test]
fn inconsistent_input_is_an_error() {
    fn picture(analysis: &mut Analysis) -> &mut Picture {
        analysis.mistakes[0].picture.as_mut().unwrap()
    }
    let spoiled = |spoil: fn(&mut Analysis)| {
        let mut analysis = analysis();
        spoil(&mut analysis);
        eval_page("model", "data", &analysis, &[]).unwrap_err()
    };
    let is_mismatch = |error| matches!(error, Error::ClassMismatch { .. });
    let is_misshapen = |error| matches!(error, Error::PictureShape { .. });
    assert!(is_mismatch(spoiled(|analysis| analysis.confusion[1].clear())));
    assert!(is_misshapen(spoiled(|analysis| picture(analysis).width = 0)));
    assert!(is_misshapen(spoiled(|analysis| picture(analysis).width = usize::MAX)));
    assert!(is_misshapen(spoiled(|analysis| picture(analysis).channels = 2)));
    assert!(matches!(sweep_page(&[], &[]), Err(Error::Empty)));
}
