//! The steps after a product (scale, bias, shortcut, activation), in one pass while it is in cache.

use super::columns::{column_sums, rows_of};
use super::matrix::{Block, Matrix, MatrixMut};
use super::simd::*;
use super::threads::{MEMORY_COST, Shares, pieces, total};
use super::tile_writer::TileWriter;
use crate::Activation;

#[derive(Clone, Copy, Default)]
pub struct CpuEpilogue<'a> {
    pub scale: Option<&'a [f32]>,
    pub bias: Option<&'a [f32]>,
    /// Shaped like the whole result.
    pub shortcut: Option<Matrix<'a>>,
    pub activation: Activation,
    /// Whether a tile's GELU may be [`gelu::rough`].
    pub is_rough: bool,
}

impl CpuEpilogue<'_> {
    /// For a `block` that holds its sums.
    pub fn apply(&self, block: &mut Block) {
        let has_terms = self.scale.is_some() || self.bias.is_some() || self.shortcut.is_some();
        if !has_terms && self.activation == Activation::None {
            return;
        }
        let exact = Self { is_rough: false, ..*self };
        // As many rows as stay in the first-level cache while their strips are written.
        let at_once = (4096 / block.columns.len()).max(8);
        vectorized!(simd => for rows in pieces(block.rows.clone(), at_once) {
            for columns in pieces(block.columns.clone(), 4 * lanes(simd)) {
                let strip = &mut block.part(rows.clone(), columns);
                match strip.columns.len().div_ceil(lanes(simd)) {
                    1 => TileWriter::<_, 1>::new(simd, &exact, strip).rewrite::<4>(),
                    2 => TileWriter::<_, 2>::new(simd, &exact, strip).rewrite::<2>(),
                    _ => TileWriter::<_, 4>::new(simd, &exact, strip).rewrite::<2>(),
                }
            }
        })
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
