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
    /// Whether a tile's GELU may be [`gelu::rough`].
    pub is_rough: bool,
}

/// Compiles `$work` for each common activation, so that its loops have no choice left in them.
macro_rules! specialized {
    ($activation:expr, $fixed:ident => $work:expr) => {
        specialized!($activation, $fixed => $work; None Relu HardSwish Gelu GeluTanh)
    };
    ($activation:expr, $fixed:ident => $work:expr; $($common:ident)*) => {
        match $activation {
            $(Activation::$common => { let $fixed = Activation::$common; $work })*
            $fixed => $work,
        }
    };
}

impl CpuEpilogue<'_> {
    /// Writes a `block` from its `sums`, which lie apart. It must have a scale and a bias.
    #[inline(always)]
    pub fn write_tile<S: Simd, const WIDTH: usize>(
        &self,
        simd: S,
        sums: &[[f32; WIDTH]],
        block: &mut Block,
    ) {
        match self.activation {
            Activation::Gelu | Activation::GeluTanh if self.is_rough => self.write_rows(
                simd,
                sums,
                block,
                #[inline(always)]
                |x| gelu::rough(simd, x),
            ),
            activation => specialized!(activation, fixed => {
                self.write_rows(simd, sums, block, #[inline(always)] |x| activate(simd, fixed, x))
            }),
        }
    }

    #[inline(always)]
    fn write_rows<S: Simd, const WIDTH: usize>(
        &self,
        simd: S,
        sums: &[[f32; WIDTH]],
        block: &mut Block,
        activate: impl Fn(Vector<S>) -> Vector<S>,
    ) {
        let span = block.columns.clone();
        let terms =
            [self.scale, self.bias].map(|all| &all.expect("the caller gives both")[span.clone()]);
        for (index, (row, sums)) in block.rows.clone().zip(sums).enumerate() {
            let target = block.target.row(index);
            let shortcut = self.shortcut.map(|all| &all.row(row)[span.clone()]);
            // A whole tile's loop has a length that the compiler knows.
            if span.len() == WIDTH {
                for at in (0..WIDTH / lanes(simd)).map(|vector| vector * lanes(simd)) {
                    let span = at..at + lanes(simd);
                    store(
                        simd,
                        activate(with_terms(simd, terms, shortcut, sums, span.clone())),
                        &mut target[span],
                    );
                }
            } else {
                for span in pieces(0..span.len(), lanes(simd)) {
                    store(
                        simd,
                        activate(with_terms(simd, terms, shortcut, sums, span.clone())),
                        &mut target[span],
                    );
                }
            }
        }
    }

    pub fn apply(&self, block: &mut Block) {
        let has_terms = self.scale.is_some() || self.bias.is_some() || self.shortcut.is_some();
        if has_terms || self.activation != Activation::None {
            vectorized!(simd => specialized!(self.activation, fixed => self.apply_vectors(simd, fixed, block)))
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
                let span = at..at + lanes(simd);
                store(
                    simd,
                    activate(
                        simd,
                        activation,
                        with_terms(simd, terms, shortcut, target, span.clone()),
                    ),
                    &mut target[span],
                );
            }
            if whole < len {
                store(
                    simd,
                    activate(
                        simd,
                        activation,
                        with_terms(simd, terms, shortcut, target, whole..len),
                    ),
                    &mut target[whole..],
                );
            }
        }
    }
}

#[inline(always)]
fn with_terms<S: Simd>(
    simd: S,
    [scales, biases]: [&[f32]; 2],
    shortcut: Option<&[f32]>,
    values: &[f32],
    span: Range<usize>,
) -> Vector<S> {
    let (scale, bias) = (load(simd, &scales[span.clone()]), load(simd, &biases[span.clone()]));
    let mut x = load(simd, &values[span.clone()]).mul_add(scale, bias);
    if let Some(shortcut) = shortcut {
        x += load(simd, &shortcut[span]);
    }
    x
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
