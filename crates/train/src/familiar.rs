//! Learning what the training pictures have in common, so as to tell others from them.

use burn::tensor::{Device, Tensor, TensorData};
use faer::Mat;
use purr_models::{Backbone, Familiarity, read_values};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::features::Features;
use crate::groups::Groups;
use crate::{Result, class_counts};

/// The share of held-out training pictures that would be called unfamiliar.
const FALSE_ALARMS: f64 = 0.02;
/// The directions are found from about this many pictures, with each class counting the same.
const SAMPLE: usize = 2000;
const FOLDS: usize = 5;
const AT_ONCE: usize = 1024;
/// Each brings random directions closer to the principal ones.
const POWER_STEPS: usize = 6;

pub struct Familiar {
    pub familiarity: Familiarity,
    /// The indices of the pictures that are far less like the rest than is usual, the oddest first.
    pub outliers: Vec<usize>,
}

/// A backbone's pooled output for nothing at all: the mean of those for black, grey and white.
pub fn blank_features(backbone: &Backbone, device: &Device) -> Result<Vec<f32>> {
    let (side, pooled) = (backbone.config().side, backbone.config().pooled_count());
    let pictures = [0.0, 0.5, 1.0].map(|level| Tensor::full([1, side, side, 3], level, device));
    Ok(read_values(
        backbone.features(Tensor::cat(pictures.into(), 0)).narrow(1, 0, pooled).mean_dim(0),
    )?)
}

/// Labelled pictures, whose features begin with the backbone's pooled output.
pub struct KnownPictures<'a> {
    pub features: &'a Features,
    /// See [`blank_features`].
    pub blank: &'a [f32],
    pub labels: &'a [u32],
    pub classes: usize,
}

impl KnownPictures<'_> {
    /// `None` if they are all copies of one.
    pub fn learn(&self, groups: &Groups, device: &Device) -> Result<Option<Familiar>> {
        let rank = (16 + 2 * self.classes).clamp(32, 128);
        let rank = rank.min(groups.all().len() / 2).min(self.blank.len() / 4);
        if rank == 0 {
            return Ok(None);
        }
        let mut shares = vec![0.0; self.labels.len()];
        for (kept, held_out) in groups.folds(FOLDS) {
            let known = Familiarity::new(self.directions(&kept, rank)?, 0.0, device);
            let pictures = held_out.pictures();
            for some in pictures.chunks(AT_ONCE) {
                let rows = TensorData::new(self.rows(some)?, [some.len(), self.blank.len()]);
                let found = read_values(known.shares(Tensor::from_data(rows, device)))?;
                some.iter().zip(found).for_each(|(&picture, share)| shares[picture] = share);
            }
        }
        let mut oddest: Vec<_> = shares.into_iter().enumerate().collect();
        oddest.sort_by(|a, b| a.1.total_cmp(&b.1));
        let familiarity =
            Familiarity::new(self.directions(groups, rank)?, self.least_share(&oddest), device);

        // Tukey's fence for values that are far out.
        let [low, high] = [1, 3].map(|quarters| oddest[quarters * oddest.len() / 4].1);
        let outliers = oddest.iter().take_while(|(_, share)| *share < low - 3.0 * (high - low));
        Ok(Some(Familiar { familiarity, outliers: outliers.map(|odd| odd.0).collect() }))
    }

    fn rows(&self, pictures: &[usize]) -> Result<Vec<f32>> {
        let mut rows = Vec::with_capacity(pictures.len() * self.blank.len());
        for &picture in pictures {
            rows.extend_from_slice(&self.features.row(picture)?[..self.blank.len()]);
        }
        Ok(rows)
    }

    /// The blank direction, and the `rank` others that hold most of the pictures' features, by subspace iteration.
    fn directions(&self, groups: &Groups, rank: usize) -> Result<TensorData> {
        let (mut taken, most) = (vec![0; self.classes], (SAMPLE / self.classes).max(4));
        let mut sample = groups.pictures();
        sample.retain(|&picture| {
            let count = &mut taken[self.labels[picture] as usize];
            let is_taken = *count < most;
            *count += usize::from(is_taken);
            is_taken
        });
        let rows = self.rows(&sample)?;
        let blank = Mat::from_fn(self.blank.len(), 1, |at, _| f64::from(self.blank[at]))
            .qr()
            .compute_thin_Q();
        let mut columns = Mat::from_fn(self.blank.len(), sample.len(), |at, index| {
            f64::from(rows[index * self.blank.len() + at])
        });
        columns -= &blank * (blank.transpose() * &columns);
        for (mut column, &picture) in columns.col_iter_mut().zip(&sample) {
            let of_class = taken[self.labels[picture] as usize] as f64;
            column *= (column.squared_norm_l2() * of_class + 1e-12).sqrt().recip();
        }

        let rng = &mut ChaCha8Rng::seed_from_u64(0);
        let mut basis =
            Mat::from_fn(self.blank.len(), 1 + rank, |_, _| rng.random_range(-1.0..1.0));
        for _ in 0..POWER_STEPS {
            let drawn = &columns * (columns.transpose() * basis.get(.., 1..));
            basis = faer::concat![[blank, drawn]].qr().compute_thin_Q();
        }
        let values = basis.col_iter().flat_map(|column| column.iter().map(|&value| value as f32));
        Ok(TensorData::new(values.collect(), [1 + rank, self.blank.len()]))
    }

    /// Each class counts the same, or a rare one could make up all of the false alarms.
    fn least_share(&self, oddest: &[(usize, f32)]) -> f32 {
        let counts = class_counts(self.labels, self.classes);
        let mut left = FALSE_ALARMS * counts.iter().filter(|&&count| count > 0).count() as f64;
        let is_alarm = |(picture, _): &&(usize, f32)| {
            left -= 1.0 / counts[self.labels[*picture] as usize] as f64;
            left > -1e-9
        };
        let (lowest, median) = (oddest[0].1, oddest[oddest.len() / 2].1);
        // Among few pictures, even the oddest is not odd enough.
        let below_all = lowest - (median - lowest) / 4.0;
        oddest.iter().take_while(is_alarm).last().map_or(below_all, |(_, share)| *share)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What every picture shares, noise, and a signal in the columns of each picture's kind.
    fn features(kinds: &[u32], seed: u64) -> Features {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let value = |at: usize| {
            9.0 + rng.random_range(-1.0..1.0)
                + 3.0 * f32::from(at % 256 / 32 == kinds[at / 256] as usize)
        };
        Features::of_values((0..kinds.len() * 256).map(value).collect(), 256)
    }

    #[test]
    fn another_kind_is_unfamiliar_and_a_rare_class_is_not() {
        let labels: Vec<_> = (0..1000).map(|at| if at < 12 { 2 } else { at % 2 }).collect();
        let (mut kinds, device) = (labels.clone(), &Device::flex());
        kinds[500] = 7;
        let known = KnownPictures {
            features: &features(&kinds, 0),
            blank: &[1.0; 256],
            labels: &labels,
            classes: 3,
        };
        let groups = Groups::new(&Vec::from_iter(0..1000), &labels, 3, 0);
        let Familiar { familiarity, outliers } = known.learn(&groups, device).unwrap().unwrap();
        let flagged = [0, 2, 5].map(|kind| {
            let values = TensorData::new(
                features(&[kind; 200], 1).values.read(&Vec::from_iter(0..200)).unwrap(),
                [200, 256],
            );
            let shares =
                read_values(familiarity.shares(Tensor::from_data(values, device))).unwrap();
            shares.iter().filter(|&&share| share < familiarity.least_share).count()
        });
        assert!(flagged[0] <= 8 && flagged[1] <= 20 && flagged[2] == 200, "{flagged:?}");
        assert_eq!(outliers, [500]);
    }
}
