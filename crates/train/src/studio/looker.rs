//! The thread that passes the pictures through the backbone, and the names through the text tower.

use std::sync::Arc;
use std::time::{Duration, Instant};

use purr_models::TextTower;
use purr_pictures::Watcher;

use super::rows::{Row, Sight};
use super::session::{Session, State, Task};
use crate::features::Extractor;
use crate::lens::Lens;
use crate::{Recipe, Result, embed_names};

/// Few enough that a new name or a new picture does not wait long.
const PICTURES_AT_ONCE: usize = 32;
/// While features arrive, learning from each lot would only slow the next.
const LEARN_EVERY: Duration = Duration::from_secs(2);

pub fn run(session: &Session, recipe: Recipe) {
    if let Err(failure) = look(session, recipe) {
        session.change(|state| {
            state.task = None;
            state.notify(format!("there can be no suggestions, but labels are kept: {failure}"));
        });
    }
}

fn look(session: &Session, recipe: Recipe) -> Result<()> {
    let report = |what: &str, done, total| report(session, what, done, total);
    let watcher = Watcher { progress: &report, should_stop: &|| session.state().is_closed };
    let all = {
        let album = &session.state().album;
        album.pictures(0..album.len())
    };
    let lens = Arc::new(Lens::load(recipe, &all, &session.options.processor, watcher)?);
    let (mut extractor, mut learned) = (lens.extractor(), Instant::now());
    session.change(|state| {
        state.lens = Some(lens);
        state.task.take_if(|_| all.is_empty());
    });

    let has_work = |state: &State| !unread_names(state).is_empty() || !waiting(state).is_empty();
    while let Some(state) = session.wait(has_work) {
        let (names, pictures, total) = (unread_names(&state), waiting(&state), state.album.len());
        drop(state);
        if names.is_empty() {
            report("Looking at the pictures", (total - pictures.len()) as u64, total as u64);
            let some = &pictures[..pictures.len().min(PICTURES_AT_ONCE)];
            find_features(session, &mut extractor, some)?;
        } else {
            report("Reading the names", 0, 0);
            read_names(session, &names, watcher);
        }
        session.change(|state| {
            let is_done = !has_work(state);
            state.task.take_if(|_| is_done);
            if is_done || learned.elapsed() > LEARN_EVERY {
                (state.revision, learned) = (state.revision + 1, Instant::now());
            }
        });
    }
    Ok(())
}

/// A download reports every few kilobytes, so only a new thousandth is news.
fn report(session: &Session, what: &str, done: u64, total: u64) {
    let thousandths = |task: &Task| (task.what.clone(), 1000 * task.done / task.total.max(1));
    let task = Task { what: what.into(), done, total };
    let is_news = session.state().task.as_ref().map(thousandths) != Some(thousandths(&task));
    if is_news {
        session.change(|state| state.task = Some(task));
    }
}

/// The labelled first, since the head learns from those.
fn waiting(state: &State) -> Vec<usize> {
    let mut pictures: Vec<_> = (0..state.sights.len()).collect();
    pictures.retain(|&picture| matches!(state.sights[picture], Sight::Waiting));
    pictures.sort_by_key(|&picture| state.labels.of_picture[picture].is_none());
    pictures
}

/// Where every picture has its label, the names have nothing to add and are worth no download.
fn unread_names(state: &State) -> Vec<String> {
    let labels = &state.labels;
    let is_wanted = state.reads_names && labels.of_picture.contains(&None);
    let is_unread = |name: &&String| is_wanted && !state.embeddings.contains_key(*name);
    labels.classes.iter().filter(is_unread).cloned().collect()
}

fn read_names(session: &Session, names: &[String], watcher: Watcher) {
    let embedded = embed_names(names, &session.options.processor.device, watcher);
    session.change(|state| match embedded {
        Ok(rows) => {
            let rows = rows.chunks(TextTower::WIDTH).map(Vec::from);
            state.embeddings.extend(names.iter().cloned().zip(rows));
        }
        Err(failure) => {
            state.reads_names = false;
            state.notify(format!("suggestions come from labels only, not from names: {failure}"));
        }
    });
}

fn find_features(session: &Session, extractor: &mut Extractor, some: &[usize]) -> Result<()> {
    let pictures = session.state().album.pictures(some.iter().copied());
    let fingerprints = pictures.fingerprints();
    let (table, skipped) = extractor.features(&pictures, fingerprints.clone(), Watcher::NONE)?;
    let table = Arc::new(table);
    session.change(|state| {
        for (at, (&picture, fingerprint)) in some.iter().zip(fingerprints).enumerate() {
            state.sights[picture] = match skipped.binary_search_by_key(&at, |gap| gap.0) {
                Ok(gap) => Sight::Unreadable(skipped[gap].1.to_string().into()),
                Err(gaps) => {
                    Sight::Seen(Row { table: table.clone(), index: at - gaps, fingerprint })
                }
            };
        }
    });
    Ok(())
}
