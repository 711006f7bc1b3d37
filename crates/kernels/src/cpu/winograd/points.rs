//! Transformed patches, filters and products.

use super::POINTS;
use super::transforms::{Filter, FilterBackward, transform};
use crate::cpu::matrix::{Matrix, MatrixMut};
use crate::cpu::memory::{LINE, Scratch, unwritten};
use crate::cpu::simd::*;
use crate::cpu::threads::{MEMORY_COST, Shares};

/// One matrix for each of the 36 points.
pub struct Points {
    values: Scratch,
    pub dims: [usize; 2],
    row_stride: usize,
    point_stride: usize,
}

impl Points {
    pub fn new(dims: [usize; 2]) -> Self {
        let row_stride = dims[1].next_multiple_of(LINE);
        // The extra line keeps the 36 matrices from competing for the same places in the cache.
        let point_stride = dims[0] * row_stride + LINE;
        Self { values: Scratch::new(POINTS * point_stride), dims, row_stride, point_stride }
    }

    /// `tap_row(tap, row)` is one row of the matrix of weights of one of the nine taps.
    pub fn of_filters<'a>(
        dims: [usize; 2],
        tap_row: impl Fn(usize, usize) -> &'a [f32] + Sync,
    ) -> Self {
        let mut points = Self::new(dims);
        let (row_stride, point_stride) = (points.row_stride, points.point_stride);
        let shares = Shares::new(dims[0], POINTS * dims[0] * dims[1] * MEMORY_COST);
        let all = MatrixMut::new(&mut points.values, point_stride);
        let blocks = all.into_blocks(&[0..POINTS; 1], &shares.scaled(row_stride));
        shares.run_on(blocks, |rows, mut block| {
            for (index, row) in rows.enumerate() {
                let taps: [_; 9] = std::array::from_fn(|tap| tap_row(tap, row));
                vectorized!(simd => for at in (0..dims[1]).step_by(lanes(simd)) {
                    transform::<_, Filter, _, _>(
                        simd,
                        #[inline(always)] |tap| load(simd, &taps[tap][at..]),
                        #[inline(always)] |point, value| store(simd, value, &mut block.target.row(point)[index * row_stride + at..]),
                    );
                })
            }
        });
        points
    }

    /// The backward pass of [`Self::of_filters`]: the nine taps' matrices, one after another.
    pub fn into_taps(self) -> Vec<f32> {
        let [rows, columns] = self.dims;
        let mut taps = unwritten(9 * rows * columns);
        vectorized!(simd => for row in 0..rows {
            for at in (0..columns).step_by(lanes(simd)) {
                transform::<_, FilterBackward, _, _>(
                    simd,
                    #[inline(always)] |point| self.load(simd, point, row, at),
                    #[inline(always)] |tap, value| store(simd, value, &mut taps[(tap * rows + row) * columns..][at..columns]),
                );
            }
        });
        taps
    }

    pub fn matrix(&self, point: usize, rows: usize) -> Matrix<'_> {
        Matrix::strided(
            &self.values[point * self.point_stride..],
            [rows, self.dims[1]],
            self.row_stride,
        )
    }

    pub fn matrix_mut(&mut self, point: usize, rows: usize) -> MatrixMut<'_> {
        MatrixMut::strided(
            &mut self.values[point * self.point_stride..],
            [rows, self.dims[1]],
            self.row_stride,
        )
    }

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S, point: usize, row: usize, column: usize) -> Vector<S> {
        let start = point * self.point_stride + row * self.row_stride;
        load(simd, &self.values[start + column..start + self.dims[1]])
    }

    #[inline(always)]
    pub fn store<S: Simd>(
        &mut self,
        simd: S,
        point: usize,
        row: usize,
        column: usize,
        value: Vector<S>,
    ) {
        let start = point * self.point_stride + row * self.row_stride + column;
        value.store_slice(&mut self.values[start..start + lanes(simd)]);
    }
}
