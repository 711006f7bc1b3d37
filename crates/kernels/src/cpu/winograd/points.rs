//! Transformed patches, filters and products.

use super::transforms::{Filter, FilterBackward, PATCH, POINTS, transform};
use crate::cpu::matrix::{Matrix, MatrixMut};
use crate::cpu::memory::{LINE, Scratch, arbitrary};
use crate::cpu::simd::{lanes, vectorized};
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
        let mut values = Scratch::new(POINTS * point_stride);
        if row_stride > dims[1] {
            values.fill(0.0);
        }
        Self { values, dims, row_stride, point_stride }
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
        let every_point = 0..POINTS;
        shares.run_on(all.into_blocks(&[every_point], &shares.scaled(row_stride)), |rows, mut block| {
            for (index, row) in rows.enumerate() {
                let taps: [_; 9] = std::array::from_fn(|tap| tap_row(tap, row)[..dims[1]].as_ptr());
                let targets: [_; POINTS] = std::array::from_fn(|point| block.target.row(point)[index * row_stride..][..dims[1]].as_mut_ptr());
                // SAFETY: every pointer was just taken from a slice of `dims[1]` floats.
                vectorized!(simd => unsafe {
                    transform::<_, Filter, _, _>(simd, dims[1], |y, x| taps[3 * y + x], |y, x| targets[PATCH * y + x])
                });
            }
        });
        points
    }

    /// The backward pass of [`Self::of_filters`]: the nine taps' matrices, one after another.
    pub fn into_taps(self) -> Vec<f32> {
        let [rows, columns] = self.dims;
        let mut taps = arbitrary::<f32>(9 * rows * columns);
        let start = taps.as_mut_ptr();
        vectorized!(simd => for row in 0..rows {
            let target = |y, x| start.wrapping_add(((3 * y + x) * rows + row) * columns);
            // SAFETY: `taps` has `rows` rows of `columns` floats for each tap, as `self` has for each point.
            unsafe { transform::<_, FilterBackward, _, _>(simd, columns, self.row(row), target) };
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

    /// With zeros up to whole vectors, so that a product reads it as it lies.
    pub fn padded(&self, point: usize, rows: usize) -> Matrix<'_> {
        Matrix::strided(
            &self.values[point * self.point_stride..],
            [rows, self.padded_width()],
            self.row_stride,
        )
    }

    fn padded_width(&self) -> usize {
        self.dims[1].next_multiple_of(vectorized!(simd => lanes(simd)))
    }

    /// As wide as [`Self::padded`].
    pub fn padded_mut(&mut self, point: usize, rows: usize) -> MatrixMut<'_> {
        let width = self.padded_width();
        MatrixMut::strided(
            &mut self.values[point * self.point_stride..],
            [rows, width],
            self.row_stride,
        )
    }

    /// Where this row starts at each point of the 6x6 square.
    #[inline(always)]
    pub fn row(&self, row: usize) -> impl Fn(usize, usize) -> *const f32 {
        assert!(row < self.dims[0]);
        let (start, stride) =
            (self.values.as_ptr().wrapping_add(row * self.row_stride), self.point_stride);
        move |y, x| start.wrapping_add((PATCH * y + x) * stride)
    }

    #[inline(always)]
    pub fn row_mut(&mut self, row: usize) -> impl Fn(usize, usize) -> *mut f32 {
        assert!(row < self.dims[0]);
        let (start, stride) =
            (self.values.as_mut_ptr().wrapping_add(row * self.row_stride), self.point_stride);
        move |y, x| start.wrapping_add((PATCH * y + x) * stride)
    }
}
