//! Products whose left matrix is mostly zero, as handwriting is and as ReLU leaves it, which skip the zeros.
//!
//! Each value that is not zero adds one row of a panel to one row of the result. That loads a
//! vector for every multiply-add, so it pays only from a panel in the first-level cache.

use std::ops::Range;

use super::matrix::{Block, Matrix, MatrixMut};
use super::memory::{LINE, Scratch, arbitrary, prefetch};
use super::pack::pack;
use super::product::Cut;
use super::simd::*;
use super::threads::{even_ranges, in_parallel, pieces, shares_for};

/// The vectors in a panel's row: enough independent sums to keep the CPU busy.
const VECTORS: usize = 8;
/// The rows of a panel: one for each bit of a mask.
const DEPTH: usize = 64;

/// The time that skipping the zeros of `left` would take for so many `columns` of result, where the
/// dense product takes 1. The terms were fitted with AVX-512, and lean towards the dense product.
pub fn cost<T: Number>(left: Matrix<T>, columns: usize) -> f32 {
    let width = VECTORS * lanes_here();
    let if_empty =
        14.0 / left.dims()[1].min(DEPTH) as f32 * (width as f32 / columns as f32).max(1.0);
    // A narrow panel takes as long as a whole one, since each sum waits for its last multiply-add.
    let if_full = 1.2 * columns.next_multiple_of(width) as f32 / columns as f32;
    if if_empty < 1.0 { if_empty + if_full * filled_share(left) } else { if_empty }
}

/// What [`transposed_product`] adds to [`cost`].
pub fn transposing_cost<T: Number>(left: Matrix<T>) -> f32 {
    8.0 / left.dims()[1] as f32
}

/// The share of the values that are not zero, judged by a thousand spread evenly over the matrix.
fn filled_share<T: Number>(matrix: Matrix<T>) -> f32 {
    const RUNS: usize = 64;
    let matrix = if matrix.has_whole_rows() { matrix } else { matrix.transposed() };
    let [rows, columns] = matrix.dims();
    let len = columns.min(LINE);
    let filled_in = |run: usize| {
        let start = run * 27 % RUNS * (columns - len) / (RUNS - 1);
        let values = &matrix.row(run * rows / RUNS)[start..start + len];
        values.iter().filter(|&&value| value.into() != 0.0).count()
    };
    (0..RUNS).map(filled_in).sum::<usize>() as f32 / (RUNS * len) as f32
}

fn lanes_here() -> usize {
    vectorized!(simd => lanes(simd))
}

/// `left x right` on all threads. `then` sees each block of the result while it is in cache.
pub fn product<L: Number, R: Number>(
    left: Matrix<L>,
    right: Matrix<R>,
    cut: Cut,
    then: impl Fn(&mut Block) + Sync,
) -> Vec<f32> {
    let ([rows, _], [_, columns]) = (left.dims(), right.dims());
    let mut result = arbitrary(rows * columns);
    let [row_ranges, column_ranges] = plan(left, right);
    let blocks = MatrixMut::new(&mut result, columns).into_blocks(&row_ranges, &column_ranges);
    in_parallel(cut.in_order(blocks), |mut block| {
        let (left, right) =
            (left.some_rows(block.rows.clone()), right.some_columns(block.columns.clone()));
        multiply(left, right, |columns, sums| {
            pack(sums, block.target.block(0..block.rows.len(), columns))
        });
        then(&mut block);
    });
    result
}

/// The transpose of `left x right`.
pub fn transposed_product<L: Number, R: Number>(left: Matrix<L>, right: Matrix<R>) -> Vec<f32> {
    let ([rows, _], [_, columns]) = (left.dims(), right.dims());
    let mut result = arbitrary(columns * rows);
    let [row_ranges, column_ranges] = plan(left, right);
    let blocks = MatrixMut::new(&mut result, rows).into_blocks(&column_ranges, &row_ranges);
    in_parallel(blocks, |Block { rows: columns, columns: rows, mut target }| {
        multiply(left.some_rows(rows.clone()), right.some_columns(columns), |columns, sums| {
            pack(sums.transposed(), target.block(columns, 0..rows.len()))
        });
    });
    result
}

/// The rows and the columns of the result's blocks.
fn plan<L: Number, R: Number>(left: Matrix<L>, right: Matrix<R>) -> [Vec<Range<usize>>; 2] {
    let ([rows, depth], [_, columns]) = (left.dims(), right.dims());
    let threads = shares_for(rows * depth * columns);
    // A block's panels share the work of packing `left`. Its sums should stay near the second-level cache.
    let panels = columns.div_ceil(VECTORS * LINE);
    let column_blocks = match panels >= 2 * threads {
        true => panels.div_ceil(4).next_multiple_of(threads),
        false => panels,
    };
    let mut row_blocks = (rows * (panels / column_blocks)).div_ceil(1024);
    while !(row_blocks * column_blocks).is_multiple_of(threads) {
        row_blocks += 1;
    }
    [(rows, row_blocks), (columns, column_blocks)]
        .map(|(len, blocks)| even_ranges(len, blocks, LINE).collect())
}

/// Hands `write` the product, a few columns at a time.
fn multiply<L: Number, R: Number>(
    left: Matrix<L>,
    right: Matrix<R>,
    mut write: impl FnMut(Range<usize>, Matrix),
) {
    let ([rows, depth], [_, columns]) = (left.dims(), right.dims());
    let lanes = lanes_here();
    let panels: Vec<_> = even_ranges(columns, columns.div_ceil(VECTORS * lanes), lanes).collect();
    let mut sums = Scratch::new(rows * columns.next_multiple_of(lanes));
    let [mut panel, mut factors] = [VECTORS * lanes, rows].map(|len| Scratch::new(len * DEPTH));
    let mut masks = vec![0; rows];
    if depth < DEPTH {
        // What lies past a row's end is read, though never used.
        factors.fill(0.0);
    }
    for depths in pieces(0..depth, DEPTH) {
        let block = left.some_columns(depths.clone());
        pack(block, MatrixMut::new(&mut factors[..rows * DEPTH], DEPTH));
        let factors = &factors.as_chunks().0[..rows];
        vectorized!(simd => find_filled(simd, factors, depths.len(), &mut masks));
        let pass = Pass {
            factors,
            masks: &masks,
            is_first: depths.start == 0,
            next: block.start().wrapping_add(DEPTH).cast(),
            next_stride: usize::from(block.has_whole_rows()) * block.strides()[0] * size_of::<L>(),
        };
        for columns in &panels {
            let width = columns.len().next_multiple_of(lanes);
            let panel = &mut panel[..DEPTH * width];
            pack(right.block(depths.clone(), columns.clone()), MatrixMut::new(panel, width));
            pass.add(panel, &mut sums[rows * columns.start..][..rows * width]);
        }
    }
    for columns in panels {
        let (sums, width) = (&sums[rows * columns.start..], columns.len().next_multiple_of(lanes));
        write(columns.clone(), Matrix::strided(sums, [rows, columns.len()], width));
    }
}

/// For each row, a bit for each of its first `depth` factors that is not zero.
#[inline(always)]
fn find_filled<S: Simd>(simd: S, factors: &[[f32; DEPTH]], depth: usize, masks: &mut [u64]) {
    for (factors, mask) in factors.iter().zip(masks) {
        let mut zeros = 0;
        for (index, part) in factors.chunks(lanes(simd)).enumerate() {
            zeros |= load(simd, part).simd_eq(0.0).to_bitmask() << (index * lanes(simd));
        }
        *mask = !zeros & (u64::MAX >> (DEPTH - depth));
    }
}

/// One stretch of the depth of `left`.
struct Pass<'a> {
    factors: &'a [[f32; DEPTH]],
    /// Found beforehand, so that the CPU knows each row's length before it reaches that row.
    masks: &'a [u64],
    is_first: bool,
    /// Where the rows go on in the next pass. The CPU does not foresee so many short walks, and they
    /// are slow where another core has just written them.
    next: *const u8,
    next_stride: usize,
}

impl Pass<'_> {
    /// Adds `factors x panel` to `sums`, or to zero on the first pass.
    fn add(&self, panel: &[f32], sums: &mut [f32]) {
        macro_rules! add {
            ($($vectors:literal)*) => {
                match panel.len() / DEPTH / lanes_here() {
                    $($vectors => vectorized!(simd => self.add_vectors::<_, $vectors>(simd, panel, sums)),)*
                    _ => unreachable!("no panel has this width"),
                }
            };
        }
        add!(1 2 3 4 5 6 7 8)
    }

    #[inline(always)]
    #[allow(clippy::needless_range_loop)]
    fn add_vectors<S: Simd, const VECTORS: usize>(&self, simd: S, panel: &[f32], sums: &mut [f32]) {
        let width = VECTORS * lanes(simd);
        let (panel, mut next) = (&panel[..DEPTH * width], self.next);
        let rows = self.factors.iter().zip(self.masks).zip(sums.chunks_exact_mut(width));
        for ((factors, &mask), target) in rows {
            (0..DEPTH).step_by(LINE).for_each(|at| prefetch(next.cast::<f32>().wrapping_add(at)));
            next = next.wrapping_add(self.next_stride);
            let (mut filled, mut sums) = (mask, [splat(simd, 0.0); VECTORS]);
            if !self.is_first {
                if filled == 0 {
                    continue;
                }
                for v in 0..VECTORS {
                    sums[v] = load(simd, &target[v * lanes(simd)..]);
                }
            }
            while filled != 0 {
                let index = filled.trailing_zeros() as usize;
                filled &= filled - 1;
                let (factor, row) = (splat(simd, factors[index]), &panel[index * width..][..width]);
                for v in 0..VECTORS {
                    sums[v] = factor.mul_add(load(simd, &row[v * lanes(simd)..]), sums[v]);
                }
            }
            for v in 0..VECTORS {
                store(simd, sums[v], &mut target[v * lanes(simd)..]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::cpu::pack::to_rows;

    #[test]
    fn equals_the_sums_written_out_whichever_way_the_matrices_lie() {
        let mut rng = rand::rngs::ChaCha8Rng::seed_from_u64(0);
        for _ in 0..60 {
            let [rows, depth, columns] = [600, 200, 600]
                .map(|most: u32| f64::from(most).powf(rng.random::<f64>().sqrt()) as usize);
            // Small whole numbers, whose sums are exact in any order.
            let mut values = |len: usize, filled: f64| -> Vec<f32> {
                let value =
                    |_| f32::from(rng.random_range(-9..9i8) * i8::from(rng.random_bool(filled)));
                (0..len).map(value).collect()
            };
            let (a, b) = (values(rows * depth, 0.2), values(depth * columns, 1.0));
            let sum = |row: usize, column: usize| -> f32 {
                (0..depth).map(|at| a[row * depth + at] * b[at * columns + column]).sum()
            };
            let expected: Vec<_> =
                (0..rows * columns).map(|at| sum(at / columns, at % columns)).collect();

            let (left, right) = (Matrix::new(&a, depth), Matrix::new(&b, columns));
            let [a, b] = [left, right].map(|matrix| to_rows(matrix.transposed()));
            let turned = (Matrix::new(&a, rows).transposed(), Matrix::new(&b, depth).transposed());
            for (left, right) in [(left, right), turned] {
                assert!(
                    product(left, right, Cut::Columns, |_| ()) == expected,
                    "{rows} x {depth} x {columns}"
                );
                let transposed = transposed_product(left, right);
                let back = to_rows(Matrix::new(&transposed, rows).transposed());
                assert!(back == expected, "{rows} x {depth} x {columns}, transposed");
            }
        }
    }

    #[test]
    fn does_not_skip_a_nan() {
        let result = product(
            Matrix::new(&[0.0, f32::NAN], 2),
            Matrix::new(&[1.0f32, 1.0], 1),
            Cut::Rows,
            |_| (),
        );
        assert!(result[0].is_nan());
    }
}
