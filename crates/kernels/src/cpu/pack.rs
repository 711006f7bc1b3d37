//! Copying a matrix into whole rows of floats, whichever way it lies in memory.

use super::matrix::{Matrix, MatrixMut};
use super::memory::{LINE, prefetch, unwritten};
use super::simd::*;
use super::threads::{MEMORY_COST, Shares, pieces};

/// The matrix, row after row.
pub fn to_rows<T: Number>(source: Matrix<T>) -> Vec<f32> {
    let [rows, columns] = source.dims();
    let mut values = unwritten(rows * columns);
    Shares::new(rows, rows * columns * MEMORY_COST).fill(&mut values, columns, |rows, part| {
        pack(source.some_rows(rows), MatrixMut::new(part, columns));
    });
    values
}

/// Copies `source`. `target` may be wider, up to a whole vector, and gets zeros there.
pub fn pack<T: Number>(source: Matrix<T>, mut target: MatrixMut) {
    vectorized!(simd => match source.has_whole_rows() {
        true => copy(simd, source, &mut target),
        false => transpose(simd, source.transposed(), &mut target),
    })
}

#[inline(always)]
fn copy<S: Simd, T: Number>(simd: S, source: Matrix<T>, target: &mut MatrixMut) {
    let [rows, columns] = source.dims();
    for row in 0..rows {
        let (values, target) = (source.row(row), target.row(row));
        for at in (0..columns).step_by(lanes(simd)) {
            store(simd, load(simd, &values[at..]) * source.scale, &mut target[at..]);
        }
    }
}

#[inline(always)]
fn transpose<S: Simd, T: Number>(simd: S, source: Matrix<T>, target: &mut MatrixMut) {
    let [rows, columns] = source.dims();
    let side = lanes(simd);
    for rows in pieces(0..rows, side) {
        for columns in pieces(0..columns, side) {
            let mut square = [splat(simd, 0.0); LINE];
            for (index, vector) in square[..side].iter_mut().enumerate() {
                if index < rows.len() {
                    let values = &source.row(rows.start + index)[columns.start..];
                    prefetch(values.as_ptr().wrapping_add(side * source.strides()[0]));
                    *vector = load(simd, values);
                }
            }
            // Riffling the two halves log2(side) times transposes a square.
            for _ in 0..side.ilog2() {
                let before = square;
                for index in 0..side / 2 {
                    let (low, high) = before[index].interleave(before[index + side / 2]);
                    (square[2 * index], square[2 * index + 1]) = (low, high);
                }
            }
            for (index, &vector) in square[..side].iter().enumerate() {
                if index < columns.len() {
                    store(
                        simd,
                        vector * source.scale,
                        &mut target.row(columns.start + index)[rows.start..],
                    );
                }
            }
        }
    }
}
