//! What the user takes away: an ordinary run folder, and in it an ONNX file and sorted copies.

use std::path::{Path, PathBuf};

use purr_models::{Classifier, MODEL_FILE};
use purr_pictures::write_atomically;
use serde::Deserialize;

use super::album::SORTED;
use super::error::{Error, Result};
use super::labels::Labels;
use super::session::Session;
use crate::{Request, Sorter, Source, lens, train, train_from_names};

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Product {
    Run,
    Onnx,
    SortedCopies,
}

/// The latest run folder, and the labels that it is of.
pub struct Saved {
    folder: PathBuf,
    labels: Labels,
}

pub fn deliver(session: &Session, saved: &mut Option<Saved>, product: Product) -> Result<PathBuf> {
    let labels = session.state().labels.clone();
    saved.take_if(|saved| saved.labels != labels || !saved.folder.join(MODEL_FILE).exists());
    let folder = match saved {
        Some(saved) => &saved.folder,
        None => &saved.insert(Saved { folder: save_run(session, &labels)?, labels }).folder,
    };
    match product {
        Product::Run => Ok(folder.clone()),
        Product::Onnx => export(folder),
        Product::SortedCopies => sort(session, folder),
    }
}

/// By the very call that trains on the folder from the command line.
fn save_run(session: &Session, labels: &Labels) -> Result<PathBuf> {
    let (options, mut state) = (&session.options, session.state());
    let mut used = labels.of_picture.iter().flatten();
    let has_two_classes = used.next().is_some_and(|first| used.any(|other| other != first));
    if !has_two_classes && state.advice.from_names.is_none() {
        return Err(Error::NothingLearned);
    }
    state.store_as_it_is()?;
    let data = Source::new(state.album.root.to_string_lossy());
    drop(state);

    let folder = if has_two_classes {
        let request = Request {
            data,
            recipe: Some(lens::RECIPE.into()),
            overrides: options.overrides.clone(),
            processor: options.processor.clone(),
            repeat_command: options.repeat_command,
            ..Request::default()
        };
        train(&request, &())?.metrics.folder.into()
    } else {
        train_from_names(&labels.classes, None, &options.processor, &())?.folder
    };
    Ok(std::path::absolute(&folder).unwrap_or(folder))
}

fn export(run: &Path) -> Result<PathBuf> {
    let path = run.join("model.onnx");
    if !path.exists() {
        let onnx = Classifier::load(run).and_then(|classifier| classifier.to_onnx());
        write_atomically(&path, &onnx.map_err(crate::Error::from)?)?;
    }
    Ok(path)
}

/// The user's labels and the model's suggestions go into folders of their own.
fn sort(session: &Session, run: &Path) -> Result<PathBuf> {
    let state = session.wait(|state| state.task.is_none() && state.advised == state.revision);
    let state = state.ok_or(Error::NothingLearned)?;
    let root = run.join(SORTED);
    let mut sorters = [("labelled", &state.labels.classes), ("suggested", &state.advice.classes)]
        .map(|(kind, classes)| Sorter::new(&root.join(kind), classes));
    let destination = |picture: usize| {
        let labelled = state.labels.of_picture[picture].map(|class| (0, class as usize));
        let suggested = || Some((1, state.advice.suggestions.get(picture)?.as_ref()?.class));
        Some((picture, labelled.or_else(suggested)?))
    };
    let copies: Vec<_> = (0..state.album.len()).filter_map(destination).collect();
    let pictures = state.album.pictures(0..state.album.len());
    drop(state);
    for (picture, (sorter, class)) in copies {
        sorters[sorter].copy(&pictures, picture, class)?;
    }
    Ok(root)
}
