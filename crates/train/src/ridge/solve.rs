//! Ridge regression, with what it would answer for each group had it been fitted without that one.
//!
//! If `H` takes the labels to the fitted values, a group's held-out errors are its ordinary ones
//! times the inverse of its block of `I - H`. The system that is solved has the size of the pictures
//! or of the features, whichever are fewer, so for many pictures the time is linear in them.

use std::ops::Range;

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::linalg::solvers::Solve;
use faer::{Accum, Mat, MatRef};
use purr_models::in_batches;
use purr_pictures::check_memory;

use super::design::Design;
use super::gram::Gram;
use crate::{Error, Result};

/// Rows of X that are held at a time, where there are more pictures than features.
const ROWS_AT_ONCE: usize = 512;

pub struct Ridge<'a> {
    pub design: Design<'a>,
    /// `X X^T` or `X^T X`, whichever is smaller.
    gram: Gram,
    /// `X^T Y`, with the second.
    moments: Option<Mat<f64>>,
}

pub struct Solution {
    pub penalty: f64,
    /// For each picture in the first form, else for each feature.
    coefficients: Mat<f64>,
    /// Each row's held-out score for each class, and its weighted squared error.
    pub held_out: Vec<f32>,
    pub losses: Vec<f64>,
}

impl Solution {
    pub fn loss(&self) -> f64 {
        self.losses.iter().sum::<f64>() / self.losses.len() as f64
    }
}

impl<'a> Ridge<'a> {
    pub fn new(design: Design<'a>) -> Result<Self> {
        let (rows, columns, classes) =
            (design.examples.len(), design.columns.len(), design.sample.classes);
        let squares =
            if rows <= columns { 4 * rows + columns } else { 3 * columns / 2 + 2 * ROWS_AT_ONCE };
        check_memory(
            8 * (squares * rows.min(columns) + 2 * rows * classes) as u64,
            "solving the head",
        )?;
        let (gram, moments) = if rows <= columns {
            let inputs = design.inputs(0..rows)?;
            (inputs.transpose() * &inputs, None)
        } else {
            let (mut gram, mut moments) =
                (Mat::zeros(columns, columns), Mat::zeros(columns, classes));
            for rows in in_batches(rows, ROWS_AT_ONCE) {
                let inputs = design.inputs(rows.clone())?;
                let (whole, threads) =
                    (BlockStructure::Rectangular, faer::get_global_parallelism());
                let lower = BlockStructure::TriangularLower;
                matmul(
                    &mut gram,
                    lower,
                    Accum::Add,
                    &inputs,
                    whole,
                    inputs.transpose(),
                    whole,
                    1.0,
                    threads,
                );
                moments += &inputs * design.targets(rows);
            }
            (gram, Some(moments))
        };
        Ok(Self { design, gram: Gram::new(gram), moments })
    }

    pub fn solve(&mut self, penalty: f64) -> Result<Solution> {
        self.gram.factor(penalty).map_err(|_| Error::Unsolvable { penalty })?;
        let groups = self.design.sample.groups;
        let mut solution = Solution {
            penalty,
            coefficients: Mat::new(),
            held_out: Vec::new(),
            losses: Vec::new(),
        };

        let Some(moments) = &self.moments else {
            // Here I - H is the inverse times the penalty, but for the intercept's part.
            let inverse = self.gram.inverse();
            solution.coefficients = &inverse * self.design.targets(0..inverse.nrows());
            let errors = &solution.coefficients * penalty;
            for rows in places(groups) {
                let block = inverse.get(rows.clone(), rows.clone()) * penalty;
                let roots = self.design.intercept(rows.clone());
                let errors = solved(block - roots.transpose() * &roots, errors.get(rows, ..));
                self.record(errors, &mut solution);
            }
            return Ok(solution);
        };
        solution.coefficients = self.gram.solve(moments.clone());
        for groups in in_bundles(groups) {
            let first = solution.losses.len();
            let rows = first..first + groups.iter().map(Vec::len).sum::<usize>();
            let mut inputs = self.design.inputs(rows.clone())?;
            let errors =
                self.design.targets(rows.clone()) - inputs.transpose() * &solution.coefficients;
            // Afterwards, H is the products of these columns.
            self.gram.whiten(&mut inputs);
            let inputs = faer::concat![[inputs], [self.design.intercept(rows)]];
            for rows in places(groups) {
                let errors = without(inputs.get(.., rows.clone()), errors.get(rows, ..));
                self.record(errors, &mut solution);
            }
        }
        Ok(solution)
    }

    /// `[columns, classes]`, on the standardized features.
    pub fn weights(&self, solution: &Solution) -> Result<Mat<f64>> {
        Ok(match self.moments {
            Some(_) => solution.coefficients.clone(),
            None => self.design.inputs(0..self.design.examples.len())? * &solution.coefficients,
        })
    }

    /// Adds the next group, given its held-out `errors`.
    fn record(&self, errors: Mat<f64>, solution: &mut Solution) {
        let (weights, first) = (&self.design.weights, solution.losses.len());
        let root = |row: usize| weights[first + row].sqrt();
        for (row, errors) in errors.row_iter().enumerate() {
            solution.losses.push(errors.squared_norm_l2());
            let score = |(class, error): (usize, &f64)| {
                (self.design.target(first + row, class) - error / root(row)) as f32
            };
            solution.held_out.extend(errors.iter().enumerate().map(score));
        }
    }
}

/// A group's held-out errors, where its block of `H` is the products of its `columns`.
fn without(columns: MatRef<f64>, errors: MatRef<f64>) -> Mat<f64> {
    let identity = |size| Mat::<f64>::identity(size, size);
    let (features, pictures) = columns.shape();
    if pictures <= features {
        return solved(identity(pictures) - columns.transpose() * columns, errors);
    }
    // By Woodbury's identity, a long video needs no system the size of its frames.
    let block = identity(features) - columns * columns.transpose();
    errors + columns.transpose() * solved(block, (columns * errors).as_ref())
}

fn solved(mut block: Mat<f64>, errors: MatRef<f64>) -> Mat<f64> {
    // This keeps the block invertible where one group is all that there is.
    (0..block.nrows()).for_each(|at| block[(at, at)] += 1e-12);
    if block.nrows() == 1 { errors / block[(0, 0)] } else { block.partial_piv_lu().solve(errors) }
}

/// Runs of whole groups, each of about [`ROWS_AT_ONCE`] rows.
fn in_bundles(groups: &[Vec<usize>]) -> impl Iterator<Item = &[Vec<usize>]> {
    let mut rows = 0;
    groups.split_inclusive(move |group| {
        rows = if rows >= ROWS_AT_ONCE { group.len() } else { rows + group.len() };
        rows >= ROWS_AT_ONCE
    })
}

/// The rows of each group, counted from the first of them.
pub fn places(groups: &[Vec<usize>]) -> impl Iterator<Item = Range<usize>> {
    groups.iter().scan(0, |end, group| {
        *end += group.len();
        Some(*end - group.len()..*end)
    })
}

#[cfg(test)]
mod tests {
    use rand::rngs::ChaCha8Rng;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::features::Features;
    use crate::ridge::design::Sample;

    /// Really fits without each group, by the normal equations with a column of ones.
    fn by_refitting(design: &Design, penalty: f64) -> Vec<f64> {
        let (rows, columns) = (design.examples.len(), design.columns.len());
        let inputs = design.inputs(0..rows).unwrap();
        let x = Mat::from_fn(rows, columns + 1, |row, at| {
            if at < columns { inputs[(at, row)] / design.weights[row].sqrt() } else { 1.0 }
        });
        let y = Mat::from_fn(rows, design.sample.classes, |row, class| {
            f64::from(design.labels[row] as usize == class)
        });
        let ridge = Mat::from_fn(columns + 1, columns + 1, |a, b| {
            penalty * f64::from(a == b && a < columns)
        });
        let answers = places(design.sample.groups).flat_map(|group| {
            let kept = Mat::from_fn(columns + 1, rows, |at, row| {
                x[(row, at)] * design.weights[row] * f64::from(!group.contains(&row))
            });
            let answers =
                x.get(group, ..) * (&kept * &x + &ridge).partial_piv_lu().solve(&kept * &y);
            answers.row_iter().flat_map(|row| row.iter().copied()).collect::<Vec<_>>()
        });
        answers.collect()
    }

    #[test]
    fn held_out_answers_are_those_of_fitting_without_the_group() {
        for seed in 0..20 {
            let rng = &mut ChaCha8Rng::seed_from_u64(seed);
            // More pictures than features and the reverse, groups larger than either, and several blocks.
            let (counts, widths) =
                [(12..50, 4..60), (12..50, 4..8), (70..160, 70..160)][seed as usize % 3].clone();
            let (count, width, classes) =
                (rng.random_range(counts), rng.random_range(widths), rng.random_range(2..5));
            let values = (0..count * width).map(|_| rng.random_range(-1.0..3.0)).collect();
            let features = &Features::of_values(values, width);
            let labels: Vec<_> = (0..count).map(|_| rng.random_range(0..classes as u32)).collect();
            let indices: Vec<_> = (0..count).rev().collect();
            let groups: Vec<_> = indices.chunks(rng.random_range(1..11)).map(Vec::from).collect();
            let sample = Sample {
                features,
                labels: &labels,
                classes,
                labelling: &Default::default(),
                groups: &groups,
                is_balanced: rng.random(),
            };

            let mut ridge = Ridge::new(Design::new(sample, &[0..2, 3..width]).unwrap()).unwrap();
            ridge.solve(7.0).unwrap();
            let (found, expected) =
                (ridge.solve(0.3).unwrap().held_out, by_refitting(&ridge.design, 0.3));
            assert_eq!(found.len(), expected.len());
            assert!(
                found.iter().zip(expected).all(|(&a, b)| (f64::from(a) - b).abs() < 1e-4),
                "seed {seed}"
            );
        }
    }
}
