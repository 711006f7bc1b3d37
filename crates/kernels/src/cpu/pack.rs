//! Copying a matrix into whole rows of floats, whichever way it lies in memory.

use super::matrix::{Matrix, MatrixMut};
use super::memory::{LINE, arbitrary, prefetch};
use super::simd::*;
use super::threads::{MEMORY_COST, Shares, pieces};

/// The matrix, row after row.
pub fn to_rows<T: Number>(source: Matrix<T>) -> Vec<f32> {
    let [rows, columns] = source.dims();
    let mut values = arbitrary(rows * columns);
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
    let (side, width) = (lanes(simd), target.dims()[1]);
    for rows in pieces(0..rows, side) {
        for columns in pieces(0..columns, side) {
            let (top, left) = (rows.start, columns.start);
            // With sizes that it knows, the compiler keeps a whole square in registers.
            if rows.len() == side && columns.len() == side {
                let target = &mut target.block(left..left + side, top..top + side);
                transpose_square(simd, source.block(top..top + side, left..left + side), target);
            } else {
                let target = &mut target.block(columns.clone(), top..width.min(top + side));
                transpose_square(simd, source.block(rows.clone(), columns), target);
            }
        }
    }
}

/// For up to one vector's worth of rows and of columns.
#[inline(always)]
fn transpose_square<S: Simd, T: Number>(simd: S, source: Matrix<T>, target: &mut MatrixMut) {
    let ([rows, columns], side) = (source.dims(), lanes(simd));
    let mut square = [splat(simd, 0.0); LINE];
    unrolled!(for index in ..LINE {
        if index < side && index < rows {
            let values = source.row(index);
            prefetch(values.as_ptr().wrapping_add(side * source.strides()[0]));
            square[index] = load(simd, values) * source.scale;
        }
    });
    // Riffling the two halves log2(side) times transposes a square.
    unrolled!(for round in ..4 {
        if 1 << round < side {
            let before = square;
            unrolled!(for index in ..8 {
                if index < side / 2 {
                    (square[2 * index], square[2 * index + 1]) =
                        before[index].interleave(before[index + side / 2]);
                }
            });
        }
    });
    unrolled!(for index in ..LINE {
        if index < side && index < columns {
            store(simd, square[index], target.row(index));
        }
    });
}
