//! The nearest few sketches to each of some others, in time that is nearly linear in their number.
//!
//! Random planes halve the sketches until few are left together, and those are compared in full. A
//! plane seldom parts two copies, and several such trees hardly ever all do.

use faer::Mat;
use purr_pictures::Watcher;
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rayon::prelude::*;

use super::pattern::dot;
use super::sketch::{Sketches, normalize};
use crate::Result;

/// One of them is often the query itself.
const NEIGHBOURS: usize = 6;
const LEAF: usize = 1024;
const TREES: u64 = 4;

#[derive(Clone, Copy, Debug)]
pub struct Neighbour {
    pub query: u32,
    pub found: u32,
    pub cosine: f32,
}

/// Some queries, and the part of the pool in which their neighbours are sought.
struct Leaf {
    queries: Vec<usize>,
    pool: Vec<usize>,
}

/// In the order of the queries, the nearest first.
pub fn nearest(queries: &Sketches, pool: &Sketches, watcher: Watcher) -> Result<Vec<Neighbour>> {
    let (trees, largest) = if pool.len() <= 2 * LEAF { (1, usize::MAX) } else { (TREES, LEAF) };
    let mut best = vec![[None; NEIGHBOURS]; queries.len()];
    for tree in 0..trees {
        let all = Leaf { queries: (0..queries.len()).collect(), pool: (0..pool.len()).collect() };
        let mut leaves = Vec::new();
        all.split((queries, pool), largest, &mut ChaCha8Rng::seed_from_u64(tree), &mut leaves);
        for some in leaves.chunks(4 * rayon::current_num_threads()) {
            watcher.check()?;
            let found: Vec<_> =
                some.par_iter().flat_map_iter(|leaf| leaf.search(queries, pool)).collect();
            for new in found.chunk_by(|a, b| a.query == b.query) {
                keep_closest(&mut best[new[0].query as usize], new);
            }
        }
    }
    Ok(best.into_iter().flatten().flatten().collect())
}

fn keep_closest(kept: &mut [Option<Neighbour>], new: &[Neighbour]) {
    let mut all: Vec<_> = kept.iter().flatten().chain(new).copied().collect();
    all.sort_by_key(|pair| pair.found);
    all.dedup_by_key(|pair| pair.found);
    kept.iter_mut().zip(closest(&mut all)).for_each(|(slot, &pair)| *slot = Some(pair));
}

/// The row as floats, of length 1.
fn unit(row: &[i8]) -> Vec<f32> {
    let mut unit: Vec<_> = row.iter().map(|&value| f32::from(value)).collect();
    normalize(&mut unit);
    unit
}

fn closest(found: &mut [Neighbour]) -> &[Neighbour] {
    let order = |a: &Neighbour, b: &Neighbour| b.cosine.total_cmp(&a.cosine);
    let count = found.len().min(NEIGHBOURS);
    found.select_nth_unstable_by(count - 1, order);
    found[..count].sort_by(order);
    &found[..count]
}

impl Leaf {
    fn split(
        self,
        sketches @ (queries, pool): (&Sketches, &Sketches),
        largest: usize,
        rng: &mut ChaCha8Rng,
        leaves: &mut Vec<Self>,
    ) {
        if self.pool.len() <= largest || self.queries.is_empty() {
            return leaves.push(self);
        }
        let [one, other] = [(); 2].map(|()| pool.row(*self.pool.choose(rng).unwrap_or(&0)));
        let height = |row: &[i8]| {
            (dot(row, one) - dot(row, other)) as f32 / (dot(row, row) as f32 + 1.0).sqrt()
        };
        let mut heights: Vec<_> = self.pool.iter().map(|&at| (height(pool.row(at)), at)).collect();
        let half = heights.len() / 2;
        let median = heights.select_nth_unstable_by(half, |a, b| a.0.total_cmp(&b.0)).1.0;
        let (below, above) = self.queries.iter().partition(|&&at| height(queries.row(at)) < median);
        for (queries, side) in [(below, &heights[..half]), (above, &heights[half..])] {
            let pool = side.iter().map(|&(_, at)| at).collect();
            Self { queries, pool }.split(sketches, largest, rng, leaves);
        }
    }

    fn search(&self, queries: &Sketches, pool: &Sketches) -> Vec<Neighbour> {
        let columns = |all: &Sketches, some: &[usize]| {
            let rows: Vec<_> = some.iter().map(|&index| unit(all.row(index))).collect();
            Mat::from_fn(all.width, some.len(), |at, index| rows[index][at])
        };
        let (known, mut nearest, mut row) = (columns(pool, &self.pool), Vec::new(), Vec::new());
        for some in self.queries.chunks(LEAF) {
            let cosines = known.transpose() * columns(queries, some);
            for (&query, cosines) in some.iter().zip(cosines.col_iter()) {
                let pair = |(&found, &cosine)| Neighbour {
                    query: query as u32,
                    found: found as u32,
                    cosine,
                };
                row.clear();
                row.extend(self.pool.iter().zip(cosines.iter()).map(pair));
                nearest.extend_from_slice(closest(&mut row));
            }
        }
        nearest
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn twins_find_each_other_among_many() {
        let (rng, count, width) = (&mut ChaCha8Rng::seed_from_u64(0), 20_000, 64);
        let sign = |is_up| if is_up { 100 } else { -100 };
        let values: Vec<i8> = (0..count * width).map(|_| sign(rng.random())).collect();
        // Two signs differ, which leaves a cosine of 0.94.
        let twin = |(at, value): (usize, &i8)| if at % width < 2 { -value } else { *value };
        let twins = Sketches { values: values.iter().enumerate().map(twin).collect(), width };
        let found = nearest(&twins, &Sketches { values, width }, Watcher::NONE).unwrap();
        let right = found.iter().filter(|pair| pair.query == pair.found && pair.cosine == 0.9375);
        let right = right.count();
        assert!(right > 18_500 && found.len() == count * NEIGHBOURS, "{right}");
    }
}
