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
use crate::examples::Table;
use crate::features::Features;

/// How alike two pictures must be.
#[derive(Clone, Copy)]
struct Likeness {
    /// The correlation of their thumbnails that is enough by itself.
    pattern: f32,
    /// A lower one will do, if it and the cosine of their features add up to this.
    with_features: f32,
}

/// To hold two pictures out together costs little, and to call one a copy should be sure.
const TO_GROUP: Likeness = Likeness { pattern: 0.87, with_features: 1.42 };
const TO_NAME: Likeness = Likeness { pattern: 0.94, with_features: 1.62 };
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
    /// Of identical pictures, only the first is searched. These are their indices.
    distinct: Vec<usize>,
    /// For each picture, the place of that first one among those.
    twins: Vec<usize>,
    patterns: Table<i8>,
    /// By their thumbnails, and by their features if they have any.
    indices: Vec<(Sketches, Sketcher)>,
}

impl CopyFinder {
    pub fn new(looks: &Looks, fingerprints: &[u128]) -> Result<Self> {
        let (mut distinct, mut twins) = (Vec::new(), vec![0; fingerprints.len()]);
        for group in groups_of_copies(fingerprints) {
            group.iter().for_each(|&picture| twins[picture] = distinct.len());
            distinct.push(group[0]);
        }
        let backdrop = Backdrop::of(&looks.thumbnails, &distinct)?;
        let patterns = backdrop.patterns(&looks.thumbnails, &distinct)?;
        let index = |features| {
            let sketcher =
                Sketcher::of(&Looks { thumbnails: looks.thumbnails.clone(), features }, &distinct)?;
            Result::Ok((sketcher.sketches(looks, &distinct)?, sketcher))
        };
        let indices =
            [None].into_iter().chain(looks.features.map(Some)).map(index).collect::<Result<_>>()?;
        Ok(Self { backdrop, distinct, twins, patterns, indices })
    }

    /// For each picture, the index of the first of those that a chain of copies joins it to.
    pub fn firsts(&self, watcher: Watcher) -> Result<Vec<usize>> {
        let mut earlier: Vec<_> = (0..self.distinct.len()).collect();
        for (sketches, sketcher) in &self.indices {
            let mut pairs = nearest(sketches, sketches, watcher)?;
            for pair in &mut pairs {
                (pair.query, pair.found) = (pair.query.max(pair.found), pair.query.min(pair.found));
            }
            pairs.retain(|pair| {
                root(&mut earlier, pair.query as usize) != root(&mut earlier, pair.found as usize)
            });
            pairs.par_sort_unstable_by_key(|pair| (pair.query, pair.found, pair.cosine.to_bits()));
            pairs.dedup_by_key(|pair| (pair.query, pair.found));
            for pair in self.copies_among(&pairs, &self.patterns, (TO_GROUP, sketcher), watcher)? {
                let [one, other] = pair.map(|index| root(&mut earlier, index));
                earlier[one.max(other)] = one.min(other);
            }
        }
        Ok(self.twins.iter().map(|&twin| self.distinct[root(&mut earlier, twin)]).collect())
    }

    /// For each of some `other` pictures, the index of one here that it is a copy of.
    pub fn originals(&self, other: &Looks, watcher: Watcher) -> Result<Vec<Option<usize>>> {
        let all: Vec<_> = (0..other.thumbnails.len()).collect();
        let patterns = self.backdrop.patterns(&other.thumbnails, &all)?;
        let mut originals = vec![None; all.len()];
        for (sketches, sketcher) in &self.indices {
            let pairs = nearest(&sketcher.sketches(other, &all)?, sketches, watcher)?;
            for [query, found] in
                self.copies_among(&pairs, &patterns, (TO_NAME, sketcher), watcher)?
            {
                originals[query].get_or_insert(self.distinct[found]);
            }
        }
        Ok(originals)
    }

    /// The query and the found picture of those `pairs` that are alike enough.
    fn copies_among(
        &self,
        pairs: &[Neighbour],
        queries: &Table<i8>,
        (likeness, found_by): (Likeness, &Sketcher),
        watcher: Watcher,
    ) -> Result<Vec<[usize; 2]>> {
        let if_copies = |pair: &Neighbour| {
            watcher.check()?;
            let needed = match found_by.is_of_features() {
                true => likeness.pattern.min(likeness.with_features - pair.cosine),
                false => likeness.pattern,
            };
            let [query, found] = [pair.query, pair.found].map(|index| index as usize);
            let (one, other) = (&queries.row(query)?, &self.patterns.row(found)?);
            Ok(Pattern { values: one }
                .matches(&Pattern { values: other }, needed)
                .then_some([query, found]))
        };
        let close = pairs.par_iter().filter(|pair| pair.cosine > LEAST_COSINE);
        close.filter_map(|pair| if_copies(pair).transpose()).collect()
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
        Looks {
            thumbnails: Thumbnails::of(count, pixels.shape, |some| Ok(pixels.select(some)))
                .unwrap(),
            features: None,
        }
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
        CopyFinder::new(looks, &(0..looks.thumbnails.len() as u128).collect::<Vec<_>>()).unwrap()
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
