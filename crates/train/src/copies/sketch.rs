//! A short vector for each picture, which is close to those of its copies.

use purr_pictures::memory::zeros;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::{Looks, Thumbnails};
use crate::Result;
use crate::features::Features;

/// Features are folded into this many values, which keeps cosines to within a few hundredths.
const FOLDED: usize = 256;
/// Without features, a thumbnail is averaged over a grid of this side.
const GRID: usize = 8;
/// More pictures would not move the means and deviations.
const MOST_SAMPLED: usize = 2000;

/// A row for each picture. Only its direction counts, so bytes will do.
pub struct Sketches {
    pub values: Vec<i8>,
    pub width: usize,
}

impl Sketches {
    pub fn len(&self) -> usize {
        self.values.len() / self.width
    }

    pub fn row(&self, index: usize) -> &[i8] {
        &self.values[index * self.width..][..self.width]
    }
}

/// Takes what a set's pictures have in common out of each one's description.
pub struct Sketcher {
    means: Vec<f32>,
    /// For features: one over each one's deviation, with a random sign so that folding mixes them fairly.
    gains: Option<Vec<f32>>,
}

impl Sketcher {
    pub fn of(looks: &Looks, indices: &[usize]) -> Result<Self> {
        let sample = indices.iter().step_by(indices.len().div_ceil(MOST_SAMPLED).max(1));
        let mean_of = |value: &dyn Fn(usize, f32) -> f32| {
            let mut means = vec![0.0; looks.features.map_or(GRID * GRID, |all| all.width)];
            for &index in sample.clone() {
                for (at, x) in
                    description(looks.features, &looks.thumbnails, index)?.into_iter().enumerate()
                {
                    means[at] += value(at, x) / sample.len() as f32;
                }
            }
            Result::Ok(means)
        };
        let means = mean_of(&|_, x| x)?;
        let gain = |(at, variance): (u64, f32)| {
            let sign = if xxh3_64(&at.to_le_bytes()).is_multiple_of(2) { 1.0 } else { -1.0 };
            sign / (variance + 1e-10).sqrt()
        };
        let variances =
            looks.features.map(|_| mean_of(&|at, x| (x - means[at]).powi(2))).transpose()?;
        Ok(Self { gains: variances.map(|all| (0..).zip(all).map(gain).collect()), means })
    }

    pub fn is_of_features(&self) -> bool {
        self.gains.is_some()
    }

    pub fn sketches(&self, looks: &Looks, indices: &[usize]) -> Result<Sketches> {
        let width = self.means.len().min(FOLDED);
        let features = looks.features.filter(|_| self.is_of_features());
        let mut values = zeros(indices.len() * width, "finding copies")?;
        values.par_chunks_mut(width).zip(indices).try_for_each(|(sketch, &index)| {
            let (mut own, mut sums) =
                (description(features, &looks.thumbnails, index)?, vec![0.0; width]);
            own.iter_mut().zip(&self.means).for_each(|(value, mean)| *value -= mean);
            own.iter_mut()
                .zip(self.gains.iter().flatten())
                .for_each(|(value, gain)| *value *= gain);
            for fold in own.chunks(width) {
                sums.iter_mut().zip(fold).for_each(|(sum, value)| *sum += value);
            }
            let largest = sums.iter().fold(1e-12, |largest, sum: &f32| sum.abs().max(largest));
            sketch
                .iter_mut()
                .zip(sums)
                .for_each(|(byte, sum)| *byte = (127.0 * sum / largest).round() as i8);
            Result::Ok(())
        })?;
        Ok(Sketches { values, width })
    }
}

fn description(
    features: Option<&Features>,
    thumbnails: &Thumbnails,
    index: usize,
) -> Result<Vec<f32>> {
    Ok(match features {
        Some(features) => features.row(index)?.into_owned(),
        None => layout(&thumbnails.0.row(index)?),
    })
}

/// Where the picture is light and dark, in a form that a mirror does not change.
fn layout(thumbnail: &[u8]) -> Vec<f32> {
    let (side, mut cells) = (Thumbnails::SIDE, [0.0; GRID * GRID]);
    for (at, &level) in thumbnail.iter().enumerate() {
        cells[at / side * GRID / side * GRID + at % side * GRID / side] += f32::from(level);
    }
    let mean = cells.iter().sum::<f32>() / cells.len() as f32;
    cells.iter_mut().for_each(|cell| *cell -= mean);
    normalize(&mut cells);
    let pairs = cells.chunks(GRID).flat_map(|row| row[..GRID / 2].iter().zip(row.iter().rev()));
    pairs.flat_map(|(left, right)| [left + right, (left - right).abs()]).collect()
}

pub fn normalize(values: &mut [f32]) {
    let length = values.iter().map(|value| value * value).sum::<f32>().sqrt().max(1e-12);
    values.iter_mut().for_each(|value| *value /= length);
}
