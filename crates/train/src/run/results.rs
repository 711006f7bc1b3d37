//! Writing a finished run into its folder.

use burn::module::Module;
use purr_data::groups_of_copies;
use purr_metrics::{Doubts, METRICS_VERSION, Metrics, Score, Seconds, WeightsCredit};
use purr_models::{Architecture, Classifier, MODEL_FILE, read_values};
use purr_report::{HeldOutAnswer, Weights};

use super::Request;
use super::data::RunData;
use super::folder::{COST_PLOT, HELD_OUT, METRICS, RECIPE, REPORT, RunFolder};
use super::labelled::Labelled;
use super::seen::SeenPictures;
use super::splits::Splits;
use super::suspects::suspects;
use super::trainer::Trained;
use crate::examples::name_of;
use crate::familiar::{Familiar, KnownPictures, blank_features};
use crate::{Evaluation, Result};

/// A finished run.
pub struct Run {
    pub classifier: Classifier,
    pub metrics: Metrics,
}

pub fn write(
    folder: &RunFolder,
    request: &Request,
    data: &RunData,
    trained: Trained,
) -> Result<Run> {
    let (classes, recipe_file) = (&data.classes, folder.path().join(RECIPE));
    let familiar = familiar(&trained, request, data)?;
    let doubts = Doubts {
        suspect_labels: trained.held_out.as_ref().map(|answers| suspects(answers).len()),
        outliers: familiar.as_ref().map(|familiar| familiar.outliers.len()),
        ..data.doubts
    };
    let Trained { recipe, layers, fitted, evaluations, labelled, method, seconds, .. } = trained;
    let is_tuned = method.fine_tuning.is_some_and(|tuning| tuning.is_kept);
    let thresholds = data.labelling.is_multi_label().then(|| evaluations.train.thresholds.clone());
    let scores = scores(&evaluations, &labelled, classes);
    let classifier =
        Classifier::new(recipe.model.clone(), &fitted.model, classes.clone(), data.preparation)
            .with_familiarity(familiar.map(|familiar| familiar.familiarity))
            .with_thresholds(thresholds.clone())
            .with_published_checksum(data.published_checksum().filter(|_| !is_tuned));
    classifier.save(folder.path().join(MODEL_FILE))?;
    SeenPictures::write(folder.path(), &labelled)?;
    if let Some((answers, pictures)) =
        evaluations.validation.as_ref().zip(labelled.validation.as_ref())
    {
        folder.write(HELD_OUT, held_out_table(answers, pictures, classes)?)?;
    }
    let analysis = evaluations.most_telling().1.analysis(
        scores.most_telling(),
        &labelled.most_telling().1.pictures,
        &classifier,
    )?;

    let metrics = Metrics {
        format_version: METRICS_VERSION,
        data: request.data.name.clone(),
        model: recipe.model.to_string(),
        device: request.processor.name.clone(),
        folder: folder.path().display().to_string(),
        command: request.repeat_command.map(|make| make(request, &recipe_file)).unwrap_or_default(),
        classes: classes.clone(),
        layers,
        learning_rate: recipe.learning_rate.unwrap_or_default(),
        steps: fitted.steps,
        kept_step: fitted.kept_step,
        costs: fitted.costs,
        history: fitted.history,
        label_smoothing: recipe.label_smoothing,
        recall: method.recall,
        thresholds,
        doubts: Some(doubts),
        span: method.span,
        head: method.head,
        fine_tuning: method.fine_tuning,
        weights: classifier.backbone_config().map(|config| WeightsCredit {
            source: config.weights.source.clone(),
            licence: config.weights.licence.clone(),
        }),
        train: scores.train,
        validation: scores.validation,
        test: scores.test,
        warnings: data.warnings.clone(),
        seconds: Seconds {
            load: data.load_seconds,
            features: data.feature_seconds,
            train: seconds,
            steps: fitted.step_seconds,
        },
    };
    folder.write(COST_PLOT, purr_report::cost_plot(std::slice::from_ref(&metrics))?)?;
    folder.write(
        REPORT,
        purr_report::run_page(&metrics, &analysis, &linear_weights(&classifier)?)?,
    )?;
    folder.write(METRICS, format!("{:#}\n", serde_json::json!(metrics)))?;
    Ok(Run { classifier, metrics })
}

fn familiar(trained: &Trained, request: &Request, data: &RunData) -> Result<Option<Familiar>> {
    let Some((features, backbone)) =
        trained.features.as_ref().zip(trained.fitted.model.backbone.as_ref())
    else {
        return Ok(None);
    };
    let blank = &blank_features(&backbone.valid(), &request.processor.device)?;
    let (train, classes) = (&trained.labelled.train, data.classes.len());
    KnownPictures { features, blank, labels: &train.strata(), classes }
        .learn(&train.groups(classes, trained.recipe.seed), &request.processor.device)
}

fn scores(
    answers: &Splits<Evaluation>,
    splits: &Splits<Labelled>,
    classes: &[String],
) -> Splits<Score> {
    let with_copies = |(answers, split): (&Evaluation, &Labelled)| {
        answers.score_with_copies(classes, &split.pictures, &split.is_copy)
    };
    let in_groups = |both @ (_, split): (&Evaluation, &Labelled)| {
        with_copies(both).in_groups(groups_of_copies(&split.group_keys).iter().map(Vec::len))
    };
    Splits {
        train: answers.train.score(classes),
        validation: answers.validation.as_ref().zip(splits.validation.as_ref()).map(in_groups),
        test: answers.test.as_ref().zip(splits.test.as_ref()).map(with_copies),
    }
}

fn held_out_table(answers: &Evaluation, split: &Labelled, classes: &[String]) -> Result<String> {
    let mut groups = vec![0; split.labels.len()];
    for (number, group) in (1..).zip(groups_of_copies(&split.group_keys)) {
        group.into_iter().for_each(|index| groups[index] = number);
    }
    let rows = answers.outcomes().enumerate().map(|(index, outcome)| HeldOutAnswer {
        path: split.pictures.name(index),
        label: name_of(outcome.truth, classes),
        predicted: name_of(&outcome.guess(), classes),
        probability: outcome.verdict().1,
        group: groups[index],
    });
    Ok(purr_report::held_out_csv(rows)?)
}

/// A linear model's weights have the shape of a picture. Other models' are not drawn.
fn linear_weights(classifier: &Classifier) -> Result<Vec<Weights>> {
    let first_class = match classifier.architecture() {
        Architecture::Logistic if classifier.thresholds().is_none() => 1,
        Architecture::Logistic | Architecture::Softmax => 0,
        _ => return Ok(Vec::new()),
    };
    let shape = classifier.preparation().shape;
    let rows = read_values(classifier.network().head.linear().weight.val())?;
    let as_picture = |(class, row): (usize, &[f32])| Weights {
        class,
        width: shape.width,
        height: shape.height,
        channels: shape.channels,
        values: row.to_vec(),
    };
    Ok((first_class..).zip(rows.chunks(shape.len())).map(as_picture).collect())
}
