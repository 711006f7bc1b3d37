//! The confusion matrix and the worst mistakes, in the form that pages take.

use purr_pictures::{Pictures, Pixels, Preparation};
use purr_report::{Analysis, MISTAKES_SHOWN, Mistake, Picture};

use crate::{Evaluation, Result};

impl Evaluation {
    /// `pictures` are those that were answered, in the same order.
    pub(crate) fn analysis(
        &self,
        split: &str,
        classes: &[String],
        pictures: &Pictures,
        how: &Preparation,
    ) -> Result<Analysis> {
        let mut confusion = vec![vec![0; classes.len()]; classes.len()];
        for answer in &self.answers {
            confusion[answer.truth as usize][answer.guess as usize] += 1;
        }
        let mut wrong: Vec<_> = self
            .answers
            .iter()
            .enumerate()
            .filter(|(_, answer)| answer.guess != answer.truth)
            .collect();
        wrong.sort_by(|(_, a), (_, b)| b.confidence.total_cmp(&a.confidence));

        let mut mistakes = Vec::new();
        for &(index, answer) in wrong.iter().take(MISTAKES_SHOWN) {
            let seen = pictures.select(&[index]).prepare(how, &|_, _, _| ())?.pixels;
            // The file may have gone since it was classified.
            if !seen.is_empty() {
                let (truth, predicted) = (answer.truth as usize, answer.guess as usize);
                let name = pictures.name(index);
                mistakes.push(Mistake {
                    picture: picture_of(&seen, 0),
                    name,
                    truth,
                    predicted,
                    probability: answer.confidence,
                });
            }
        }
        Ok(Analysis {
            split: split.into(),
            classes: classes.to_vec(),
            score: self.score(classes),
            confusion,
            mistakes,
        })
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
