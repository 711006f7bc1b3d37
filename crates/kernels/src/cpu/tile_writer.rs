//! Applying an epilogue to tiles, on their way from the registers to the result.

use std::ops::Range;

use super::epilogue::CpuEpilogue;
use super::gelu;
use super::matrix::{Block, Matrix, MatrixMut};
use super::memory::{LINE, prefetch};
use super::simd::*;
use super::tile::{Tile, each_in};
use crate::Activation;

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

impl<'a, S: Simd, const VECTORS: usize> TileWriter<'a, S, VECTORS> {
    /// For a `strip` of the result that is at most so many `VECTORS` wide.
    #[inline(always)]
    pub fn new(simd: S, epilogue: &CpuEpilogue<'a>, strip: &'a mut Block) -> Self {
        let (rows, columns) = (strip.rows.clone(), strip.columns.clone());
        assert!(columns.len() <= VECTORS * lanes(simd));
        let [mut scales, mut biases] = [[splat(simd, 1.0); VECTORS], [splat(simd, 0.0); VECTORS]];
        unrolled!(for v in ..VECTORS {
            let span = columns.end.min(columns.start + v * lanes(simd))..columns.end;
            if let Some(all) = epilogue.scale {
                scales[v] = load(simd, &all[span.clone()]);
            }
            if let Some(all) = epilogue.bias {
                biases[v] = load(simd, &all[span]);
            }
        });
        Self {
            simd,
            scales,
            biases,
            is_affine: epilogue.scale.is_some() || epilogue.bias.is_some(),
            shortcut: epilogue.shortcut.map(|all| all.block(rows.clone(), columns.clone())),
            target: strip.target.block(0..rows.len(), 0..columns.len()),
            top: rows.start,
            activation: epilogue.activation,
            is_rough: epilogue.is_rough,
        }
    }

    #[inline(always)]
    pub fn rows(&self) -> Range<usize> {
        self.top..self.top + self.target.dims()[0]
    }

    /// The CPU does not foresee a walk down columns. These arrive while it multiplies.
    #[inline(always)]
    pub fn prefetch<const HEIGHT: usize>(&self, top: usize) {
        let (target, stride) = self.target.place();
        let shortcut = self.shortcut.map(|all| (all.start(), all.strides()[0]));
        for place in [Some((target.cast_const(), stride)), shortcut] {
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
    pub fn rewrite<const HEIGHT: usize>(&mut self) {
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
