//! A grey picture of floats, with the filters that finding ink needs.

use fast_image_resize::FilterType;

use crate::Shape;
use crate::flaw::Parsed;
use crate::resize::resize;
use crate::turn::Turn;
use crate::view::View;

#[derive(Clone)]
pub(super) struct Plane {
    pub width: usize,
    pub height: usize,
    pub values: Vec<f32>,
}

/// A rectangle of pixels. `right` and `bottom` are just outside it.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    pub left: usize,
    pub top: usize,
    pub right: usize,
    pub bottom: usize,
}

impl Bounds {
    /// The smallest rectangle around `points`.
    pub fn around(points: impl Iterator<Item = (usize, usize)>) -> Option<Self> {
        points
            .map(|(x, y)| Self { left: x, top: y, right: x + 1, bottom: y + 1 })
            .reduce(Self::union)
    }

    pub fn union(self, other: Self) -> Self {
        Self {
            left: self.left.min(other.left),
            top: self.top.min(other.top),
            right: self.right.max(other.right),
            bottom: self.bottom.max(other.bottom),
        }
    }

    pub fn width(self) -> usize {
        self.right - self.left
    }

    pub fn height(self) -> usize {
        self.bottom - self.top
    }

    pub fn longer_side(self) -> usize {
        self.width().max(self.height())
    }

    /// The width and height of this shape when its longer side is `side`.
    pub fn scaled_to(self, side: usize) -> (usize, usize) {
        let scale = |length: usize| {
            ((length * side) as f64 / self.longer_side() as f64).round().max(1.0) as usize
        };
        (scale(self.width()), scale(self.height()))
    }

    /// The distance between the nearest sides of two rectangles.
    pub fn gap(self, other: Self) -> f32 {
        let across = self.left.max(other.left).saturating_sub(self.right.min(other.right));
        let down = self.top.max(other.top).saturating_sub(self.bottom.min(other.bottom));
        (across as f32).hypot(down as f32)
    }

    pub fn window(self) -> [f64; 4] {
        [self.left, self.top, self.width(), self.height()].map(|length| length as f64)
    }
}

impl Plane {
    pub fn from_fn(width: usize, height: usize, value: impl Fn(usize, usize) -> f32) -> Self {
        let mut values = Vec::with_capacity(width * height);
        for y in 0..height {
            values.extend((0..width).map(|x| value(x, y)));
        }
        Self { width, height, values }
    }

    pub fn at(&self, x: usize, y: usize) -> f32 {
        self.values[y * self.width + x]
    }

    /// The value at a place that may lie outside the plane.
    pub fn get(&self, x: isize, y: isize) -> Option<f32> {
        let inside =
            (0..self.width as isize).contains(&x) && (0..self.height as isize).contains(&y);
        inside.then(|| self.at(x as usize, y as usize))
    }

    pub fn place(&self, index: usize) -> (usize, usize) {
        (index % self.width, index / self.width)
    }

    pub fn bounds(&self) -> Bounds {
        Bounds { left: 0, top: 0, right: self.width, bottom: self.height }
    }

    pub fn bounds_above(&self, threshold: f32) -> Option<Bounds> {
        Bounds::around(
            (0..self.values.len())
                .filter(|&index| self.values[index] > threshold)
                .map(|index| self.place(index)),
        )
    }

    pub fn map(&self, change: impl Fn(f32) -> f32) -> Self {
        Self { values: self.values.iter().map(|&value| change(value)).collect(), ..*self }
    }

    pub fn negated(&self) -> Self {
        self.map(|value| -value)
    }

    pub fn zip(&self, other: &Self, combine: impl Fn(f32, f32) -> f32) -> Self {
        Self {
            values: self
                .values
                .iter()
                .zip(&other.values)
                .map(|(&one, &other)| combine(one, other))
                .collect(),
            ..*self
        }
    }

    pub fn transposed(&self) -> Self {
        Self::from_fn(self.height, self.width, |x, y| self.at(y, x))
    }

    /// The part within `bounds`, resampled so that its longer side is `side`.
    pub fn resized(&self, bounds: Bounds, side: usize) -> Parsed<Self> {
        let (width, height) = bounds.scaled_to(side);
        let view = View {
            shape: Shape { height: self.height, width: self.width, channels: 1 },
            values: &self.values,
        };
        let values = resize(
            view,
            bounds.window(),
            Shape { height, width, channels: 1 },
            FilterType::Bilinear,
            &mut Turn::default(),
        )?;
        Ok(Self { width, height, values })
    }

    /// Each pixel's mean with its neighbours, which calms grain and noise.
    pub fn smoothed(&self) -> Self {
        self.both_ways(|plane| {
            plane.with_rows_at(1, |above, own, below| (above + 2.0 * own + below) / 4.0)
        })
    }

    /// The greatest value within `radius` pixels, across and down.
    pub fn dilated(&self, radius: usize) -> Self {
        self.both_ways(|plane| plane.dilated_down(radius))
    }

    /// The greatest value within `radius` pixels above and below.
    pub fn dilated_down(&self, radius: usize) -> Self {
        // Unlike `f32::max`, which minds NaN, this is one instruction.
        let larger = |a: f32, b: f32| if a > b { a } else { b };
        // Each pass joins three runs, so the reach can triple.
        let (mut plane, mut reach) = (self.clone(), 0);
        while reach < radius {
            let step = (2 * reach + 1).min(radius - reach);
            plane = plane.with_rows_at(step, |above, own, below| larger(larger(above, own), below));
            reach += step;
        }
        plane
    }

    /// Fills in whatever is dark and narrower than twice `radius`: a morphological closing.
    pub fn closed(&self, radius: usize) -> Self {
        // Turned only twice: the order of the passes across and down does not matter.
        let across = self.dilated_down(radius).transposed().dilated_down(radius);
        across.negated().dilated_down(radius).transposed().dilated_down(radius).negated()
    }

    fn both_ways(&self, filter_down: impl Fn(&Self) -> Self) -> Self {
        filter_down(&filter_down(self).transposed()).transposed()
    }

    /// Combines each value with those `step` rows above and below, or else in the nearest row.
    fn with_rows_at(&self, step: usize, combine: impl Fn(f32, f32, f32) -> f32) -> Self {
        let row = |y: usize| &self.values[y.min(self.height - 1) * self.width..][..self.width];
        let mut values = Vec::with_capacity(self.values.len());
        for y in 0..self.height {
            let rows = row(y.saturating_sub(step)).iter().zip(row(y)).zip(row(y + step));
            values.extend(rows.map(|((&above, &own), &below)| combine(above, own, below)));
        }
        Self { values, ..*self }
    }

    /// The sum of `measure` over the differences between neighbours, across and down.
    pub fn variation(&self, measure: impl Fn(f32) -> f32) -> f32 {
        // A sum for each column, which the compiler can add in vectors.
        let mut sums = vec![0.0; self.width];
        let rows = self.values.chunks(self.width);
        let across = rows.clone().map(|row| (row, &row[1..]));
        for (ones, nexts) in across.chain(rows.clone().zip(rows.skip(1))) {
            sums.iter_mut()
                .zip(ones)
                .zip(nexts)
                .for_each(|((sum, one), next)| *sum += measure(one - next));
        }
        sums.into_iter().sum()
    }

    /// The mean width of strokes drawn as 1 on 0.
    pub fn stroke_width(&self) -> f32 {
        // A stroke's outline is twice its length. Steps across and down overstate it by 4/pi.
        let length = self.variation(f32::abs) * std::f32::consts::FRAC_PI_4 / 2.0;
        self.values.iter().sum::<f32>() / length.max(1.0)
    }

    /// The centre of mass, as `(x, y)`.
    pub fn centre(&self) -> (f32, f32) {
        let (mut mass, mut x_moment, mut y_moment) = (f32::MIN_POSITIVE, 0.0, 0.0);
        for (index, value) in self.values.iter().enumerate() {
            let (x, y) = self.place(index);
            mass += value;
            x_moment += value * x as f32;
            y_moment += value * y as f32;
        }
        (x_moment / mass, y_moment / mass)
    }
}

/// The value that `fraction` of `values` lie below, or 0 if there are none.
pub(super) fn quantile(values: impl IntoIterator<Item = f32>, fraction: f32) -> f32 {
    let mut values: Vec<f32> = values.into_iter().collect();
    match values.len() {
        0 => 0.0,
        count => {
            *values
                .select_nth_unstable_by(((count - 1) as f32 * fraction) as usize, f32::total_cmp)
                .1
        }
    }
}
