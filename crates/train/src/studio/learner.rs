//! The thread that learns from the labels.
//!
//! After a change it first fits the head with the settings that it last chose, which is quick.
//! Then, unless there is another change, it chooses them anew, just as a run would.

use purr_models::FeatureSet;
use purr_pictures::Watcher;

use super::advice::Advice;
use super::assessment::assess;
use super::scene::{Scene, Taught};
use super::session::{Session, State};
use super::similar::Space;
use crate::groups::Groups;
use crate::ridge::RidgeHead;
use crate::{Error, Result};

/// With more labels, the quick fit leaves out the inner blocks' features, which take the longest.
const MOST_WITH_INNER_BLOCKS: usize = 400;
const FIRST_PENALTY: f64 = 0.1;

struct Learner<'a> {
    session: &'a Session,
    /// The last that was assessed, and the classes and examples that it is of.
    settled: Option<(RidgeHead, Examples)>,
    /// How many pictures the groups are of.
    grouped: usize,
}

type Examples = (Vec<String>, Vec<(usize, u32)>);

pub fn run(session: &Session) {
    let mut learner = Learner { session, settled: None, grouped: 0 };
    let is_due = |state: &State| state.lens.is_some() && state.assessed != state.revision;
    while let Some(state) = session.wait(is_due) {
        let (revision, scene) = (state.revision, scene_of(&state));
        drop(state);
        match learner.learn(&scene, revision) {
            Err(Error::Interrupted { .. }) => (),
            outcome => session.change(|state| {
                (state.advised, state.assessed) = (revision, revision);
                outcome.unwrap_or_else(|failure| state.notify(failure.to_string()));
            }),
        }
    }
}

fn scene_of(state: &State) -> Scene {
    let classes = &state.labels.classes;
    let rows: Option<Vec<_>> =
        classes.iter().map(|name| state.embeddings.get(name).cloned()).collect();
    Scene {
        lens: state.lens.clone().expect("learning waits for the backbone"),
        labels: state.labels.clone(),
        sights: state.sights.clone(),
        splits: state.album.splits.clone(),
        embeddings: rows.filter(|rows| rows.len() > 1).map(|rows| rows.concat()),
    }
}

impl Learner<'_> {
    fn learn(&mut self, scene: &Scene, revision: u64) -> Result<()> {
        let (session, seen): (_, Vec<_>) = (self.session, scene.seen().collect());
        let space = Space::of(&scene.rows(&seen), scene.lens.backbone.config().pooled_count());
        let advise = |head: Option<(&Taught, &RidgeHead)>| {
            let advice = Advice::new(scene, head, &space)?;
            session.change(|state| (state.advice, state.advised) = (advice, revision));
            Result::Ok(())
        };

        let examples: Examples = (scene.labels.classes.clone(), scene.examples().collect());
        let unchanged = self.settled.as_ref().filter(|(_, of)| *of == examples);
        match (scene.taught()?, unchanged) {
            (None, _) => {
                self.settled = None;
                session.change(|state| state.assessment = None);
                advise(None)?;
            }
            (Some(taught), Some((head, _))) => advise(Some((&taught, head)))?,
            (Some(taught), None) => {
                advise(Some((&taught, &self.quick_fit(scene, &taught)?)))?;
                let should_stop = latched(|| session.state().labels != scene.labels);
                let watcher = Watcher { should_stop: &should_stop, ..Watcher::NONE };
                let pictures = session.state().album.pictures(taught.pictures.iter().copied());
                let (assessment, head) = assess(scene, &taught, pictures, watcher)?;
                session.change(|state| state.assessment = Some(assessment));
                watcher.check()?;
                advise(Some((&taught, &head)))?;
                self.settled = Some((head, examples));
            }
        }

        if self.grouped != seen.len() {
            let mut groups = space.groups(&scene.rows(&seen));
            groups.iter_mut().flatten().for_each(|place| *place = seen[*place]);
            session.change(|state| state.groups = groups);
            self.grouped = seen.len();
        }
        Ok(())
    }

    fn quick_fit(&self, scene: &Scene, taught: &Taught) -> Result<RidgeHead> {
        let (features, penalty) = match &self.settled {
            Some((head, _)) if taught.labels.len() <= MOST_WITH_INNER_BLOCKS => {
                (head.features.clone(), head.penalty)
            }
            _ => (FeatureSet::default(), FIRST_PENALTY),
        };
        let groups = Groups::new(&taught.fingerprints, &taught.labels, taught.classes.len(), 0);
        scene.problem(taught, &groups, Watcher::NONE).fit(&features, Some(penalty))
    }
}

/// A watcher that has once said to stop must keep saying so, even if the change is undone.
fn latched(is_stale: impl Fn() -> bool + Sync) -> impl Fn() -> bool + Sync {
    let stopped = std::sync::OnceLock::new();
    move || stopped.get().is_some() || (is_stale() && *stopped.get_or_init(|| true))
}
