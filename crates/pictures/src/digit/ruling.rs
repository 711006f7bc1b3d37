//! Removing the lines of ruled and squared paper.
//!
//! A ruled line is thin, nearly level or upright, and runs right across the paper. No stroke of a
//! digit does all three.

use super::plane::{Plane, quantile};
use super::strokes::FAINTEST;

/// The steepest slope looked for, about 17 degrees.
const STEEPEST: f32 = 0.3;
/// How many pixels a line may stray from straight, or from the slopes that are tried.
const SLACK: usize = 2;
/// The share of its length over which a line may be missing.
const GAPS: f32 = 0.15;
/// Pixels between the places where a line is sampled.
const STRIDE: usize = 3;
/// The widest line, as a share of the picture's longer side.
const WIDEST: f32 = 0.035;

/// `ink` without ruling. Places off the paper, which come in as NaN, leave as 0.
pub(super) fn removed(ink: Plane) -> Plane {
    let (level, upright) =
        rayon::join(|| level_lines(&ink), || level_lines(&ink.transposed()).transposed());
    let lines = level.zip(&upright, |level, upright| level.max(upright) + 0.5 * level.min(upright));
    // Where a stroke crosses a line it is darker than the line, and stays as it is.
    let without = ink.zip(&lines, |ink, line| if ink > 1.3 * line { ink } else { 0.0 });
    // In a tight crop of a 1, the line was the digit.
    let amount = |plane: &Plane| plane.values.iter().map(|ink| ink.max(0.0).powi(2)).sum::<f32>();
    if amount(&without) < 0.02 * amount(&ink) { ink.map(|ink| ink.max(0.0)) } else { without }
}

/// At each pixel, the darkness of the darkest nearly level line through it.
fn level_lines(ink: &Plane) -> Plane {
    let (width, height) = (ink.width, ink.height);
    let side = width.max(height) as f32;
    let radius = (side * WIDEST / 2.0).ceil() as usize;
    let on_paper = ink.map(|ink| ink.max(0.0));
    let too_wide = on_paper.negated().dilated_down(radius).negated().dilated_down(radius);
    let thin = on_paper.zip(&too_wide, |ink, wide| ink - wide);
    let nearby =
        thin.dilated_down(SLACK).zip(ink, |nearby, own| if own.is_nan() { own } else { nearby });

    let mut lines = ink.map(|_| 0.0);
    let slopes = (STEEPEST * width as f32 / (2 * SLACK) as f32) as isize;
    for slope in (-slopes..=slopes).map(|step| (step * 2 * SLACK as isize) as f32 / width as f32) {
        let rises: Vec<isize> = (0..width)
            .map(|x| ((x as f32 - width as f32 / 2.0) * slope).round() as isize)
            .collect();
        let reach = rises[0].abs();
        for middle in -reach..height as isize + reach {
            let path = || {
                rises
                    .iter()
                    .enumerate()
                    .map(|(x, rise)| (x, middle + rise))
                    .filter(|(_, y)| (0..height as isize).contains(y))
            };
            let samples = (0..width)
                .step_by(STRIDE)
                .filter_map(|x| nearby.get(x as isize, middle + rises[x]));
            let samples = samples.filter(|ink| !ink.is_nan());
            // Most paths are soon seen to be bare.
            let most_gaps = (GAPS * (width / STRIDE) as f32) as usize;
            if samples.clone().filter(|&ink| ink < FAINTEST).nth(most_gaps).is_some() {
                continue;
            }
            let along: Vec<f32> = samples.collect();
            if along.len() * STRIDE < width / 3 {
                continue;
            }
            let (faintest, usual) = (quantile(along.iter().copied(), GAPS), quantile(along, 0.6));
            if faintest > 0.3 * usual {
                for (x, y) in path() {
                    let line = &mut lines.values[y as usize * width + x];
                    *line = line.max(usual.min(2.0 * faintest));
                }
            }
        }
    }
    lines
}
