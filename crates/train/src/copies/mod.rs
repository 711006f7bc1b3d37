//! Finding near-copies: pictures that were re-saved, resized, shifted, mirrored or brightened, and
//! neighbouring frames of a video. A model that is scored on copies of what it learned looks better
//! than it is.
//!
//! A short sketch of each picture finds its few likeliest partners, and their thumbnails decide.

mod neighbours;
mod pattern;
mod sketch;
mod thumbnails;

use purr_data::groups_of_copies;
use purr_pictures::Watcher;
use rayon::prelude::*;

use self::neighbours::{Neighbour, nearest};
use self::pattern::{Backdrop, Pattern};
use self::sketch::{Sketcher, Sketches};
pub use self::thumbnails::Thumbnails;
use crate::Result;
use crate::features::Features;

/// Thumbnails that correlate this well are copies.
const SAME_PATTERN: f32 = 0.87;
/// So are less alike ones, if their correlation and the cosine of their features add up to this.
const SAME_PATTERN_AND_FEATURES: f32 = 1.42;
/// Pictures whose sketches have a lower cosine are not worth comparing.
const LEAST_COSINE: f32 = 0.3;

/// What there is to recognise some pictures by.
pub struct Looks<'a> {
    pub thumbnails: Thumbnails,
    pub features: Option<&'a Features>,
}

/// Some pictures, ready to be searched for copies.
pub struct CopyFinder {
    backdrop: Backdrop,
    sketcher: Sketcher,
    /// The indices of identical pictures, of each of which only the first is searched.
    identical: Vec<Vec<usize>>,
    patterns: Vec<Pattern>,
    sketches: Sketches,
}

impl CopyFinder {
    pub fn new(looks: &Looks, fingerprints: &[u128]) -> Self {
        let identical = groups_of_copies(fingerprints);
        let firsts: Vec<_> = identical.iter().map(|group| group[0]).collect();
        let backdrop = Backdrop::of(&looks.thumbnails, &firsts);
        let sketcher = Sketcher::of(looks, &firsts);
        let patterns = backdrop.patterns(&looks.thumbnails, &firsts);
        Self {
            sketches: sketcher.sketches(looks, &firsts),
            backdrop,
            sketcher,
            identical,
            patterns,
        }
    }

    /// For each picture, the index of the first of those that a chain of copies joins it to.
    pub fn firsts(&self, watcher: Watcher) -> Result<Vec<usize>> {
        let mut pairs = nearest(&self.sketches, &self.sketches, watcher)?;
        pairs.iter_mut().for_each(|pair| {
            (pair.query, pair.found) = (pair.query.max(pair.found), pair.query.min(pair.found))
        });
        pairs.retain(|pair| pair.query != pair.found);
        pairs.par_sort_by_key(|pair| (pair.query, pair.found));
        pairs.dedup_by_key(|pair| (pair.query, pair.found));

        let mut earlier: Vec<_> = (0..self.identical.len()).collect();
        for Neighbour { query, found, .. } in self.copies_among(pairs, &self.patterns, watcher)? {
            let [one, other] = [query, found].map(|index| root(&mut earlier, index));
            earlier[one.max(other)] = one.min(other);
        }
        let mut firsts = vec![0; self.identical.iter().map(Vec::len).sum()];
        for (index, group) in self.identical.iter().enumerate() {
            let first = self.identical[root(&mut earlier, index)][0];
            group.iter().for_each(|&picture| firsts[picture] = first);
        }
        Ok(firsts)
    }

    /// For each of some `other` pictures, the index of one here that it is a copy of.
    pub fn originals(&self, other: &Looks, watcher: Watcher) -> Result<Vec<Option<usize>>> {
        let all: Vec<_> = (0..other.thumbnails.len()).collect();
        let pairs = nearest(&self.sketcher.sketches(other, &all), &self.sketches, watcher)?;
        let patterns = self.backdrop.patterns(&other.thumbnails, &all);
        let mut originals = vec![None; all.len()];
        for pair in self.copies_among(pairs, &patterns, watcher)? {
            originals[pair.query].get_or_insert(self.identical[pair.found][0]);
        }
        Ok(originals)
    }

    fn copies_among(
        &self,
        pairs: Vec<Neighbour>,
        queries: &[Pattern],
        watcher: Watcher,
    ) -> Result<Vec<Neighbour>> {
        let is_copy = |pair: &Neighbour| {
            let needed = match self.sketcher.is_of_features() {
                true => SAME_PATTERN.min(SAME_PATTERN_AND_FEATURES - pair.cosine),
                false => SAME_PATTERN,
            };
            pair.cosine > LEAST_COSINE
                && watcher.check().is_ok()
                && queries[pair.query].matches(&self.patterns[pair.found], needed)
        };
        let copies = pairs.into_par_iter().filter(is_copy).collect();
        watcher.check()?;
        Ok(copies)
    }
}

/// The end of the chain of `earlier` links from `index`, which it shortens on the way.
fn root(earlier: &mut [usize], mut index: usize) -> usize {
    while earlier[index] != index {
        earlier[index] = earlier[earlier[index]];
        index = earlier[index];
    }
    index
}

#[cfg(test)]
mod tests {
    use purr_pictures::{Pixels, Shape, Values};
    use rand::rngs::ChaCha8Rng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    const SIDE: usize = 64;

    /// Overlapping waves, as a function of the place.
    fn scene(seed: u64) -> impl Fn(f32, f32) -> f32 {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let waves: [[f32; 3]; 24] = std::array::from_fn(|wave| {
            let reach = if wave < 8 { 0.1 } else { 0.6 };
            [reach, reach, 3.2].map(|reach: f32| rng.random_range(-reach..reach))
        });
        move |x, y| {
            110.0 + waves.iter().map(|[a, b, c]| 9.0 * (a * x + b * y + c).sin()).sum::<f32>()
        }
    }

    fn looks(
        count: usize,
        level: impl Fn(usize) -> Box<dyn Fn(f32, f32) -> f32>,
    ) -> Looks<'static> {
        let picture = |index| {
            let level = level(index);
            (0..SIDE * SIDE).map(move |at| level((at % SIDE) as f32, (at / SIDE) as f32) as u8)
        };
        let values = Values::Bytes((0..count).flat_map(picture).collect::<Vec<_>>().into());
        let pixels = Pixels { shape: Shape { height: SIDE, width: SIDE, channels: 1 }, values };
        Looks { thumbnails: Thumbnails::of(&pixels).unwrap(), features: None }
    }

    /// Each scene as it is, shifted, mirrored and brightened.
    fn altered(index: usize) -> Box<dyn Fn(f32, f32) -> f32> {
        let scene = scene(index as u64 / 4);
        Box::new(move |x, y| match index % 4 {
            0 => scene(x, y),
            1 => scene(x + 3.0, y - 1.0),
            2 => scene((SIDE - 1) as f32 - x, y),
            _ => 1.3 * scene(x, y) + 10.0,
        })
    }

    fn finder(looks: &Looks) -> CopyFinder {
        CopyFinder::new(looks, &(0..looks.thumbnails.len() as u128).collect::<Vec<_>>())
    }

    #[test]
    fn altered_copies_join_their_scene_and_no_other() {
        let firsts = finder(&looks(200, altered)).firsts(Watcher::NONE).unwrap();
        assert_eq!(firsts, (0..200).map(|index| index / 4 * 4).collect::<Vec<_>>());
    }

    #[test]
    fn other_pictures_are_traced_to_their_originals() {
        let known = finder(&looks(30, |scene| altered(4 * scene)));
        let found = known.originals(&looks(160, altered), Watcher::NONE).unwrap();
        let expected = (0..160).map(|index| Some(index / 4).filter(|&scene| scene < 30));
        assert_eq!(found, expected.collect::<Vec<_>>());
    }

    #[test]
    fn neither_blankness_nor_a_shared_backdrop_makes_copies() {
        let blank = looks(20, |index| Box::new(move |_, _| 10.0 * index as f32));
        let staged = looks(20, |index| {
            let (backdrop, own) = (scene(100), scene(index as u64));
            Box::new(move |x, y| if x.max(y) < 24.0 { own(x, y) } else { backdrop(x, y) })
        });
        for looks in [blank, staged] {
            assert_eq!(finder(&looks).firsts(Watcher::NONE).unwrap(), Vec::from_iter(0..20));
        }
    }
}
