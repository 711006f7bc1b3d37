//! A whole run: from the user's data and recipe to a finished run folder.

mod features;
mod folder;
mod learn;
mod material;
mod request;
mod results;
mod score;
mod span;
mod standard;

use std::path::PathBuf;
use std::time::Instant;

use purr_models::{Blueprint, Classifier};
use purr_report::{LayerSummary, Metrics};

use self::folder::{COST_PLOT, RECIPE, REPORT, RunFolder};
use self::learn::Learner;
use self::material::Material;
pub use self::request::{Request, Source};
pub use self::score::{Scored, score};
use crate::{Error, Event, Observer, Recipe, Result};

/// A finished run.
pub struct Run {
    pub classifier: Classifier,
    pub metrics: Metrics,
}

/// Trains a model and writes its run folder.
pub fn train(request: &Request, observer: &dyn Observer) -> Result<Run> {
    let started = Instant::now();
    let dataset = request.open(observer)?;
    let (folder, recipe) = if request.resume {
        let folder = RunFolder::reopen(request.out.as_deref(), &dataset.name)?;
        let recipe = request.recipe_to_resume(folder.path())?;
        (folder, recipe)
    } else {
        let recipe = request.recipe_for(&dataset)?;
        (RunFolder::create(request.out.as_deref(), &dataset.name)?, recipe)
    };
    let material =
        Material::new(&request.data.name, dataset, &recipe, &request.processor, observer, started)?;
    run_in(&folder, request, &recipe, &material, observer)
}

/// Trains once at each rate, on the same examples, and compares the runs in one plot and one page.
///
/// Returns the folder that holds them all. A rate that diverges is reported and left out.
pub fn sweep(
    request: &Request,
    rates: &[f64],
    observer: &dyn Observer,
) -> Result<(PathBuf, Vec<Metrics>)> {
    let started = Instant::now();
    if request.resume {
        return Err(Error::Setting("a sweep cannot be resumed; resume one of its runs with `purr train DATA --resume --out RUN`".into()));
    }
    let dataset = request.open(observer)?;
    let base = request.recipe_for(&dataset)?;
    let mut recipes: Vec<Recipe> = Vec::new();
    for recipe in rates.iter().map(|&rate| Recipe { learning_rate: Some(rate), ..base.clone() }) {
        recipe.check()?;
        if !recipes.contains(&recipe) {
            recipes.push(recipe);
        }
    }
    let folder = RunFolder::create(request.out.as_deref(), &format!("{}-sweep", dataset.name))?;
    let material =
        Material::new(&request.data.name, dataset, &base, &request.processor, observer, started)?;

    let (mut runs, mut failure) =
        (Vec::new(), Error::Setting("a sweep needs one or more rates".into()));
    for recipe in recipes {
        let own = RunFolder::create(
            Some(&folder.path().join(format!("lr-{:?}", recipe.learning_rate.unwrap_or_default()))),
            "",
        )?;
        match run_in(&own, request, &recipe, &material, observer) {
            Ok(run) => runs.push(run.metrics),
            Err(diverged @ Error::Diverged { .. }) => {
                observer.on(Event::Warning(&diverged.to_string()));
                failure = diverged;
            }
            Err(error) => return Err(error),
        }
    }
    if runs.is_empty() {
        return Err(failure);
    }
    folder.write(COST_PLOT, purr_report::cost_plot(&runs)?)?;
    folder.write(REPORT, purr_report::sweep_page(&runs)?)?;
    Ok((folder.path().into(), runs))
}

fn run_in(
    folder: &RunFolder,
    request: &Request,
    recipe: &Recipe,
    material: &Material,
    observer: &dyn Observer,
) -> Result<Run> {
    let (recipe, device) = (&recipe.completed(&material.train.examples), &request.processor.device);
    let blueprint = Blueprint {
        architecture: recipe.model.clone(),
        input: material.preparation.shape,
        classes: material.classes.len(),
        intercept: recipe.intercept,
    };
    let (network, stages) = blueprint.build(recipe.seed, device)?;
    let summarize = |stage: purr_models::Stage| LayerSummary {
        output: stage.output_text(),
        name: stage.name,
        parameters: stage.parameters,
    };
    let layers: Vec<_> = stages.into_iter().map(summarize).collect();

    // Each weight that learns has a gradient, two moments and a best copy; a checkpoint is built in memory.
    let model_bytes = layers.iter().map(|layer| 4 * layer.parameters as u64).sum::<u64>();
    let is_frozen = material.backbone.is_some() && recipe.fine_tune.is_none();
    let copies = if is_frozen { 2 } else { 10 };
    purr_data::check_memory(
        model_bytes.saturating_mul(copies),
        &format!("the model {}", recipe.model),
    )?;
    folder.check_room(model_bytes.saturating_mul(copies) + (5 << 20))?;
    folder.write(RECIPE, recipe.to_toml()?)?;

    let (examples, learning_rate) =
        (material.train.examples.len(), recipe.learning_rate.unwrap_or_default());
    observer.on(Event::Started {
        folder: folder.path(),
        layers: &layers,
        examples,
        learning_rate,
        device: &request.processor.name,
    });
    let learned = Learner { recipe, material, folder: folder.path(), observer }.learn(network);
    if let Err(Error::Diverged { .. }) = learned {
        folder.discard_checkpoints();
    }
    results::write(folder, request, recipe, material, layers, learned?)
}
