//! Where a model goes wrong on one split.

use image::ImageFormat;
use minijinja::{Value, context};

use crate::confusion::Confusion;
use crate::picture::{at_most, data_url};
use crate::{Error, Picture, Score};

/// How many mistakes a page shows.
pub const MISTAKES_SHOWN: usize = 24;

/// Pictures up to this side are kept exactly and shown as sharp pixels; larger ones are photos.
const PIXELATED_SIDE: u32 = 96;
const PHOTO_SIDE: u32 = 224;

/// Error analysis of one split.
#[derive(Clone, Debug)]
pub struct Analysis {
    /// `test`, `validation` or `training`.
    pub split: String,
    pub classes: Vec<String>,
    pub score: Score,
    /// Counts, indexed `[truth][predicted]`.
    pub confusion: Vec<Vec<usize>>,
    /// Most confident first.
    pub mistakes: Vec<Mistake>,
}

/// A picture that the model got wrong.
#[derive(Clone, Debug)]
pub struct Mistake {
    pub picture: Picture,
    /// Where to find the picture: its file, or its index.
    pub name: String,
    pub truth: usize,
    pub predicted: usize,
    /// The probability that the model gave to `predicted`.
    pub probability: f32,
}

impl Analysis {
    /// What `analysis.html` shows.
    pub(crate) fn view(&self) -> Result<Value, Error> {
        let mistakes = (self.mistakes.iter().take(MISTAKES_SHOWN))
            .map(|mistake| mistake.view(&self.classes))
            .collect::<Result<Vec<_>, _>>()?;
        Ok(context! {
            split => self.split.as_str(),
            wrong => self.score.total.saturating_sub(self.score.correct),
            confusion => Confusion::new(&self.classes, &self.confusion)?.view()?,
            mistakes,
        })
    }
}

impl Mistake {
    fn view(&self, classes: &[String]) -> Result<Value, Error> {
        let image = at_most(PHOTO_SIDE, self.picture.to_image()?);
        let pixelated = image.width().max(image.height()) <= PIXELATED_SIDE;
        let format = if pixelated { ImageFormat::Png } else { ImageFormat::Jpeg };
        Ok(context! {
            url => data_url(&image, format)?,
            pixelated,
            name => self.name.as_str(),
            truth => class_name(classes, self.truth)?,
            predicted => class_name(classes, self.predicted)?,
            probability => self.probability,
        })
    }
}

pub fn class_name(classes: &[String], class: usize) -> Result<&str, Error> {
    let name = classes
        .get(class)
        .ok_or(Error::ClassMismatch { what: "a class number", classes: classes.len() })?;
    Ok(name)
}
