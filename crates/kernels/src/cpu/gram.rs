//! Exact dot products between rows of bytes.

use super::matrix::{Matrix, MatrixMut};
use super::memory::Scratch;
use super::pack::pack;
use super::product::{Write, multiply};
use super::threads::{Shares, pieces};

/// The dot product of every row of `left` with every row of `right`, one row of `left` after another.
pub fn byte_gram(left: &[u8], right: &[u8], columns: usize) -> Vec<f64> {
    /// 256 * 255 * 255 is under 2^24, so `f32` sums this many products without rounding.
    const EXACT_DEPTH: usize = 256;
    let (left, right) = (Matrix::new(left, columns), Matrix::new(right, columns));
    let (rows, others) = (left.dims()[0], right.dims()[0]);
    let parts = Shares::new(rows, rows * others * columns).run(|share| {
        let mut sums = vec![0.0; share.len() * others];
        let (mut widened, mut partial) =
            (Scratch::new(share.len() * EXACT_DEPTH), Scratch::new(sums.len()));
        for depths in pieces(0..columns, EXACT_DEPTH) {
            let (widened, partial) =
                (&mut widened[..share.len() * depths.len()], &mut partial[..sums.len()]);
            pack(left.block(share.clone(), depths.clone()), MatrixMut::new(widened, depths.len()));
            let (left, right) =
                (Matrix::new(widened, depths.len()), right.some_columns(depths).transposed());
            multiply(left, right, &mut MatrixMut::new(partial, others), Write::Replace);
            sums.iter_mut().zip(partial).for_each(|(sum, partial)| *sum += f64::from(*partial));
        }
        sums
    });
    parts.concat()
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use crate::testing::for_many_cases;

    #[test]
    fn equals_integer_arithmetic_even_on_bright_pictures() {
        for_many_cases(20, |case| {
            let (rows, others, columns) = (case.size(40), case.size(40), case.size(3000));
            let mut bright = |rows| -> Vec<u8> {
                (0..rows * columns).map(|_| case.rng.random_range(250..=255)).collect()
            };
            let (left, right) = (bright(rows), bright(others));
            let dot = |a: &[u8], b: &[u8]| {
                a.iter().zip(b).map(|(&a, &b)| u64::from(a) * u64::from(b)).sum::<u64>() as f64
            };
            let expected: Vec<_> = left
                .chunks(columns)
                .flat_map(|a| right.chunks(columns).map(move |b| dot(a, b)))
                .collect();
            assert_eq!(super::byte_gram(&left, &right, columns), expected);
        });
    }
}
