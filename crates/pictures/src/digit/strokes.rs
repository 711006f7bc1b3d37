//! Picking the digit's strokes out from specks, stains and the edges of other things.

use super::plane::{Bounds, Plane, quantile};
use crate::flaw::Parsed;

/// Ink that takes less of the paper's light than this is not writing.
pub(super) const FAINTEST: f32 = 0.04;
/// The longer side of the digit that is returned.
const SIDE: usize = 160;

/// The strokes of one digit.
pub(super) struct Strokes {
    ink: Plane,
    blot: Blot,
    /// How dark the middles of its strokes are.
    darkness: f32,
}

impl Strokes {
    /// `None` if nothing is written.
    pub fn find(ink: Plane) -> Option<Self> {
        // A first look finds the digit. Its own darkness then decides what belongs to it.
        let look = |darkness: f32| main_blot(blots(&ink, FAINTEST.max(0.3 * darkness)), &ink);
        let shortest_stroke = 0.2 * ink.bounds().longer_side() as f32;
        let share = (shortest_stroke / ink.values.len() as f32).min(0.5);
        let rough = look(quantile(ink.values.iter().copied(), 1.0 - share))?;
        let darkness = quantile(rough.pixels.iter().map(|&index| ink.values[index]), 0.9);
        Some(Self { blot: look(darkness)?, ink, darkness })
    }

    pub fn borders_touched(&self) -> usize {
        borders_touched(&self.blot, &self.ink)
    }

    /// Whether this is clearly writing on top of `broader`, and not just its thinnest part: large,
    /// dark, much finer, and with paper all around it.
    pub fn is_written_on(&self, broader: &Self) -> bool {
        let width = |strokes: &Self| strokes.alone().map(|ink| f32::from(ink > 0.0)).stroke_width();
        let is_large = self.blot.bounds.longer_side() * 7 >= self.ink.bounds().longer_side();
        let is_dark = self.darkness > 3.0 * FAINTEST;
        self.borders_touched() == 0 && is_large && is_dark && width(self) < 0.6 * width(broader)
    }

    fn alone(&self) -> Plane {
        let mut alone = self.ink.map(|_| 0.0);
        self.blot.pixels.iter().for_each(|&index| alone.values[index] = self.ink.values[index]);
        alone
    }

    /// The digit alone, from 0 to 1 and cropped close.
    pub fn drawn(&self) -> Parsed<Plane> {
        let alone = self.alone();
        // A stroke's edge is where it is half as dark as its middle, however hard the pen was pressed.
        let middles = alone.dilated(1 + self.blot.bounds.longer_side() / 16);
        let strokes = alone.zip(&middles, |ink, middle| {
            (ink / middle.max(0.6 * self.darkness) * 4.0 - 1.5).clamp(0.0, 1.0)
        });
        strokes.resized(strokes.bounds_above(0.25).unwrap_or(self.blot.bounds), SIDE)
    }
}

/// Connected pixels of ink.
struct Blot {
    pixels: Vec<usize>,
    bounds: Bounds,
    mass: f32,
    darkest: f32,
}

fn blots(ink: &Plane, threshold: f32) -> Vec<Blot> {
    let mut unclaimed: Vec<bool> = ink.values.iter().map(|&ink| ink > threshold).collect();
    let mut blots = Vec::new();
    for start in 0..unclaimed.len() {
        if !unclaimed[start] {
            continue;
        }
        let (mut pixels, mut frontier) = (Vec::new(), vec![start]);
        while let Some(index) = frontier.pop() {
            if std::mem::take(&mut unclaimed[index]) {
                pixels.push(index);
                let (x, y) = ink.place(index);
                for y in y.saturating_sub(1)..ink.height.min(y + 2) {
                    frontier.extend(
                        (x.saturating_sub(1)..ink.width.min(x + 2)).map(|x| y * ink.width + x),
                    );
                }
            }
        }
        if let Some(bounds) = Bounds::around(pixels.iter().map(|&index| ink.place(index))) {
            let values = || pixels.iter().map(|&index| ink.values[index]);
            blots.push(Blot {
                bounds,
                mass: values().sum(),
                darkest: values().fold(0.0, f32::max),
                pixels,
            });
        }
    }
    blots
}

/// The blot that is most like a digit, joined with the pieces that belong to it.
fn main_blot(mut blots: Vec<Blot>, ink: &Plane) -> Option<Blot> {
    let scores: Vec<f32> = blots.iter().map(|blot| prominence(blot, ink)).collect();
    let best = (0..blots.len()).max_by(|&one, &other| scores[one].total_cmp(&scores[other]))?;
    let mut digit = blots.swap_remove(best);
    let is_cut_off = borders_touched(&digit, ink) > 0;

    // The bar of a 5 is often lifted off, and a pencil line breaks into many pieces.
    loop {
        let size = digit.bounds.longer_side() as f32;
        let belongs = |piece: &mut Blot| {
            let share = piece.mass / digit.mass;
            let reach = if share > 0.1 { 0.3 } else { 0.08 };
            let is_other_thing = borders_touched(piece, ink) > 0
                && !is_cut_off
                && (!(0.1..=1.0).contains(&share) || piece.bounds.gap(digit.bounds) > 0.1 * size);
            share > 0.02
                && piece.darkest > 0.45 * digit.darkest
                && !is_other_thing
                && piece.bounds.gap(digit.bounds) <= reach * size
        };
        let pieces: Vec<Blot> = blots.extract_if(.., belongs).collect();
        if pieces.is_empty() {
            return Some(digit);
        }
        for piece in pieces {
            digit.bounds = digit.bounds.union(piece.bounds);
            digit.mass += piece.mass;
            digit.pixels.extend(piece.pixels);
        }
    }
}

/// A digit is long and dark, and is seldom at the side of its picture.
fn prominence(blot: &Blot, ink: &Plane) -> f32 {
    let centrality = |&index: &usize| {
        let (x, y) = ink.place(index);
        let from_middle =
            |place: usize, length: usize| (2.0 * (place as f32 + 0.5) / length as f32 - 1.0).abs();
        (1.0 - from_middle(x, ink.width).max(from_middle(y, ink.height))).min(0.5)
    };
    let central = blot.pixels.iter().map(centrality).sum::<f32>() / blot.pixels.len() as f32;
    let whole = if borders_touched(blot, ink) > 0 { 0.4 } else { 1.0 };
    (blot.mass.sqrt() * blot.bounds.longer_side() as f32).sqrt() * blot.darkest * central * whole
}

fn borders_touched(blot: &Blot, ink: &Plane) -> usize {
    let Bounds { left, top, right, bottom } = blot.bounds;
    [left == 0, top == 0, right == ink.width, bottom == ink.height]
        .into_iter()
        .filter(|&touches| touches)
        .count()
}
