//! Activations as unsigned bytes.

use std::ops::Range;

use super::tile::{ROWS, STEP};
use super::weights::{GROUP, nearest_byte};
use crate::cpu::matrix::Matrix;
use crate::cpu::memory::arbitrary;
use crate::cpu::simd::*;
use crate::cpu::threads::{MEMORY_COST, Shares};

pub struct Activations {
    /// Padded to whole tiles and steps. What the padding holds meets zeros, or is never stored.
    bytes: Vec<u8>,
    row_len: usize,
    /// For each group of each row, `[scale, least]`: a byte stands for `least + scale * byte`.
    ranges: Vec<[f32; 2]>,
}

impl Activations {
    pub fn of(input: Matrix) -> Self {
        let [rows, columns] = input.dims();
        let row_len = columns.next_multiple_of(STEP);
        let mut bytes = arbitrary(rows.next_multiple_of(ROWS) * row_len);
        let (shares, mut rest) =
            (Shares::new(rows, rows * columns * MEMORY_COST / 2), &mut bytes[..]);
        let parts =
            shares.scaled(row_len).into_iter().filter_map(|part| rest.split_off_mut(..part.len()));
        let ranges = shares.run_on(parts, |rows, bytes: &mut [u8]| {
            let mut ranges = Vec::with_capacity(rows.len() * row_len.div_ceil(GROUP));
            vectorized!(simd => for (row, bytes) in rows.zip(bytes.chunks_mut(row_len)) {
                for (values, bytes) in input.row(row).chunks(GROUP).zip(bytes.chunks_mut(GROUP)) {
                    ranges.push(round_group(simd, values, bytes));
                }
            });
            ranges
        });
        Self { bytes, row_len, ranges: ranges.concat() }
    }

    /// These `depths` of [`ROWS`] rows.
    pub fn tile(&self, first_row: usize, depths: Range<usize>) -> Matrix<'_, u8> {
        Matrix::strided(
            &self.bytes[first_row * self.row_len + depths.start..],
            [ROWS, depths.len()],
            self.row_len,
        )
    }

    /// Those of one group, in the rows of a tile.
    pub fn ranges(&self, first_row: usize, group: usize) -> [[f32; 2]; ROWS] {
        let groups = self.row_len.div_ceil(GROUP);
        std::array::from_fn(|row| {
            self.ranges.get((first_row + row) * groups + group).copied().unwrap_or_default()
        })
    }
}

#[inline(always)]
fn round_group<S: Simd>(simd: S, values: &[f32], bytes: &mut [u8]) -> [f32; 2] {
    let [mut low, mut high, mut probe] = [splat(simd, 0.0); 3];
    for part in values.chunks(lanes(simd)) {
        let vector = load(simd, part);
        (low, high, probe) = (low.min(vector), high.max(vector), probe + vector);
    }
    // One level is spare, so that zero can be a level: most activations lie close to it.
    let (low, high) = (low.reduce_min(), high.reduce_max());
    let scale = (high - low).max(1e-30) / 254.0;
    let (inverse, zero) = (scale.recip(), (-low / scale).ceil());
    for (byte, value) in bytes.iter_mut().zip(values) {
        *byte = nearest_byte(value * inverse + zero);
    }
    // The probe lets NaN through, so that a diverged run is noticed.
    [scale, -zero * scale + 0.0 * probe.reduce_sum()]
}
