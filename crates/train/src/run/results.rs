//! Writing a finished run into its folder.

use purr_metrics::{METRICS_VERSION, Metrics, Seconds, WeightsCredit};
use purr_models::{Architecture, Classifier, MODEL_FILE, read_values};
use purr_report::Weights;

use super::Request;
use super::data::RunData;
use super::folder::{COST_PLOT, METRICS, RECIPE, REPORT, RunFolder};
use super::trainer::Trained;
use crate::Result;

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
    let Trained { recipe, layers, fitted, evaluations, pictures, method, seconds } = trained;
    let classes = &data.classes;
    let (scores, recipe_file) =
        (evaluations.map(|all| all.score(classes)), folder.path().join(RECIPE));
    let classifier =
        Classifier::new(recipe.model.clone(), &fitted.model, classes.clone(), data.preparation);
    classifier.save(folder.path().join(MODEL_FILE))?;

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
    let (split, evaluation) = evaluations.most_telling();
    let analysis =
        evaluation.analysis(split, classes, pictures.most_telling().1, &data.preparation)?;
    folder.write(COST_PLOT, purr_report::cost_plot(std::slice::from_ref(&metrics))?)?;
    folder.write(
        REPORT,
        purr_report::run_page(&metrics, &analysis, &linear_weights(&classifier)?)?,
    )?;
    folder.write(METRICS, format!("{:#}\n", serde_json::json!(metrics)))?;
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
