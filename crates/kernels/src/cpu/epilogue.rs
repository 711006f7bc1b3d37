//! The steps after a product (scale, bias, shortcut, activation), in one pass while it is in cache.

use std::borrow::Cow;
use std::ops::Range;

use super::columns::{column_sums, rows_of};
use super::gelu;
use super::matrix::{Block, Matrix, MatrixMut};
use super::memory::LINE;
use super::simd::*;
use super::threads::{MEMORY_COST, Shares, pieces, total};
use crate::Activation;

#[derive(Clone, Copy, Default)]
pub struct CpuEpilogue<'a> {
    pub scale: Option<&'a [f32]>,
    pub bias: Option<&'a [f32]>,
    /// Shaped like the whole result.
    pub shortcut: Option<Matrix<'a>>,
    pub activation: Activation,
}

impl CpuEpilogue<'_> {
    pub fn apply(&self, block: &mut Block) {
        let has_terms = self.scale.is_some() || self.bias.is_some() || self.shortcut.is_some();
        if has_terms || self.activation != Activation::None {
            // The common ones get a loop of their own, with no choice left in it.
            vectorized!(simd => match self.activation {
                Activation::None => self.apply_vectors(simd, Activation::None, block),
                Activation::Relu => self.apply_vectors(simd, Activation::Relu, block),
                Activation::HardSwish => self.apply_vectors(simd, Activation::HardSwish, block),
                Activation::GeluTanh => self.apply_vectors(simd, Activation::GeluTanh, block),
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

    #[inline(always)]
    fn apply_vectors<S: Simd>(&self, simd: S, activation: Activation, block: &mut Block) {
        let ([rows, columns], span) = (block.target.dims(), block.columns.clone());
        // Short rows that follow each other in memory are joined, so that they fill whole vectors.
        let is_whole = self.shortcut.is_none_or(|shortcut| shortcut.dims()[1] == columns);
        let joins = is_whole && block.target.is_contiguous() && columns < 8 * LINE && rows > LINE;
        let joined = if joins { LINE } else { 1 };
        let [scales, biases] =
            [(self.scale, 1.0), (self.bias, 0.0)].map(|(all, neutral)| match all {
                Some(all) if !joins => Cow::Borrowed(&all[span.clone()]),
                Some(all) => all[span.clone()].repeat(joined).into(),
                None => vec![neutral; joined * columns].into(),
            });
        for rows in pieces(0..rows, joined) {
            let in_whole = block.rows.start + rows.start..block.rows.start + rows.end;
            let target = block.target.joined_rows(rows);
            let shortcut = self.shortcut.map(|all| all.block(in_whole, span.clone()).joined_rows());
            let len = target.len();
            let terms = [&scales[..len], &biases[..len]];
            let whole = len - len % lanes(simd);
            for at in (0..whole / lanes(simd)).map(|vector| vector * lanes(simd)) {
                apply_to_vector(simd, activation, terms, shortcut, target, at..at + lanes(simd));
            }
            if whole < len {
                apply_to_vector(simd, activation, terms, shortcut, target, whole..len);
            }
        }
    }
}

#[inline(always)]
fn apply_to_vector<S: Simd>(
    simd: S,
    activation: Activation,
    [scales, biases]: [&[f32]; 2],
    shortcut: Option<&[f32]>,
    values: &mut [f32],
    span: Range<usize>,
) {
    let (scale, bias) = (load(simd, &scales[span.clone()]), load(simd, &biases[span.clone()]));
    let mut x = load(simd, &values[span.clone()]).mul_add(scale, bias);
    if let Some(shortcut) = shortcut {
        x += load(simd, &shortcut[span.clone()]);
    }
    store(simd, activate(simd, activation, x), &mut values[span]);
}

#[inline(always)]
fn activate<S: Simd>(simd: S, activation: Activation, x: Vector<S>) -> Vector<S> {
    match activation {
        Activation::None => x,
        Activation::Relu => relu(simd, x),
        Activation::HardSigmoid => hard_sigmoid::<S>(x),
        Activation::HardSwish => x * hard_sigmoid::<S>(x),
        Activation::Gelu => gelu::exact(simd, x).0,
        Activation::GeluTanh => gelu::by_tanh(simd, x).0,
    }
}

#[inline(always)]
fn hard_sigmoid<S: Simd>(x: Vector<S>) -> Vector<S> {
    x.mul_add(1.0 / 6.0, 0.5).max(0.0).min(1.0)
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
