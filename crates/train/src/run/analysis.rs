//! An evaluation's score, confusion matrix and mistakes, in the form that pages take.

use purr_metrics::Score;
use purr_models::{Architecture, Classifier, in_batches};
use purr_pictures::{Pictures, Pixels};
use purr_report::{Analysis, MISTAKES_LISTED, MISTAKES_PICTURED, MISTAKES_SHOWN, Mistake, Picture};

use crate::evaluation::Outcome;
use crate::examples::name_of;
use crate::{Evaluation, Result};

/// In each of these, `pictures` are those that were answered, in the same order.
impl Evaluation {
    /// With the pictures that training has copies of counted, named, and left out of a second score.
    pub(crate) fn score_with_copies(
        &self,
        classes: &[String],
        pictures: &Pictures,
        is_copy: &[bool],
    ) -> Score {
        let (copies, others): (Vec<_>, Vec<_>) = (0..self.len()).partition(|&row| is_copy[row]);
        let is_mixed = !copies.is_empty() && !others.is_empty();
        Score {
            copies: Some(copies.len()),
            copied: copies.into_iter().map(|row| pictures.name(row)).collect(),
            without_copies: is_mixed.then(|| self.select(&others).score(classes).into()),
            ..self.score(classes)
        }
    }

    pub(crate) fn analysis(
        &self,
        (split, score): (&str, &Score),
        pictures: &Pictures,
        classifier: &Classifier,
    ) -> Result<Analysis> {
        let classes: Vec<_> = score.per_class.keys().cloned().collect();
        let side = if self.is_multi_label() { 0 } else { classes.len() };
        let mut confusion = vec![vec![0; side]; side];
        for outcome in self.outcomes().filter(|_| side > 0) {
            confusion[outcome.truth[0] as usize][outcome.verdict().0] += 1;
        }
        let mistakes = self.mistakes(pictures, classifier)?;
        Ok(Analysis { split: split.into(), classes, score: score.clone(), confusion, mistakes })
    }

    fn mistakes(&self, pictures: &Pictures, classifier: &Classifier) -> Result<Vec<Mistake>> {
        let mut wrong: Vec<_> =
            self.outcomes().enumerate().filter(|one| !one.1.is_right()).collect();
        wrong.sort_by(|(_, a), (_, b)| b.verdict().1.total_cmp(&a.verdict().1));
        wrong.truncate(MISTAKES_LISTED);
        let mistake = |&(index, outcome): &(usize, Outcome)| Mistake {
            picture: None,
            heat: None,
            name: pictures.name(index),
            truth: name_of(outcome.truth, classifier.classes()),
            predicted: name_of(&outcome.guess(), classifier.classes()),
            probability: outcome.verdict().1,
        };
        let mut mistakes: Vec<_> = wrong.iter().map(mistake).collect();

        let how = classifier.preparation();
        // A linear model looks in the same places in every picture, and its weights show those.
        let has_heat =
            !matches!(classifier.architecture(), Architecture::Logistic | Architecture::Softmax)
                && !how.shape.is_table_row();
        for places in in_batches(wrong.len().min(MISTAKES_PICTURED), rayon::current_num_threads()) {
            let indices: Vec<_> = wrong[places.clone()].iter().map(|one| one.0).collect();
            let seen = pictures.select(&indices).prepare(how, &|_, _, _| ())?;
            // A file may have gone since it was classified.
            for (at, place) in seen.readable(places).into_iter().enumerate() {
                mistakes[place].picture = Some(picture_of(&seen.pixels, at).for_a_page()?);
                if has_heat && place < MISTAKES_SHOWN {
                    let heat = classifier
                        .heat_map(&seen.pixels.select(&[at]), wrong[place].1.verdict().0)?;
                    mistakes[place].heat = Some(heat.cells);
                }
            }
        }
        Ok(mistakes)
    }
}

/// One of `pixels`, in the form that reports take.
pub fn picture_of(pixels: &Pixels, index: usize) -> Picture {
    let shape = pixels.shape;
    Picture {
        width: shape.width,
        height: shape.height,
        channels: shape.channels,
        bytes: pixels.to_image(index).into_bytes(),
    }
}
