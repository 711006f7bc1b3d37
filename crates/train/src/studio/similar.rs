//! Which pictures stand for many others: to group a heap, and to choose what to label next.

use super::rows::{Row, products, values};

/// Pictures are compared all with all, so no more than these.
pub const MOST_COMPARED: usize = 600;
const GROUPS: usize = 12;
const ROWS_AT_ONCE: usize = 1024;

/// Pooled features, as directions from the middle of a heap.
pub struct Space {
    middle: Vec<f32>,
}

impl Space {
    pub fn of(heap: &[&Row], pooled: usize) -> Self {
        let (sample, mut middle) = (spread(heap), vec![0.0; pooled]);
        for row in pooled_values(&sample, pooled).chunks(pooled) {
            middle.iter_mut().zip(row).for_each(|(sum, x)| *sum += x / sample.len() as f32);
        }
        Self { middle }
    }

    fn directions(&self, rows: &[&Row]) -> Vec<f32> {
        let mut all = pooled_values(rows, self.middle.len());
        for row in all.chunks_mut(self.middle.len()) {
            row.iter_mut().zip(&self.middle).for_each(|(x, middle)| *x -= middle);
            let length = row.iter().map(|x| x * x).sum::<f32>().sqrt() + f32::MIN_POSITIVE;
            row.iter_mut().for_each(|x| *x /= length);
        }
        all
    }

    /// For each row, which of the `others` is most like it, and their cosine.
    fn nearest(&self, rows: &[&Row], others: &[&Row]) -> Vec<(usize, f32)> {
        let (others, mut all) = (self.directions(others), Vec::new());
        for some in rows.chunks(ROWS_AT_ONCE) {
            let cosines = products(&self.directions(some), &others, self.middle.len());
            all.extend(cosines.col_iter().map(|cosines| {
                let best = cosines.iter().copied().enumerate().max_by(|a, b| a.1.total_cmp(&b.1));
                best.unwrap_or_default()
            }));
        }
        all
    }

    /// The places of `count` of the `candidates`. Each in turn is the one that most raises how well
    /// the others, by their `weights`, are matched by one that is chosen or `known`.
    pub fn representatives(
        &self,
        candidates: &[&Row],
        weights: &[f32],
        known: &[&Row],
        count: usize,
    ) -> Vec<usize> {
        let directions = self.directions(candidates);
        let cosines = products(&directions, &directions, self.middle.len());
        let mut matched: Vec<_> = self
            .nearest(candidates, known)
            .into_iter()
            .map(|(_, cosine)| cosine.max(0.0))
            .collect();
        let mut chosen = Vec::new();
        while chosen.len() < count.min(candidates.len()) {
            let gain = |candidate: usize| -> f32 {
                let others = cosines.col_as_slice(candidate).iter().zip(&matched).zip(weights);
                others.map(|((cosine, best), weight)| weight * (cosine - best).max(0.0)).sum()
            };
            let left = (0..candidates.len()).filter(|candidate| !chosen.contains(candidate));
            let gains = left.map(|candidate| (candidate, gain(candidate)));
            let (next, _) = gains.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
            let raised = matched.iter_mut().zip(cosines.col_as_slice(next));
            raised.for_each(|(best, cosine)| *best = best.max(*cosine));
            chosen.push(next);
        }
        chosen
    }

    /// The places of similar `rows`, the largest group first and in each the most typical first.
    pub fn groups(&self, rows: &[&Row]) -> Vec<Vec<usize>> {
        let (sample, count) = (spread(rows), GROUPS.min(rows.len().isqrt()));
        let chosen = self.representatives(&sample, &vec![1.0; sample.len()], &[], count);
        let leaders: Vec<_> = chosen.into_iter().map(|place| sample[place]).collect();
        let mut members: Vec<_> = self.nearest(rows, &leaders).into_iter().enumerate().collect();
        members.sort_by(|(_, a), (_, b)| b.1.total_cmp(&a.1));

        let mut groups = vec![Vec::new(); count];
        members.into_iter().for_each(|(place, (leader, _))| groups[leader].push(place));
        groups.retain(|group| !group.is_empty());
        groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
        groups
    }
}

fn pooled_values(rows: &[&Row], pooled: usize) -> Vec<f32> {
    values(rows, std::slice::from_ref(&(0..pooled)))
}

/// At most [`MOST_COMPARED`], from all over.
pub fn spread<T: Copy>(all: &[T]) -> Vec<T> {
    all.iter().copied().step_by(all.len().div_ceil(MOST_COMPARED).max(1)).collect()
}
