//! The detail in a thumbnail, which a change of brightness or of file format leaves as it was.

use purr_models::in_batches;
use rayon::prelude::*;

use super::Thumbnails;
use crate::Result;
use crate::examples::{Table, TableDraft};

const SIDE: usize = Thumbnails::SIDE;
/// Copies may be shifted by this many of a thumbnail's pixels, and half of one more.
const REACH: isize = 3;
/// A pattern has a margin of zeros, so that a shift is an offset into its values.
const MARGIN: usize = REACH as usize + 1;
const STRIDE: usize = SIDE + 2 * MARGIN;
const FIRST: usize = MARGIN * STRIDE + MARGIN;
const SPAN: usize = (SIDE - 1) * STRIDE + SIDE;
/// Of the mean squared detail, in levels. Below it a picture is blank, and the copy of nothing.
const LEAST_DETAIL: f32 = 0.02;
/// Aligning two patterns finely gains no more than this.
const MOST_FINE_GAIN: f32 = 0.35;
/// More pictures would not move their mean.
const MOST_AVERAGED: usize = 2000;
const AT_ONCE: usize = 1024;

/// The detail that the pictures of a set share, such as a fixed camera's background.
pub struct Backdrop(Vec<f32>);

pub struct Pattern<'a> {
    pub values: &'a [i8],
}

impl Backdrop {
    pub fn of(thumbnails: &Thumbnails, indices: &[usize]) -> Result<Self> {
        let sample = indices.iter().step_by(indices.len().div_ceil(MOST_AVERAGED).max(1));
        let (count, mut mean) = (sample.len() as f32, vec![0.0; Thumbnails::SIZE]);
        for &index in sample {
            let detail = detail(&thumbnails.0.row(index)?).unwrap_or_default();
            mean.iter_mut().zip(detail).for_each(|(mean, value)| *mean += value / count);
        }
        Ok(Self(mean))
    }

    /// A [`Pattern`]'s values for each of these thumbnails.
    pub fn patterns(&self, thumbnails: &Thumbnails, indices: &[usize]) -> Result<Table<i8>> {
        let pattern = |thumbnail: &[u8]| {
            let mut own = detail(thumbnail).unwrap_or_default();
            own.iter_mut().zip(&self.0).for_each(|(value, shared)| *value -= shared);
            let largest = own.iter().fold(1e-3, |largest, value| value.abs().max(largest));
            let mut values = vec![0; STRIDE * STRIDE];
            for (at, value) in own.into_iter().enumerate() {
                values[FIRST + at / SIDE * STRIDE + at % SIDE] = (127.0 * value / largest) as i8;
            }
            values
        };
        let mut all = TableDraft::new(indices.len(), STRIDE * STRIDE)?;
        for some in in_batches(indices.len(), AT_ONCE) {
            let thumbnails = thumbnails.0.read(&indices[some.clone()])?;
            let patterns: Vec<_> = thumbnails.par_chunks(Thumbnails::SIZE).map(pattern).collect();
            all.write(some.start, &patterns.concat())?;
        }
        Ok(all.finish(0..indices.len()))
    }
}

/// A band-pass filter, with strong edges toned down so that they do not outweigh all else. The
/// result is 1 long.
fn detail(thumbnail: &[u8]) -> Option<Vec<f32>> {
    let levels: Vec<f32> = thumbnail.iter().map(|&level| level.into()).collect();
    let [fine, coarse] =
        [1, 3].map(|radius| blur_and_turn(&blur_and_turn(&levels, radius), radius));
    let band: Vec<_> = fine.iter().zip(coarse).map(|(fine, coarse)| fine - coarse).collect();
    let mean_square = band.iter().map(|value| value * value).sum::<f32>() / band.len() as f32;
    let sum: f32 = band.iter().map(|value| value.abs()).sum();
    let toned = band.iter().map(|value| (value.abs() / sum).sqrt().copysign(*value));
    (mean_square > LEAST_DETAIL).then(|| toned.collect())
}

/// Averages along each row, and makes the rows columns.
fn blur_and_turn(values: &[f32], radius: usize) -> Vec<f32> {
    let mean = |at: usize| {
        let (x, row) = (at / SIDE, &values[at % SIDE * SIDE..][..SIDE]);
        let window = (x..=x + 2 * radius).map(|x| row[x.saturating_sub(radius).min(SIDE - 1)]);
        window.sum::<f32>() / (2 * radius + 1) as f32
    };
    (0..SIDE * SIDE).map(mean).collect()
}

impl Pattern<'_> {
    /// Whether the two correlate by more than is `needed`, at some shift and perhaps in a mirror.
    pub fn matches(&self, other: &Self, needed: f32) -> bool {
        let lengths =
            (dot(self.values, self.values) as f32 * dot(other.values, other.values) as f32).sqrt();
        let mut mirrored = other.values.to_vec();
        mirrored.chunks_mut(STRIDE).for_each(<[i8]>::reverse);
        [other.values, &mirrored].into_iter().any(|other| {
            let of_shift =
                |shift| (dot(&self.values[FIRST..][..SPAN], shifted(other, shift)), shift);
            let (product, [x, y]) = shifts_within(REACH).map(of_shift).max().unwrap_or_default();
            product as f32 > (needed - MOST_FINE_GAIN) * lengths
                && shifts_within(1)
                    .any(|[dx, dy]| self.correlation(other, [x, y], [x + dx, y + dy]) > needed)
        })
    }

    /// With `other` shifted to halfway between `one` and `next`, and only where the two overlap.
    fn correlation(&self, other: &[i8], one: [isize; 2], next: [isize; 2]) -> f32 {
        let corners = [one, next, [one[0], next[1]], [next[0], one[1]]];
        let corners = corners.map(|shift| shifted(other, shift));
        let [columns, rows] = [0, 1].map(|axis| {
            let (least, most) = (one[axis].min(next[axis]), one[axis].max(next[axis]));
            (-least).max(0) as usize..SIDE - most.max(0) as usize
        });
        let [mut product, mut own_squares, mut other_squares] = [0; 3];
        for row in rows {
            for at in row * STRIDE + columns.start..row * STRIDE + columns.end {
                let own = i32::from(self.values[FIRST + at]);
                let other: i32 = corners.iter().map(|corner| i32::from(corner[at])).sum();
                product += own * other;
                own_squares += own * own;
                other_squares += other * other;
            }
        }
        product as f32 / (own_squares as f32 * other_squares as f32).sqrt().max(1.0)
    }
}

fn shifts_within(reach: isize) -> impl Iterator<Item = [isize; 2]> {
    (-reach..=reach).flat_map(move |y| (-reach..=reach).map(move |x| [x, y]))
}

fn shifted(values: &[i8], [x, y]: [isize; 2]) -> &[i8] {
    &values[FIRST.saturating_add_signed(y * STRIDE as isize + x)..][..SPAN]
}

pub fn dot(one: &[i8], other: &[i8]) -> i32 {
    one.iter().zip(other).map(|(&a, &b)| i32::from(a) * i32::from(b)).sum()
}
