//! A symmetric matrix and its Cholesky factor at one penalty, in the memory of one matrix.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{LltError, cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::{Mat, get_global_parallelism};

pub struct Gram {
    /// Above the diagonal the matrix itself, and from there down the factor `L`.
    halves: Mat<f64>,
    diagonal: Vec<f64>,
}

impl Gram {
    /// Only the upper half of the `matrix` is read.
    pub fn new(matrix: Mat<f64>) -> Self {
        Self {
            diagonal: matrix.diagonal().column_vector().iter().copied().collect(),
            halves: matrix,
        }
    }

    /// Finds `L`, such that `L L^T` is the matrix with `penalty` added to its diagonal.
    pub fn factor(&mut self, penalty: f64) -> Result<(), LltError> {
        let (size, threads) = (self.diagonal.len(), get_global_parallelism());
        for column in 0..size {
            self.halves[(column, column)] = self.diagonal[column] + penalty;
            (column + 1..size)
                .for_each(|row| self.halves[(row, column)] = self.halves[(column, row)]);
        }
        let scratch = &mut MemBuffer::new(cholesky_in_place_scratch::<f64>(
            size,
            threads,
            Default::default(),
        ));
        let (matrix, stack) = (self.halves.as_mut(), MemStack::new(scratch));
        cholesky_in_place(matrix, Default::default(), threads, stack, Default::default()).map(drop)
    }

    /// Multiplies by the inverse of `L`.
    pub fn whiten(&self, columns: &mut Mat<f64>) {
        self.halves.solve_lower_triangular_in_place(columns);
    }

    /// Multiplies by the inverse of `L L^T`.
    pub fn solve(&self, mut columns: Mat<f64>) -> Mat<f64> {
        self.whiten(&mut columns);
        self.halves.transpose().solve_upper_triangular_in_place(&mut columns);
        columns
    }

    /// That of `L L^T`.
    pub fn inverse(&self) -> Mat<f64> {
        let mut of_factor = Mat::zeros(self.diagonal.len(), self.diagonal.len());
        invert_lower_triangular(of_factor.as_mut(), self.halves.as_ref(), get_global_parallelism());
        of_factor.transpose() * &of_factor
    }
}
