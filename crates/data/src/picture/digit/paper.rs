//! Telling ink from paper, under any lighting.
//!
//! Ink is what is narrow. Filling in everything narrow leaves the bare paper with its shadows and
//! edges, and ink is how much darker than that a pixel is.

use super::plane::{Plane, quantile};

/// The widest strokes tried, as fractions of the picture's longer side.
const PEN_WIDTHS: [f32; 4] = [1.0 / 32.0, 1.0 / 16.0, 1.0 / 8.0, 1.0 / 4.0];
/// What is darker than this share of the paper's brightness is the table under it.
const TABLE: f32 = 0.4;

/// How much of the paper's light each pixel takes away, from 0 to 1. It is NaN off the paper.
pub(super) fn ink(picture: &Plane) -> Plane {
    let picture = picture.smoothed();
    let negative = picture.map(|value| 255.0 - value);
    let (dark_ink, light_ink) = (Attempt::on(picture), Attempt::on(negative));
    // Filling in the wrong colour leaves the digit's edges behind.
    let attempt =
        if dark_ink.edges_left() <= light_ink.edges_left() { dark_ink } else { light_ink };

    let paper = attempt.paper();
    let brightest = quantile(paper.values.iter().copied(), 0.95).max(1.0);
    let ink = attempt.picture.zip(&paper, |pixel, paper| match paper < TABLE * brightest {
        true => f32::NAN,
        false => 1.0 - pixel / paper,
    });
    // Filling follows the grain's peaks, so bare paper seems to have a little ink everywhere.
    let grain = quantile(ink.values.iter().copied().filter(|ink| !ink.is_nan()), 0.4);
    ink.map(|ink| ink - grain)
}

/// A picture taken as dark ink on light paper.
struct Attempt {
    picture: Plane,
    /// The strength of the edges that remain after filling in strokes of each of [`PEN_WIDTHS`].
    edges: [f32; PEN_WIDTHS.len()],
}

impl Attempt {
    fn on(picture: Plane) -> Self {
        let edges = PEN_WIDTHS.map(|width| edges(&filled(&picture, width)));
        Self { picture, edges }
    }

    fn edges_left(&self) -> f32 {
        self.edges.iter().sum()
    }

    /// Fills in no more than the pen needs, so that a narrow shadow stays part of the paper.
    /// Shadows have soft edges, which count for little here.
    fn paper(&self) -> Plane {
        let (all, lasting) = (edges(&self.picture), self.edges[PEN_WIDTHS.len() - 1]);
        let is_enough = |edges: &f32| edges - lasting <= 0.1 * (all - lasting);
        let pen = PEN_WIDTHS[self.edges.iter().position(is_enough).unwrap_or(PEN_WIDTHS.len() - 1)];
        // Strokes are wider where they meet.
        filled(&self.picture, 2.0 * pen)
    }
}

fn filled(picture: &Plane, width: f32) -> Plane {
    picture.closed((picture.bounds().longer_side() as f32 * width / 2.0).ceil() as usize)
}

fn edges(picture: &Plane) -> f32 {
    picture.variation(|step| step * step)
}
