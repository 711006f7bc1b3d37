//! The steps after a product (scale, bias, shortcut, activation), in one pass while it is in cache.

use std::ops::Range;

use super::columns::{column_sums, rows_of};
use super::gelu;
use super::matrix::{Block, Matrix, MatrixMut, Tile, each_in};
use super::memory::{LINE, prefetch};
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
    /// Whether a tile's GELU may be [`gelu::rough`].
    pub is_rough: bool,
}

impl<'a> CpuEpilogue<'a> {
    /// For a `strip` of the result that is at most so many `VECTORS` wide.
    #[inline(always)]
    pub fn tile_writer<'b, S: Simd, const VECTORS: usize>(
        &self,
        simd: S,
        strip: &'b mut Block,
    ) -> TileWriter<'b, S, VECTORS>
    where
        'a: 'b,
    {
        let (rows, columns) = (strip.rows.clone(), strip.columns.clone());
        assert!(columns.len() <= VECTORS * lanes(simd));
        let [mut scales, mut biases] = [[splat(simd, 1.0); VECTORS], [splat(simd, 0.0); VECTORS]];
        unrolled!(for v in ..VECTORS {
            let span = columns.end.min(columns.start + v * lanes(simd))..columns.end;
            if let Some(all) = self.scale {
                scales[v] = load(simd, &all[span.clone()]);
            }
            if let Some(all) = self.bias {
                biases[v] = load(simd, &all[span]);
            }
        });
        TileWriter {
            simd,
            scales,
            biases,
            is_affine: self.scale.is_some() || self.bias.is_some(),
            shortcut: self.shortcut.map(|all| all.block(rows.clone(), columns.clone())),
            target: strip.target.block(0..rows.len(), 0..columns.len()),
            top: rows.start,
            activation: self.activation,
            is_rough: self.is_rough,
        }
    }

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
                    1 => exact.tile_writer::<_, 1>(simd, strip).rewrite::<4>(),
                    2 => exact.tile_writer::<_, 2>(simd, strip).rewrite::<2>(),
                    _ => exact.tile_writer::<_, 4>(simd, strip).rewrite::<2>(),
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

/// An epilogue's terms for some columns, and where those go.
pub struct TileWriter<'a, S: Simd, const VECTORS: usize> {
    simd: S,
    scales: [Vector<S>; VECTORS],
    biases: [Vector<S>; VECTORS],
    is_affine: bool,
    shortcut: Option<Matrix<'a>>,
    target: MatrixMut<'a>,
    /// The target's first row, in the whole result.
    top: usize,
    activation: Activation,
    is_rough: bool,
}

impl<S: Simd, const VECTORS: usize> TileWriter<'_, S, VECTORS> {
    #[inline(always)]
    pub fn rows(&self) -> Range<usize> {
        self.top..self.top + self.target.dims()[0]
    }

    /// The CPU does not foresee a walk down columns. These arrive while it multiplies.
    #[inline(always)]
    pub fn prefetch<const HEIGHT: usize>(&self, top: usize) {
        let shortcut = self.shortcut.map(|all| (all.start(), all.strides()[0]));
        for place in [Some(self.target.place()), shortcut] {
            let Some((start, stride)) = place else { continue };
            unrolled!(for row in ..HEIGHT {
                let row = start.wrapping_add((top - self.top + row) * stride);
                for line in 0..(VECTORS * lanes(self.simd)).div_ceil(LINE) {
                    prefetch(row.wrapping_add(line * LINE));
                }
            });
        }
    }

    /// Writes the rows from `top` on, or as many as there are, from their `sums`.
    #[inline(always)]
    pub fn write<const HEIGHT: usize>(&mut self, top: usize, mut sums: Tile<S, HEIGHT, VECTORS>) {
        let (simd, top) = (self.simd, top - self.top);
        if self.is_affine {
            each_in!(sums: HEIGHT x VECTORS, |x, _, v| x.mul_add(self.scales[v], self.biases[v]));
        }
        if let Some(shortcut) = self.shortcut {
            let shortcut = shortcut.tile::<S, HEIGHT, VECTORS>(simd, top);
            each_in!(sums: HEIGHT x VECTORS, |x, row, v| x + shortcut[row][v]);
        }
        match self.activation {
            Activation::None => (),
            Activation::Relu => each_in!(sums: HEIGHT x VECTORS, |x, _, _| relu(simd, x)),
            Activation::HardSwish => {
                each_in!(sums: HEIGHT x VECTORS, |x, _, _| x * hard_sigmoid::<S>(x))
            }
            Activation::Gelu | Activation::GeluTanh if self.is_rough => {
                each_in!(sums: HEIGHT x VECTORS, |x, _, _| gelu::rough(simd, x))
            }
            rare => {
                let mut copy = sums;
                activate(simd, rare, copy.as_flattened_mut());
                sums = copy;
            }
        }
        self.target.store_tile(simd, top, sums);
    }

    /// For a target that holds its sums.
    #[inline(always)]
    fn rewrite<const HEIGHT: usize>(&mut self) {
        for top in self.rows().step_by(HEIGHT) {
            let sums = self.target.tile::<S, HEIGHT, VECTORS>(self.simd, top - self.top);
            self.write(top, sums);
        }
    }
}

/// Out of line, since these are long, or seldom used.
#[inline(never)]
fn activate<S: Simd>(simd: S, activation: Activation, values: &mut [Vector<S>]) {
    simd.vectorize(
        #[inline(always)]
        || {
            for x in values {
                *x = match activation {
                    Activation::Gelu => gelu::exact(simd, *x).0,
                    Activation::GeluTanh => gelu::by_tanh(simd, *x).0,
                    Activation::HardSigmoid => hard_sigmoid::<S>(*x),
                    _ => unreachable!("the others are inline"),
                };
            }
        },
    )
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
