//! Telling ink from paper, under any lighting.
//!
//! Ink is what is narrow. Filling in everything narrow leaves the bare paper with its shadows and
//! edges, and ink is how much darker than that a pixel is.

use super::plane::{Plane, quantile};

/// The widest strokes tried, as fractions of the picture's longer side.
const PEN_WIDTHS: [f32; 4] = [1.0 / 32.0, 1.0 / 16.0, 1.0 / 8.0, 1.0 / 4.0];
/// What is darker than this share of the paper's brightness is the table under it.
const TABLE: f32 = 0.4;

/// A picture as dark ink on light paper.
pub(super) struct Paper {
    picture: Plane,
    /// The strength of the edges that remain after filling in strokes of each of [`PEN_WIDTHS`].
    edges: [f32; PEN_WIDTHS.len()],
}

impl Paper {
    /// Takes the picture or its negative, whichever is the dark ink on light paper.
    pub fn of(picture: &Plane) -> Self {
        let measured = |picture: Plane| Self {
            edges: PEN_WIDTHS.map(|width| edges(&filled(&picture, width))),
            picture,
        };
        let picture = picture.smoothed();
        let negative = picture.map(|value| 255.0 - value);
        let (positive, negative) = rayon::join(|| measured(picture), || measured(negative));
        // Filling in the wrong colour leaves the digit's edges behind.
        let edges_left = |paper: &Self| paper.edges.iter().sum::<f32>();
        if edges_left(&positive) <= edges_left(&negative) { positive } else { negative }
    }

    /// The finest pen that accounts for the picture's edges, then each finer one. A soft shadow has
    /// hardly any edges, and so stays part of the paper.
    pub fn pens(&self) -> impl Iterator<Item = f32> {
        let (all, lasting) = (edges(&self.picture), self.edges[PEN_WIDTHS.len() - 1]);
        let too_fine =
            self.edges.iter().take_while(|&&edges| edges - lasting > 0.1 * (all - lasting)).count();
        // Strokes are wider where they meet.
        let widths = PEN_WIDTHS.into_iter().take(too_fine + 1).rev().map(|width| 2.0 * width);
        widths.chain([PEN_WIDTHS[0]])
    }

    /// How much of the paper's light each pixel takes away, from 0 to 1, where ink is what is
    /// narrower than `pen`. It is NaN off the paper.
    pub fn ink(&self, pen: f32) -> Plane {
        let paper = filled(&self.picture, pen);
        let brightest = quantile(paper.values.iter().copied(), 0.95).max(1.0);
        let ink = self.picture.zip(&paper, |pixel, paper| match paper < TABLE * brightest {
            true => f32::NAN,
            false => 1.0 - pixel / paper,
        });
        // Filling follows the grain's peaks, so bare paper seems to have a little ink everywhere.
        let grain = quantile(ink.values.iter().copied().filter(|ink| !ink.is_nan()), 0.4);
        ink.map(|ink| ink - grain)
    }
}

fn filled(picture: &Plane, width: f32) -> Plane {
    picture.closed((picture.bounds().longer_side() as f32 * width / 2.0).ceil() as usize)
}

fn edges(picture: &Plane) -> f32 {
    picture.variation(|step| step * step)
}
