//! The matrix product, on which dense layers, convolution and attention all rest.
//!
//! A small tile of the result stays in registers while the kernel walks the shared dimension (the
//! depth): each step loads a few vectors of the right matrix and multiplies them by single values
//! of the left one. The right matrix may hold bytes, or both may hold pairs of bf16.

use std::ops::Range;

#[cfg(target_arch = "x86_64")]
use super::bf16;
use super::matrix::{Block, Matrix, MatrixMut};
use super::memory::{LINE, Scratch, arbitrary, prefetch};
use super::pack::pack;
use super::simd::*;
use super::threads::{Shares, even_ranges, in_parallel, pieces, shares_for, total};
use super::tile::Tile;

/// What happens to the values already in the result.
#[derive(Clone, Copy, PartialEq)]
pub enum Write {
    Replace,
    Add,
}

impl Write {
    /// For sums made in several passes: only the first may replace.
    #[inline(always)]
    pub fn on_pass(self, first: bool) -> Self {
        if first { self } else { Self::Add }
    }
}

/// The most rows in a tile, and a multiple of every tile's usual height.
pub const TILE_ROWS: usize = 12;

/// The steps in one pass over a panel, which then stays in the first-level cache.
pub const PASS_DEPTH: usize = 256;

/// Which way a result is shared among the threads, as far as its shape allows.
///
/// Weights are slow to pass between cores, so each thread should keep to the same outputs in the
/// forward pass, in the weights' gradient and in the optimizer.
#[derive(Clone, Copy, PartialEq)]
pub enum Cut {
    Rows,
    Columns,
}

impl Cut {
    /// The cut after which the threads have only the smaller matrix in common.
    pub fn for_result(rows: usize, columns: usize) -> Self {
        if columns > rows { Self::Columns } else { Self::Rows }
    }

    /// Threads take runs of neighbouring tasks, so this puts side by side the blocks that belong together.
    pub fn in_order(self, mut blocks: Vec<Block>) -> Vec<Block> {
        if self == Self::Columns {
            blocks.sort_by_key(|block| block.columns.start);
        }
        blocks
    }
}

/// `left x right` on all threads. `then` sees each block of the result while it is in cache.
pub fn product<T: Number>(
    left: Matrix,
    right: Matrix<T>,
    then: impl Fn(&mut Block) + Sync,
) -> Vec<f32> {
    product_cut(left, right, Cut::for_result(left.dims()[0], right.dims()[1]), then)
}

fn product_cut<T: Number>(
    left: Matrix,
    right: Matrix<T>,
    cut: Cut,
    then: impl Fn(&mut Block) + Sync,
) -> Vec<f32> {
    let ([rows, depth], [_, columns]) = (left.dims(), right.dims());
    let threads = shares_for(rows.max(4) * depth * columns);
    // A block of the result fits the second-level cache. Each block packs its own columns of
    // `right`, which only pays with many rows.
    let mut row_blocks = rows.div_ceil(528);
    let mut column_blocks = (rows.div_ceil(row_blocks) * columns).div_ceil(128 << 10);
    let is_narrow = columns < 2 * LINE * threads;
    let cut = if is_narrow || (cut == Cut::Rows && rows >= 96 * threads) {
        Cut::Rows
    } else {
        Cut::Columns
    };
    match cut {
        Cut::Rows => row_blocks = row_blocks.next_multiple_of(threads),
        Cut::Columns => column_blocks = column_blocks.next_multiple_of(threads),
    }
    let row_ranges: Vec<_> = even_ranges(rows, row_blocks, TILE_ROWS / 2).collect();
    let column_ranges: Vec<_> = even_ranges(columns, column_blocks, 2 * LINE).collect();

    let mut result = arbitrary(rows * columns);
    let blocks = MatrixMut::new(&mut result, columns).into_blocks(&row_ranges, &column_ranges);
    in_parallel(cut.in_order(blocks), |mut block| {
        let left = left.some_rows(block.rows.clone());
        let right = right.some_columns(block.columns.clone());
        multiply(left, right, &mut block.target, Write::Replace);
        then(&mut block);
    });
    result
}

/// `left x right` where the depth may dwarf the result, as in the gradient of a weight.
pub fn deep_product<T: Number>(left: Matrix, right: Matrix<T>) -> Vec<f32> {
    let ([rows, depth], [_, columns]) = (left.dims(), right.dims());
    if depth < 16 * rows {
        return product_cut(left, right, Cut::Rows, |_| ());
    }
    total(Shares::new(depth, rows.max(4) * depth * columns).run(|depths| {
        let mut part = arbitrary(rows * columns);
        let (left, right) = (left.some_columns(depths.clone()), right.some_rows(depths));
        multiply(left, right, &mut MatrixMut::new(&mut part, columns), Write::Replace);
        part
    }))
}

/// `left x right` on this thread.
pub fn multiply<T: Number>(left: Matrix, right: Matrix<T>, result: &mut MatrixMut, write: Write) {
    let ([rows, depth], [right_rows, columns]) = (left.dims(), right.dims());
    assert!(depth == right_rows && result.dims() == [rows, columns]);
    #[cfg(target_arch = "x86_64")]
    if (left.allows_bf16 || right.allows_bf16)
        && let Some((right, simd)) = right.as_floats().zip(bf16::for_depth(depth))
    {
        let scale = left.scale * right.scale;
        let [left, right] = [left, right.transposed()].map(bf16::Pairs::of);
        let (left, right) = (left.matrix().scaled(scale), right.matrix().transposed());
        return simd.vectorize(
            #[inline(always)]
            || multiply_by_panels::<_, _, true>(simd, left, right, result, write),
        );
    }
    vectorized!(simd => multiply_by_panels::<_, _, false>(simd, left, right, result, write))
}

#[inline(always)]
fn multiply_by_panels<S: Simd, T: Number, const BF16: bool>(
    simd: S,
    left: Matrix,
    right: Matrix<T>,
    result: &mut MatrixMut,
    write: Write,
) {
    let ([rows, depth], [_, columns]) = (left.dims(), right.dims());
    let one_tall_tile = (TILE_ROWS / 2 + 1..=TILE_ROWS).contains(&rows);
    let width = lanes(simd) * if one_tall_tile { 2 } else { widest_tile(simd) };
    // With few rows `right` is read about once, so copying it cannot pay, and shallow passes
    // keep the reading close to its order in memory.
    let read_once = rows <= 2 * TILE_ROWS && right.has_whole_rows();
    let is_packed = size_of::<T>() == 4 && right.has_whole_rows() && right.strides()[0] <= 4 * LINE;
    let pass_depth = match read_once && !is_packed {
        true => {
            ((96 << 10) / (right.strides()[0] * size_of::<T>())).clamp(LINE, PASS_DEPTH) / LINE
                * LINE
        }
        false => PASS_DEPTH,
    };

    let mut scratch = None;
    for depths in even_ranges(depth, depth.div_ceil(pass_depth), LINE) {
        let write = write.on_pass(depths.start == 0);
        let left = left.some_columns(depths.clone());
        for columns in pieces(0..columns, width) {
            let panel = right.block(depths.clone(), columns.clone());
            let mut result = result.block(0..rows, columns.clone());
            let padded = columns.len().next_multiple_of(lanes(simd));
            if padded == columns.len() && (read_once || is_packed) {
                multiply_panel::<S, _, BF16>(simd, left, panel, &mut result, write);
            } else {
                let scratch = scratch.get_or_insert_with(|| Scratch::new(pass_depth * width));
                let packed = &mut scratch[..depths.len() * padded];
                pack(panel, MatrixMut::new(packed, padded));
                multiply_panel::<S, _, BF16>(
                    simd,
                    left,
                    Matrix::new(packed, padded),
                    &mut result,
                    write,
                );
            }
        }
    }
}

/// In vectors.
#[inline(always)]
pub fn widest_tile<S: Simd>(_: S) -> usize {
    if has_32_registers::<S>() { 4 } else { 2 }
}

/// `panel` is one to four whole vectors wide.
#[inline(always)]
fn multiply_panel<S: Simd, T: Number, const BF16: bool>(
    simd: S,
    left: Matrix,
    panel: Matrix<T>,
    result: &mut MatrixMut,
    write: Write,
) {
    let rows = left.dims()[0];
    let vectors = panel.dims()[1] / lanes(simd);
    let tall = vectors == 1 || (vectors == 2 && has_32_registers::<S>());
    let height = if tall { TILE_ROWS } else { TILE_ROWS / 2 };
    let whole = rows - rows % height;

    macro_rules! tiles {
        ($rows:expr, $height:expr, $vectors:literal, [$($heights:literal)*]) => {
            match $height {
                $($heights => tiles::<S, T, BF16, $heights, $vectors>(simd, left, panel, $rows, result, write),)*
                _ => unreachable!("no tile has this height"),
            }
        };
    }
    for (rows, height) in [(0..whole, height), (whole..rows, rows - whole)] {
        match vectors {
            _ if rows.is_empty() => (),
            1 => tiles!(rows, height, 1, [1 2 3 4 5 6 7 8 9 10 11 12]),
            2 if const { has_32_registers::<S>() } => {
                tiles!(rows, height, 2, [1 2 3 4 5 6 7 8 9 10 11 12])
            }
            2 => tiles!(rows, height, 2, [1 2 3 4 5 6]),
            3 if const { has_32_registers::<S>() } => tiles!(rows, height, 3, [1 2 3 4 5 6]),
            4 if const { has_32_registers::<S>() } => tiles!(rows, height, 4, [1 2 3 4 5 6]),
            _ => unreachable!("no tile has this width"),
        }
    }
}

/// Computes `rows` of the result, `ROWS` at a time.
// Out of line, so that each shape has the registers to itself.
#[inline(never)]
fn tiles<S: Simd, T: Number, const BF16: bool, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    left: Matrix,
    panel: Matrix<T>,
    rows: Range<usize>,
    result: &mut MatrixMut,
    write: Write,
) {
    let scale = left.scale * panel.scale;
    simd.vectorize(
        #[inline(always)]
        move || {
            for first in rows.step_by(ROWS) {
                let sums = tile::<S, T, BF16, ROWS, VECTORS>(simd, left, panel, first);
                write_tile(simd, sums, scale, result, first, write);
            }
        },
    )
}

/// The sums for the rows of `left` from `first` on, without the matrices' scales.
#[inline(always)]
#[allow(clippy::needless_range_loop)]
pub fn tile<S: Simd, T: Number, const BF16: bool, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    left: Matrix,
    panel: Matrix<T>,
    first: usize,
) -> Tile<S, ROWS, VECTORS> {
    let depth = left.dims()[1];
    assert!(panel.has_whole_rows() && panel.dims() == [depth, VECTORS * lanes(simd)]);
    let ([left_row, left_step], [panel_step, _]) = (left.strides(), panel.strides());
    let (mut factors, mut source) = (left.some_rows(first..first + ROWS).start(), panel.start());
    let mut sums = [[splat(simd, 0.0); VECTORS]; ROWS];
    for _ in 0..depth {
        let mut vectors = [splat(simd, 0.0); VECTORS];
        for v in 0..VECTORS {
            // SAFETY: `source` is at one of the panel's `depth` rows, which the assertion above shows
            // to be `VECTORS` whole vectors long.
            let values =
                unsafe { std::slice::from_raw_parts(source.add(v * lanes(simd)), lanes(simd)) };
            vectors[v] = T::load_whole(simd, values);
        }
        for r in 0..ROWS {
            // SAFETY: `factors` is at one of the `depth` columns of `ROWS` checked rows.
            let factor = splat(simd, unsafe { *factors.add(r * left_row) });
            for v in 0..VECTORS {
                sums[r][v] = add_product::<S, BF16>(factor, vectors[v], sums[r][v]);
            }
        }
        if size_of::<T>() == 1 {
            // The same place in the next pass. The CPU does not foresee a walk down columns.
            prefetch(source.wrapping_add(depth * panel_step));
        }
        factors = factors.wrapping_add(left_step);
        source = source.wrapping_add(panel_step);
    }
    sums
}

#[inline(always)]
fn add_product<S: Simd, const BF16: bool>(
    left: Vector<S>,
    right: Vector<S>,
    sum: Vector<S>,
) -> Vector<S> {
    #[cfg(target_arch = "x86_64")]
    if BF16 {
        // SAFETY: `multiply` asks for bf16 only with AVX-512, on a CPU that has it.
        return unsafe { bf16::dot::<S>(left, right, sum) };
    }
    left.mul_add(right, sum)
}

#[inline(always)]
#[allow(clippy::needless_range_loop)]
fn write_tile<S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    sums: Tile<S, ROWS, VECTORS>,
    scale: f32,
    result: &mut MatrixMut,
    first_row: usize,
    write: Write,
) {
    // One check here spares those of every row and vector below.
    let [rows, columns] = result.dims();
    assert!(first_row < rows && ROWS <= rows - first_row && columns > (VECTORS - 1) * lanes(simd));
    unrolled!(for r in ..ROWS {
        let row = result.row(first_row + r);
        for v in 0..VECTORS {
            let (sum, target) = (sums[r][v] * scale, &mut row[v * lanes(simd)..]);
            match write {
                Write::Replace => store(simd, sum, target),
                Write::Add => add_to(simd, sum, target),
            }
        }
    });
}
