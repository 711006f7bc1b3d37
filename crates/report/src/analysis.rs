//! Where a model goes wrong on one split.

use image::ImageFormat;
use minijinja::value::Serde;
use minijinja::{Value, context};

use crate::confusion::{Confusion, TABLE_CLASSES};
use crate::picture::{LARGE_SIDE, data_url};
use crate::{Error, Picture, Score, heat};

/// How many mistakes a page shows at first, how many have a picture once it is unfolded, and how many it names.
pub const MISTAKES_SHOWN: usize = 24;
pub const MISTAKES_PICTURED: usize = 96;
pub const MISTAKES_LISTED: usize = 1000;

const SMALL_SIDE: u32 = 64;

/// Error analysis of one split.
#[derive(Clone, Debug)]
pub struct Analysis {
    /// `test`, `validation` or `training`.
    pub split: String,
    pub classes: Vec<String>,
    pub score: Score,
    /// Counts, indexed `[truth][predicted]`. There are none where a picture may have several labels.
    pub confusion: Vec<Vec<usize>>,
    /// Most confident first.
    pub mistakes: Vec<Mistake>,
}

/// A picture that the model got wrong.
#[derive(Clone, Debug)]
pub struct Mistake {
    pub picture: Option<Picture>,
    /// Where the model looked: the cells of a square grid, from 0 to 1.
    pub heat: Option<Vec<f32>>,
    /// Where to find the picture: its file, or its index.
    pub name: String,
    pub truth: String,
    pub predicted: String,
    /// The probability that the model gave to `predicted`.
    pub probability: f32,
}

impl Analysis {
    /// What `analysis.html` shows.
    pub(crate) fn view(&self) -> Result<Value, Error> {
        let view = |(index, mistake): (usize, &Mistake)| {
            mistake.view(if index < MISTAKES_SHOWN { LARGE_SIDE } else { SMALL_SIDE })
        };
        let mistakes = self.mistakes.iter().enumerate().map(view).collect::<Result<Vec<_>, _>>()?;
        let confusion = || Confusion::new(&self.classes, &self.confusion)?.view();
        let all = self.score.per_class.iter().map(|(name, &class)| (name.as_str(), class));
        let many = self.classes.len() > TABLE_CLASSES;
        Ok(context! {
            split => self.split.as_str(),
            wrong => self.score.total.saturating_sub(self.score.correct),
            confusion => (!self.confusion.is_empty()).then(confusion).transpose()?,
            many,
            scores => Serde(if many { self.score.weakest_classes() } else { all.collect() }),
            mistakes,
            shown => MISTAKES_SHOWN,
            pictured => MISTAKES_PICTURED,
        })
    }
}

impl Mistake {
    fn view(&self, side: u32) -> Result<Value, Error> {
        let heat = |cells: &Vec<f32>| data_url(&heat::layer(cells), ImageFormat::Png);
        Ok(context! {
            picture => self.picture.as_ref().map(|picture| picture.view(side)).transpose()?,
            heat => self.heat.as_ref().map(heat).transpose()?,
            name => self.name.as_str(),
            truth => self.truth.as_str(),
            predicted => self.predicted.as_str(),
            probability => self.probability,
        })
    }
}
