//! The steps after a product (scale, bias, shortcut, activation), in one pass while it is in cache.

use super::columns::{column_sums, rows_of};
use super::matrix::{Block, Matrix, MatrixMut};
use super::simd::*;
use super::threads::{MEMORY_COST, Shares, pieces, total};
use crate::Activation;

#[derive(Clone, Copy, Default)]
pub struct Epilogue<'a> {
    pub scale: Option<&'a [f32]>,
    pub bias: Option<&'a [f32]>,
    /// Shaped like the whole result.
    pub shortcut: Option<Matrix<'a>>,
    pub activation: Activation,
}

impl Epilogue<'_> {
    pub fn apply(&self, block: &mut Block) {
        let has_terms = self.scale.is_some() || self.bias.is_some() || self.shortcut.is_some();
        if has_terms || self.activation != Activation::None {
            // The common ones get a loop of their own, with no choice left in it.
            vectorized!(simd => match self.activation {
                Activation::None => self.apply_vectors(simd, Activation::None, block),
                Activation::Relu => self.apply_vectors(simd, Activation::Relu, block),
                Activation::HardSwish => self.apply_vectors(simd, Activation::HardSwish, block),
                other => self.apply_vectors(simd, other, block),
            })
        }
    }

    /// For whole rows of the result, of which `values` starts at `first_row`.
    pub fn apply_to_rows(&self, values: &mut [f32], first_row: usize, columns: usize) {
        let rows = first_row..first_row + values.len() / columns;
        self.apply(&mut Block {
            rows,
            columns: 0..columns,
            target: MatrixMut::new(values, columns),
        });
    }

    /// Down a few rows at a time, so that the scale and bias stay in registers.
    #[inline(always)]
    fn apply_vectors<S: Simd>(&self, simd: S, activation: Activation, block: &mut Block) {
        let (first_row, columns) = (block.rows.start, block.columns.clone());
        // A row's last vector may reach into the next row, and loading that soon after stalls the CPU.
        let gap = lanes(simd).div_ceil(columns.len());
        for rows in pieces(0..block.rows.len(), 8 * gap) {
            for at in (0..columns.len()).step_by(lanes(simd)) {
                let span = columns.start + at..columns.end;
                let (mut scale, mut bias) = (splat(simd, 1.0), splat(simd, 0.0));
                if let Some(scales) = self.scale {
                    scale = load(simd, &scales[span.clone()]);
                }
                if let Some(biases) = self.bias {
                    bias = load(simd, &biases[span.clone()]);
                }
                for mut row in rows.start..rows.start + gap {
                    while row < rows.end {
                        let target = &mut block.target.row(row)[at..];
                        let mut x = load(simd, target).mul_add(scale, bias);
                        if let Some(shortcut) = &self.shortcut {
                            x += load(simd, &shortcut.row(first_row + row)[span.clone()]);
                        }
                        store(simd, activate(simd, activation, x), target);
                        row += gap;
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn activate<S: Simd>(simd: S, activation: Activation, x: Vector<S>) -> Vector<S> {
    match activation {
        Activation::None => x,
        Activation::Relu => relu(simd, x),
        Activation::HardSigmoid => hard_sigmoid::<S>(x),
        Activation::HardSwish => x * hard_sigmoid::<S>(x),
        Activation::Gelu => gelu(simd, x),
    }
}

#[inline(always)]
fn hard_sigmoid<S: Simd>(x: Vector<S>) -> Vector<S> {
    x.mul_add(1.0 / 6.0, 0.5).max(0.0).min(1.0)
}

/// `x` times the normal distribution function, by formula 7.1.26 of Abramowitz and Stegun.
#[inline(always)]
fn gelu<S: Simd>(simd: S, x: Vector<S>) -> Vector<S> {
    let z = x.abs() * std::f32::consts::FRAC_1_SQRT_2;
    let t = splat(simd, 1.0) / z.mul_add(0.327_591_1, 1.0);
    let mut series = splat(simd, 1.061_405_4);
    for coefficient in [-1.453_152, 1.421_413_7, -0.284_496_74, 0.254_829_6] {
        series = series.mul_add(t, coefficient);
    }
    let tail = series * t * exp_of_negative(simd, -(z * z)) * 0.5;
    relu(simd, x) - x.abs() * tail
}

/// The backward pass of ReLU, in place, given its output. Returns the sum of each column.
pub fn relu_backward(gradient: &mut [f32], output: &[f32], columns: usize) -> Vec<f32> {
    let shares = Shares::new(gradient.len() / columns, gradient.len() * MEMORY_COST);
    total(shares.fill(gradient, columns, |rows, gradient| {
        let output = rows_of(output, &rows, columns);
        vectorized!(simd => column_sums(simd, [rows.len(), columns], #[inline(always)] |span, _| {
            let kept = where_positive(simd, stream(simd, &output[span.clone()]), stream(simd, &gradient[span.clone()]));
            store(simd, kept, &mut gradient[span]);
            [kept]
        }))
    }))
}

/// The sum of each column: the gradient of a bias.
pub fn bias_backward(gradient: &[f32], columns: usize) -> Vec<f32> {
    total(Shares::new(gradient.len() / columns, gradient.len() * MEMORY_COST).run(|rows| {
        let gradient = rows_of(gradient, &rows, columns);
        vectorized!(simd => column_sums(simd, [rows.len(), columns], #[inline(always)] |span, _| {
            [stream(simd, &gradient[span])]
        }))
    }))
}
