//! A whole run: from the user's data and recipe to a finished run folder.
//!
//! ```text
//! Dataset -> Labelled -> Part<ScaledPixels> or Part<Features> -> Trained -> Run
//!            labelled.rs read.rs, grouping.rs                    trainer.rs results.rs
//! ```

mod analysis;
mod calibration;
mod check;
mod data;
mod descended_head;
mod feature_finder;
mod fine_tune;
pub(crate) mod folder;
mod from_scratch;
pub(crate) mod frozen;
pub(crate) mod grouping;
pub(crate) mod labelled;
pub(crate) mod read;
mod recall;
mod request;
mod results;
mod score;
mod seen;
mod solved_head;
pub(crate) mod splits;
pub(crate) mod suspects;
mod trainer;
pub(crate) mod warnings;

use std::path::PathBuf;
use std::time::Instant;

use purr_kernels::Job;
use purr_metrics::{Divergence, Metrics};

pub use self::analysis::picture_of;
pub use self::check::{Checked, check};
use self::data::{RunData, Seen};
pub use self::feature_finder::{FeatureFinder, FeaturePlan};
use self::folder::{COST_PLOT, REPORT, RunFolder};
pub use self::request::{Request, Source};
pub use self::results::Run;
pub use self::score::{Scored, score};
pub use self::seen::SeenPictures;
use self::trainer::Trainer;
use crate::{Error, Event, HeadKind, Observer, Recipe, Result};

/// Trains a model and writes its run folder.
pub fn train(request: &Request, observer: &dyn Observer) -> Result<Run> {
    let (started, _job) = (Instant::now(), Job::begin(&request.processor.device));
    let dataset = request.open(observer)?;
    let (folder, recipe) = if request.resume {
        let folder = RunFolder::reopen(request.out.as_deref(), &dataset.name)?;
        let recipe = request.recipe_to_resume(folder.path())?;
        (folder, recipe)
    } else {
        let (recipe, reason) = request.recipe_for(&dataset)?;
        let folder = RunFolder::create(request.out.as_deref(), &dataset.name)?;
        reason.iter().for_each(|reason| observer.on(Event::Chose(reason)));
        (folder, recipe)
    };
    folder.hold(&recipe, observer, |folder| {
        let data = RunData::read(request, dataset, &recipe, observer, started)?;
        run_in(folder, request, &recipe, &data, observer)
    })
}

/// The result of [`sweep`].
pub struct Sweep {
    /// It holds a run folder for each of the `runs`.
    pub folder: PathBuf,
    pub runs: Vec<Metrics>,
    pub diverged: Vec<Divergence>,
}

/// Trains once at each rate, on the same examples, and compares the runs in one plot and one page.
pub fn sweep(request: &Request, rates: &[f64], observer: &dyn Observer) -> Result<Sweep> {
    let (started, _job) = (Instant::now(), Job::begin(&request.processor.device));
    if request.resume {
        return Err(Error::Setting(
            "a sweep cannot be resumed as a whole; resume one of its runs by itself".into(),
        ));
    }
    let dataset = request.open(observer)?;
    let mut recipes: Vec<Recipe> = Vec::new();
    for &rate in rates {
        let mut request = request.clone();
        (request.overrides.learning_rate, request.overrides.head) =
            (Some(rate), Some(HeadKind::Descent));
        let (recipe, _) = request.recipe_for(&dataset)?;
        if !recipes.contains(&recipe) {
            recipes.push(recipe);
        }
    }
    let first =
        recipes.first().ok_or_else(|| Error::Setting("a sweep needs one or more rates".into()))?;
    let folder = RunFolder::create(request.out.as_deref(), &format!("{}-sweep", dataset.name))?;
    let data = RunData::read(request, dataset, first, observer, started)?;

    let (mut runs, mut diverged, mut failure) = (Vec::new(), Vec::new(), None);
    for recipe in &recipes {
        let path = folder.path().join(format!("lr-{:?}", recipe.learning_rate.unwrap_or_default()));
        let run = |folder: &RunFolder| run_in(folder, request, recipe, &data, observer);
        match RunFolder::create(Some(&path), "")?.hold(recipe, observer, run) {
            Ok(run) => runs.push(run.metrics),
            Err(error @ Error::Diverged { step, rate, .. }) => {
                observer.on(Event::Warning(&error.to_string()));
                diverged.push(Divergence { learning_rate: rate, step });
                failure = Some(error);
            }
            Err(error) => return Err(error),
        }
    }
    if let Some(failure) = failure.filter(|_| runs.is_empty()) {
        return Err(failure);
    }
    folder.write(COST_PLOT, purr_report::cost_plot(&runs)?)?;
    folder.write(REPORT, purr_report::sweep_page(&runs, &diverged)?)?;
    Ok(Sweep { folder: folder.path().into(), runs, diverged })
}

fn run_in(
    folder: &RunFolder,
    request: &Request,
    recipe: &Recipe,
    data: &RunData,
    observer: &dyn Observer,
) -> Result<Run> {
    let trainer = Trainer { data, folder, processor: &request.processor, observer };
    let mut trained = match &data.seen {
        Seen::Pixels(parts) => from_scratch::train(trainer, recipe, parts)?,
        Seen::Stored(parts) => from_scratch::train(trainer, recipe, parts)?,
        Seen::Features(parts, frozen) => {
            let recipe = &recipe.completed_for(&frozen.pretrained.name, &frozen.pretrained.config);
            let trained = match recipe.head {
                HeadKind::Ridge => solved_head::train(trainer, recipe, parts, &frozen.backbone)?,
                HeadKind::Descent => {
                    descended_head::train(trainer, recipe, parts, &frozen.backbone)?
                }
            };
            fine_tune::train(trainer, trained, parts, frozen)?
        }
    };
    calibration::calibrate(&mut trained);
    calibration::choose_thresholds(&mut trained);
    recall::reach_recall(&mut trained, &request.data.name, &data.classes)?;
    results::write(folder, request, data, trained)
}
