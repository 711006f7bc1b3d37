//! Pictures that are held out together, since they are copies of one another.

use purr_data::groups_of_copies;
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;

/// The examples' indices, group by group. Every prefix has its share of each class.
#[derive(Clone)]
pub struct Groups(Vec<Vec<usize>>);

impl Groups {
    /// Pictures with equal `keys` are one group.
    pub fn new(keys: &[u128], labels: &[u32], classes: usize, seed: u64) -> Self {
        let mut groups = groups_of_copies(keys);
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

    pub fn pictures(&self) -> Vec<usize> {
        self.0.concat()
    }

    /// Up to `count` ways to cut them in two, as `(kept, held out)`. Each group is held out once.
    pub fn folds(&self, count: usize) -> impl Iterator<Item = (Self, Self)> {
        let (count, all) = (count.min(self.0.len()), &self.0);
        let fold = move |index: usize| {
            let [start, end] = [index, index + 1].map(|edge| edge * all.len() / count);
            (Self([&all[..start], &all[end..]].concat()), Self(all[start..end].to_vec()))
        };
        (0..count).filter(move |_| count > 1).map(fold)
    }

    /// The fewest first groups that hold so many `pictures`, or all of them.
    pub fn first(&self, pictures: usize) -> Self {
        let mut count = 0;
        let is_enough = |group: &Vec<usize>| {
            count += group.len();
            count >= pictures
        };
        let end = self.0.iter().position(is_enough).map_or(self.0.len(), |last| last + 1);
        Self(self.0[..end].to_vec())
    }
}
