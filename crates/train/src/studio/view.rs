//! How the studio stands, for a page to show. Pictures and classes go by their index.

use purr_metrics::Score;
use purr_pictures::paths::file_name;
use serde::Serialize;

use super::rows::Sight;
use super::session::{State, Task};

#[derive(Serialize)]
pub struct View {
    version: u64,
    title: String,
    classes: Vec<String>,
    /// The user's own, for each picture.
    labels: Vec<Option<u32>>,
    /// The model's, for each picture with no label, and for each whose label looks wrong.
    suggestions: Vec<Option<Suggested>>,
    next: Vec<usize>,
    suspects: Vec<usize>,
    groups: Vec<Vec<usize>>,
    unreadable: Vec<(usize, String)>,
    score: Option<Score>,
    task: Option<Task>,
    /// Whether the suggestions, and the score, take in every change so far.
    is_advised: bool,
    is_assessed: bool,
    has_model: bool,
    reads_names: bool,
    can_undo: bool,
    notices: Vec<String>,
}

/// A class, and its probability in whole percent.
type Suggested = (u32, u8);

impl View {
    pub(super) fn of(state: &State) -> Self {
        let State { labels, advice, assessment, .. } = state;
        let percent = |probability: f32| (100.0 * probability).min(99.0) as u8;
        let is_unlabelled = |picture: &usize| labels.of_picture[*picture].is_none();
        let classes: Vec<_> = advice.classes.iter().map(|name| labels.find(name)).collect();
        let suggested = |picture: usize| {
            let one = (*advice.suggestions.get(picture)?).filter(|_| is_unlabelled(&picture))?;
            Some((classes[one.class]?, percent(one.probability)))
        };
        let mut suggestions: Vec<_> = (0..state.album.len()).map(suggested).collect();

        let mut suspects = Vec::new();
        for suspect in assessment.iter().flat_map(|assessment| &assessment.suspects) {
            if let Some((label, other)) =
                labels.find(&suspect.label).zip(labels.find(&suspect.suggested))
                && labels.of_picture[suspect.picture] == Some(label)
            {
                suggestions[suspect.picture] = Some((other, percent(suspect.probability)));
                suspects.push(suspect.picture);
            }
        }
        let unreadable =
            state.sights.iter().enumerate().filter_map(|(picture, sight)| match sight {
                Sight::Unreadable(reason) => Some((picture, reason.to_string())),
                _ => None,
            });
        Self {
            version: state.version,
            title: file_name(&state.album.root),
            classes: labels.classes.clone(),
            labels: labels.of_picture.clone(),
            suggestions,
            next: advice.next.iter().copied().filter(is_unlabelled).collect(),
            suspects,
            groups: state.groups.clone(),
            unreadable: unreadable.collect(),
            score: assessment.as_ref().map(|assessment| assessment.score.clone()),
            task: state.task.clone(),
            is_advised: state.advised == state.revision,
            is_assessed: state.assessed == state.revision,
            has_model: assessment.is_some() || advice.from_names.is_some(),
            reads_names: state.reads_names,
            can_undo: !state.undone_to.is_empty(),
            notices: state.notices.clone(),
        }
    }
}
