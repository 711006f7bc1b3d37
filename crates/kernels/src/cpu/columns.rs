//! Walking a matrix whose columns are channels, one vector at a time.

use std::ops::Range;

use super::simd::*;
use super::threads::pieces;

/// Calls `visit` with the span of each vector in `0..len`. The compiler knows the length of all but a short last one.
#[inline(always)]
pub fn each_span<S: Simd>(simd: S, len: usize, mut visit: impl FnMut(Range<usize>)) {
    let mut at = 0;
    while len - at >= lanes(simd) {
        visit(at..at + lanes(simd));
        at += lanes(simd);
    }
    if at < len {
        visit(at..len);
    }
}

/// Calls `visit(span, column)` for every vector of a `rows x columns` matrix.
///
/// `span` runs from the vector's first value to the end of its row, as [`load`] and [`store`] want.
#[inline(always)]
pub fn each_vector<S: Simd>(
    simd: S,
    [rows, columns]: [usize; 2],
    mut visit: impl FnMut(Range<usize>, usize),
) {
    for row in 0..rows {
        let (start, mut column) = (row * columns, 0);
        while column < columns {
            visit(start + column..start + columns, column);
            column += lanes(simd);
        }
    }
}

/// Sums `N` terms down each column, visiting vectors as [`each_vector`] does.
///
/// Returns the `N` rows of sums, one after another.
#[inline(always)]
pub fn column_sums<S: Simd, const N: usize>(
    simd: S,
    [rows, columns]: [usize; 2],
    mut args: impl FnMut(Range<usize>, usize) -> [Vector<S>; N],
) -> Vec<f32> {
    let mut totals = vec![0.0; N * columns];
    // A few rows at a time: their sums stay in registers, and rounding errors stay small.
    for rows in pieces(0..rows, 16) {
        for column in (0..columns).step_by(lanes(simd)) {
            let mut sums = [splat(simd, 0.0); N];
            for row in rows.clone() {
                let args = args(row * columns + column..(row + 1) * columns, column);
                for index in 0..N {
                    sums[index] += args[index];
                }
            }
            for (index, sum) in sums.into_iter().enumerate() {
                add_to(simd, sum, &mut totals[index * columns + column..(index + 1) * columns]);
            }
        }
    }
    totals
}

/// The values of some rows of a matrix.
#[inline(always)]
pub fn rows_of<'a>(values: &'a [f32], rows: &Range<usize>, columns: usize) -> &'a [f32] {
    &values[rows.start * columns..rows.end * columns]
}
