//! A symmetric matrix and its Cholesky factor at one penalty, in the memory of one and a half.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{LltError, cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::{Mat, get_global_parallelism};

pub struct Gram {
    /// The matrix's lower half, column by column.
    packed: Vec<f64>,
    /// `L` is in the lower half of this.
    factor: Mat<f64>,
}

impl Gram {
    /// Only the lower half of the `matrix` is read.
    pub fn new(matrix: Mat<f64>) -> Self {
        let mut packed = Vec::with_capacity(matrix.nrows() * (matrix.nrows() + 1) / 2);
        (0..matrix.ncols())
            .for_each(|column| packed.extend(&matrix.col_as_slice(column)[column..]));
        Self { packed, factor: matrix }
    }

    /// Finds `L`, such that `L L^T` is the matrix with `penalty` added to its diagonal.
    pub fn factor(&mut self, penalty: f64) -> Result<(), LltError> {
        let (size, threads) = (self.factor.nrows(), get_global_parallelism());
        let mut values = self.packed.iter();
        for column in 0..size {
            let lower = &mut self.factor.col_as_slice_mut(column)[column..];
            lower.iter_mut().zip(&mut values).for_each(|(slot, value)| *slot = *value);
            lower[0] += penalty;
        }
        let scratch = &mut MemBuffer::new(cholesky_in_place_scratch::<f64>(
            size,
            threads,
            Default::default(),
        ));
        let (matrix, stack) = (self.factor.as_mut(), MemStack::new(scratch));
        cholesky_in_place(matrix, Default::default(), threads, stack, Default::default()).map(drop)
    }

    /// Multiplies by the inverse of `L`.
    pub fn whiten(&self, columns: &mut Mat<f64>) {
        self.factor.solve_lower_triangular_in_place(columns);
    }

    /// Multiplies by the inverse of `L L^T`.
    pub fn solve(&self, mut columns: Mat<f64>) -> Mat<f64> {
        self.whiten(&mut columns);
        self.factor.transpose().solve_upper_triangular_in_place(&mut columns);
        columns
    }

    /// That of `L L^T`.
    pub fn inverse(&self) -> Mat<f64> {
        let mut of_factor = Mat::zeros(self.factor.nrows(), self.factor.nrows());
        invert_lower_triangular(of_factor.as_mut(), self.factor.as_ref(), get_global_parallelism());
        of_factor.transpose() * &of_factor
    }
}
