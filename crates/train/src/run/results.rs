//! Writing a finished run into its folder.

use purr_models::{Architecture, Classifier, MODEL_FILE, read_values};
use purr_report::{LayerSummary, METRICS_VERSION, Metrics, Seconds, Weights};

use super::folder::{COST_PLOT, METRICS, REPORT, RunFolder};
use super::learn::Learned;
use super::material::Material;
use super::{Request, Run};
use crate::{Recipe, Result};

pub fn write(
    folder: &RunFolder,
    request: &Request,
    recipe: &Recipe,
    material: &Material,
    layers: Vec<LayerSummary>,
    learned: Learned,
) -> Result<Run> {
    let Learned { fitted, train, validation, test, seconds } = learned;
    let classes = &material.classes;
    let classifier =
        Classifier::new(recipe.model.clone(), &fitted.model, classes.clone(), material.preparation);
    classifier.save(folder.path().join(MODEL_FILE))?;

    let metrics = Metrics {
        format_version: METRICS_VERSION,
        data: request.data.name.clone(),
        model: recipe.model.to_string(),
        device: request.processor.name.clone(),
        folder: folder.path().display().to_string(),
        command: request.command(folder.path()),
        classes: classes.clone(),
        layers,
        learning_rate: recipe.learning_rate.unwrap_or_default(),
        steps: fitted.steps,
        kept_step: fitted.kept_step,
        costs: fitted.costs,
        history: fitted.history,
        train: train.score(classes),
        validation: validation.as_ref().map(|evaluation| evaluation.score(classes)),
        test: test.as_ref().map(|evaluation| evaluation.score(classes)),
        warnings: material.warnings.clone(),
        seconds: Seconds {
            load: material.load_seconds,
            features: material.feature_seconds,
            train: seconds,
            steps: fitted.step_seconds,
        },
    };
    let (split, evaluation, part) =
        match (test.zip(material.test.as_ref()), validation.zip(material.validation.as_ref())) {
            (Some((evaluation, part)), _) => ("test", evaluation, part),
            (_, Some((evaluation, part))) => ("validation", evaluation, part),
            _ => ("training", train, &material.train),
        };
    let analysis = evaluation.analysis(split, classes, &part.pictures, &material.preparation)?;
    folder.write(COST_PLOT, purr_report::cost_plot(std::slice::from_ref(&metrics))?)?;
    folder.write(
        REPORT,
        purr_report::run_page(&metrics, &analysis, &linear_weights(&classifier)?)?,
    )?;
    folder.write(METRICS, format!("{:#}\n", serde_json::json!(metrics)))?;
    folder.discard_checkpoints();
    Ok(Run { classifier, metrics })
}

/// A linear model's weights have the shape of a picture. Other models' are not drawn.
fn linear_weights(classifier: &Classifier) -> Result<Vec<Weights>> {
    let first_class = match classifier.architecture() {
        Architecture::Logistic => 1,
        Architecture::Softmax => 0,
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
