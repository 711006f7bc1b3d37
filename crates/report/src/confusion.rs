//! The confusion matrix.

use std::cmp::Reverse;

use image::{ImageFormat, Rgba, RgbaImage};
use minijinja::value::Serde;
use minijinja::{Value, context};
use serde::Serialize;

use crate::Error;
use crate::picture::{at_most, data_url};

/// Up to this many classes the matrix fits a screen as a table; beyond, a picture leads.
pub const TABLE_CLASSES: usize = 20;
/// Up to this many classes the table is still offered, folded away.
const FOLDED_TABLE_CLASSES: usize = 150;
const OVERVIEW_SIDE: u32 = 600;
const MIX_UPS_SHOWN: usize = 10;
/// `--right` and `--wrong` of the style sheet.
const RIGHT: [u8; 3] = [59, 130, 246];
const WRONG: [u8; 3] = [234, 106, 28];

/// A square matrix of counts, indexed `[truth][predicted]`.
pub struct Confusion<'a> {
    classes: &'a [String],
    counts: &'a [Vec<usize>],
    /// Pictures per true class.
    totals: Vec<usize>,
    /// Cells off the diagonal that are not empty, commonest first.
    mix_ups: Vec<MixUp<'a>>,
}

#[derive(Serialize)]
struct MixUp<'a> {
    truth: &'a str,
    predicted: &'a str,
    count: usize,
}

impl<'a> Confusion<'a> {
    pub fn new(classes: &'a [String], counts: &'a [Vec<usize>]) -> Result<Self, Error> {
        let side = classes.len();
        if counts.len() != side || counts.iter().any(|row| row.len() != side) {
            return Err(Error::ClassMismatch { what: "the confusion matrix", classes: side });
        }
        let mut mix_ups = Vec::new();
        for (truth, row) in counts.iter().enumerate() {
            for (predicted, &count) in row.iter().enumerate() {
                if truth != predicted && count > 0 {
                    mix_ups.push(MixUp {
                        truth: &classes[truth],
                        predicted: &classes[predicted],
                        count,
                    });
                }
            }
        }
        mix_ups.sort_by_key(|mix_up| Reverse(mix_up.count));
        Ok(Self {
            classes,
            counts,
            totals: counts.iter().map(|row| row.iter().sum()).collect(),
            mix_ups,
        })
    }

    pub fn view(&self) -> Result<Value, Error> {
        let side = self.classes.len();
        let many = side > TABLE_CLASSES;
        Ok(context! {
            classes => Serde(self.classes),
            many,
            rows => (side <= FOLDED_TABLE_CLASSES).then(|| self.rows()),
            overview => many.then(|| self.overview()).transpose()?,
            mix_ups => Serde(&self.mix_ups[..self.mix_ups.len().min(MIX_UPS_SHOWN)]),
        })
    }

    /// How strongly to colour a cell, from 0 to 1.
    ///
    /// The cube root of its share of the row: a good model's mistakes are rare, and must still show.
    fn strength(&self, truth: usize, predicted: usize) -> f64 {
        (self.counts[truth][predicted] as f64 / self.totals[truth].max(1) as f64).cbrt()
    }

    /// Each cell as `[count, strength in percent]`.
    fn rows(&self) -> Value {
        let row = |(truth, counts): (usize, &Vec<usize>)| {
            let cell = |(predicted, &count): (usize, &usize)| {
                (count, (self.strength(truth, predicted) * 100.0) as u8)
            };
            counts.iter().enumerate().map(cell).collect::<Vec<_>>()
        };
        Serde(self.counts.iter().enumerate().map(row).collect::<Vec<_>>()).into()
    }

    /// A pixel per cell, see-through so that it suits a light page and a dark one.
    fn overview(&self) -> Result<Value, Error> {
        let side = self.classes.len() as u32;
        let image = RgbaImage::from_fn(side, side, |predicted, truth| {
            let [red, green, blue] = if truth == predicted { RIGHT } else { WRONG };
            let strength = self.strength(truth as usize, predicted as usize);
            Rgba([red, green, blue, (strength * 255.0) as u8])
        });
        data_url(&at_most(OVERVIEW_SIDE, image.into()), ImageFormat::Png)
    }
}
