//! An orthonormal basis of the space that some pictures span.
//!
//! It comes from the Cholesky factorization `X X^T = L L^T` of the pictures' dot products: row `i`
//! of `L` is picture `i`'s coordinates. Pivoting passes over a picture that adds no new direction,
//! such as a copy.

use purr_kernels::byte_gram;
use purr_pictures::pixels::select_rows;
use rayon::prelude::*;

/// The dot products are exact, so whatever is left below this share of the largest is rounding.
const NEGLIGIBLE: f64 = 1e-12;

pub struct Basis {
    /// The pictures that each added a direction, in order.
    pivots: Vec<u8>,
    /// The values in a picture.
    pub features: usize,
    /// The pivots' coordinates: a lower triangle.
    triangle: Vec<Vec<f64>>,
}

impl Basis {
    /// With the coordinates of the pictures themselves. `None` if they are all black.
    pub fn of(bytes: &[u8], features: usize) -> Option<(Self, Vec<Vec<f64>>)> {
        let count = bytes.len() / features;
        let gram = byte_gram(bytes, bytes, features);
        // The squared distance of each picture from the span of the pivots so far.
        let mut unexplained: Vec<_> = (0..count).map(|index| gram[index * count + index]).collect();
        let threshold = NEGLIGIBLE * unexplained.iter().copied().fold(0.0, f64::max);
        let (mut coordinates, mut pivots) = (vec![Vec::new(); count], Vec::new());
        loop {
            let pivot = (0..count).max_by(|&a, &b| unexplained[a].total_cmp(&unexplained[b]))?;
            if unexplained[pivot] <= threshold {
                break;
            }
            let (of_pivot, distance) = (coordinates[pivot].clone(), unexplained[pivot].sqrt());
            for (index, row) in coordinates.iter_mut().enumerate() {
                let is_explained = unexplained[index] <= threshold;
                let along = if is_explained {
                    0.0
                } else {
                    (gram[pivot * count + index] - dot(row, &of_pivot)) / distance
                };
                row.push(along);
                unexplained[index] -= along * along;
            }
            unexplained[pivot] = 0.0;
            pivots.push(pivot);
        }
        let triangle = pivots.iter().map(|&pivot| coordinates[pivot].clone()).collect();
        let basis = Self { pivots: select_rows(bytes, features, &pivots), features, triangle };
        (!pivots.is_empty()).then_some((basis, coordinates))
    }

    pub fn dimensions(&self) -> usize {
        self.triangle.len()
    }

    /// Other pictures' coordinates. What lies outside the span meets only zero weights.
    pub fn project(&self, bytes: &[u8]) -> Vec<Vec<f64>> {
        let products = byte_gram(bytes, &self.pivots, self.features);
        products.chunks(self.dimensions()).map(|products| self.coordinates(products)).collect()
    }

    /// The coordinates of a vector, from its dot products with the pivots.
    fn coordinates(&self, products: &[f64]) -> Vec<f64> {
        let mut row = Vec::with_capacity(products.len());
        for (index, (product, pivot)) in products.iter().zip(&self.triangle).enumerate() {
            row.push((product - dot(&row, pivot)) / pivot[index]);
        }
        row
    }

    /// Turns rows of weights on pixels into rows of weights on coordinates.
    pub fn to_coordinate_weights(&self, weights: &[f32]) -> Vec<f32> {
        let project = |weights: &[f32]| {
            let with_pivot = |pixels: &[u8]| {
                pixels
                    .iter()
                    .zip(weights)
                    .map(|(&pixel, &weight)| f64::from(pixel) * f64::from(weight))
                    .sum()
            };
            self.coordinates(&self.pivots.chunks(self.features).map(with_pivot).collect::<Vec<_>>())
        };
        weights
            .par_chunks(self.features)
            .flat_map_iter(project)
            .map(|weight| weight as f32)
            .collect()
    }

    /// Turns rows of weights on coordinates into rows of weights on pixels.
    pub fn to_pixel_weights(&self, weights: &[f32]) -> Vec<f32> {
        let expand = |weights: &[f32]| {
            let mut rest: Vec<f64> = weights.iter().map(|&weight| weight.into()).collect();
            let mut sums = vec![0.0; self.features];
            for (index, (pivot, pixels)) in
                self.triangle.iter().zip(self.pivots.chunks(self.features)).enumerate().rev()
            {
                let amount = rest[index] / pivot[index];
                rest.iter_mut()
                    .zip(&pivot[..index])
                    .for_each(|(rest, along)| *rest -= amount * along);
                sums.iter_mut()
                    .zip(pixels)
                    .for_each(|(sum, &pixel)| *sum += amount * f64::from(pixel));
            }
            sums.into_iter().map(|sum| sum as f32)
        };
        weights.par_chunks(self.triangle.len()).flat_map_iter(expand).collect()
    }
}

/// Over the length of `short`. Four separate sums let the compiler use vectors.
fn dot(short: &[f64], long: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (short.as_chunks::<4>(), long[..short.len()].as_chunks::<4>());
    let sums = a
        .iter()
        .zip(b)
        .fold([0.0; 4], |sums, (a, b)| std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]));
    sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)).sum()
}
