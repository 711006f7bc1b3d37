//! Products with bytes that are mostly zero, as in handwriting, which skip the zeros.
//!
//! Each value that is not zero adds one row of a panel to one row of the result. That loads a
//! vector for every multiply-add, so it pays only from a panel in the first-level cache.

use super::matrix::{Block, Matrix, MatrixMut};
use super::memory::{LINE, Scratch, unwritten};
use super::pack::pack;
use super::simd::*;
use super::threads::{even_ranges, in_parallel, pieces, threads_for};

/// The vectors in a panel's row: enough independent sums to keep the CPU busy.
const VECTORS: usize = 8;
/// The rows of a panel: one for each bit of a mask.
const DEPTH: usize = 64;

/// Whether skipping the zeros of `bytes` beats the dense product, for this many outputs.
pub fn pays(bytes: &[u8], outputs: usize) -> bool {
    let wasted = outputs.next_multiple_of(VECTORS * LINE) as f32 / outputs as f32;
    let count_block =
        |block: &[u8]| usize::from(block.iter().map(|&byte| u8::from(byte != 0)).sum::<u8>());
    let filled: usize = vectorized!(_ => bytes.chunks(128).step_by(5).map(count_block).sum());
    5.0 * filled as f32 * wasted < 0.3 * bytes.len() as f32
}

/// `left x right` on all threads. `then` sees each block of the result while it is in cache.
pub fn product(left: Matrix<u8>, right: Matrix, then: impl Fn(&mut Block) + Sync) -> Vec<f32> {
    let ([rows, _], [_, columns]) = (left.dims(), right.dims());
    let mut result = unwritten(rows * columns);
    let [row_ranges, panels] = plan(left, right);
    in_parallel(
        MatrixMut::new(&mut result, columns).into_blocks(&row_ranges, &panels),
        |mut block| {
            multiply(
                left.some_rows(block.rows.clone()),
                right.some_columns(block.columns.clone()),
                &mut block.target,
            );
            then(&mut block);
        },
    );
    result
}

/// The transpose of `left x right`.
pub fn transposed_product(left: Matrix<u8>, right: Matrix) -> Vec<f32> {
    let ([rows, _], [_, columns]) = (left.dims(), right.dims());
    let mut result = unwritten(columns * rows);
    let [row_ranges, panels] = plan(left, right);
    in_parallel(MatrixMut::new(&mut result, rows).into_blocks(&panels, &row_ranges), |block| {
        let (rows, columns) = (block.columns, block.rows);
        let mut scratch = Scratch::new(rows.len() * columns.len());
        let sums = &mut scratch[..rows.len() * columns.len()];
        multiply(
            left.some_rows(rows),
            right.some_columns(columns.clone()),
            &mut MatrixMut::new(sums, columns.len()),
        );
        pack(Matrix::new(sums, columns.len()).transposed(), block.target);
    });
    result
}

/// The rows and the columns of the result's blocks.
fn plan(left: Matrix<u8>, right: Matrix) -> [Vec<std::ops::Range<usize>>; 2] {
    let ([rows, depth], [_, columns]) = (left.dims(), right.dims());
    let panels: Vec<_> = pieces(0..columns, VECTORS * LINE).collect();
    let threads = threads_for(rows * depth * columns);
    let mut row_blocks = rows.div_ceil(400);
    while !(row_blocks * panels.len()).is_multiple_of(threads) {
        row_blocks += 1;
    }
    [even_ranges(rows, row_blocks, LINE).collect(), panels]
}

fn multiply(left: Matrix<u8>, right: Matrix, result: &mut MatrixMut) {
    let ([rows, depth], [_, columns]) = (left.dims(), right.dims());
    let (mut panel, mut factors) =
        (Scratch::new(DEPTH * VECTORS * LINE), Scratch::new(LINE * DEPTH));
    // What lies past a narrow panel's end, or a shallow one's, is read but never used.
    panel.fill(0.0);
    factors.fill(0.0);
    vectorized!(simd => for columns in pieces(0..columns, VECTORS * lanes(simd)) {
        let width = VECTORS * lanes(simd);
        for depths in pieces(0..depth, DEPTH) {
            pack(right.block(depths.clone(), columns.clone()), MatrixMut::new(&mut panel[..depths.len() * width], width));
            for rows in pieces(0..rows, LINE) {
                pack(left.block(rows.clone(), depths.clone()), MatrixMut::new(&mut factors[..rows.len() * DEPTH], DEPTH));
                for (row, factors) in rows.zip(factors.as_chunks().0) {
                    add_rows(simd, factors, depths.len(), &panel, &mut result.row(row)[columns.clone()], depths.start == 0);
                }
            }
        }
    })
}

/// Adds the first `depth` of `factors x panel` to `target`, or to zero on the `first` pass.
#[inline(always)]
#[allow(clippy::needless_range_loop)]
fn add_rows<S: Simd>(
    simd: S,
    factors: &[f32; DEPTH],
    depth: usize,
    panel: &[f32],
    target: &mut [f32],
    first: bool,
) {
    let panel = &panel[..DEPTH * VECTORS * lanes(simd)];
    let mut filled = 0u64;
    for (index, part) in factors.chunks(lanes(simd)).enumerate() {
        filled |= load(simd, part).simd_gt(0.0).to_bitmask() << (index * lanes(simd));
    }
    filled &= u64::MAX >> (DEPTH - depth);
    if filled == 0 && !first {
        return;
    }
    let mut sums = [splat(simd, 0.0); VECTORS];
    while filled != 0 {
        let index = filled.trailing_zeros() as usize;
        filled &= filled - 1;
        let (factor, row) = (
            splat(simd, factors[index]),
            &panel[index * VECTORS * lanes(simd)..][..VECTORS * lanes(simd)],
        );
        for v in 0..VECTORS {
            sums[v] = factor.mul_add(load(simd, &row[v * lanes(simd)..]), sums[v]);
        }
    }
    unrolled!(for v in ..VECTORS {
        if let Some(target) = target.get_mut(v * lanes(simd)..) {
            if first { store(simd, sums[v], target) } else { add_to(simd, sums[v], target) }
        }
    });
}
