//! Pictures that are held out together, since they are copies of one another.

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;

/// The examples' indices, group by group. Every prefix has its share of each class.
#[derive(Clone)]
pub struct Groups(Vec<Vec<usize>>);

impl Groups {
    pub fn new(mut groups: Vec<Vec<usize>>, labels: &[u32], classes: usize, seed: u64) -> Self {
        groups.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
        let class_of = |group: &[usize]| labels[group[0]] as usize;
        let (mut totals, mut seen) = (vec![0u64; classes], vec![0u64; classes]);
        groups.iter().for_each(|group| totals[class_of(group)] += 1);
        // Each class's groups are spread evenly over the whole order.
        groups.sort_by_cached_key(|group| {
            let class = class_of(group);
            seen[class] += 1;
            ((2 * seen[class] - 1) << 32) / totals[class]
        });
        Self(groups)
    }

    pub fn all(&self) -> &[Vec<usize>] {
        &self.0
    }

    /// The fewest first groups that hold so many `pictures`, or all of them.
    pub fn first(&self, pictures: usize) -> &[Vec<usize>] {
        let mut count = 0;
        let is_enough = |group: &Vec<usize>| {
            count += group.len();
            count >= pictures
        };
        &self.0[..self.0.iter().position(is_enough).map_or(self.0.len(), |last| last + 1)]
    }
}
