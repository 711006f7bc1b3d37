//! The matrix product in 8-bit integers, of which a CPU multiplies four times as many as floats.
//!
//! Weights are rounded once, with a scale for each output. Activations are rounded as they come, with
//! a scale and a zero for each group of values in a row, so no calibration data is needed. The sums
//! are exact, and so the same with every kind of instruction.

mod activations;
#[cfg(target_arch = "aarch64")]
mod arm;
mod tile;
mod weights;
#[cfg(target_arch = "x86_64")]
mod x86;

pub use self::activations::Activations;
pub use self::tile::is_supported;
use self::tile::{PANEL, ROWS, multiply_tile};
pub use self::weights::PackedWeights;
use super::epilogue::CpuEpilogue;
use super::matrix::{Block, MatrixMut};
use super::memory::{LINE, arbitrary, prefetch};
use super::simd::*;
use super::threads::{even_ranges, in_parallel, pieces, shares_for};

/// `activations x weights^T` on all threads, followed by `epilogue`.
pub fn product(
    activations: &Activations,
    weights: &PackedWeights,
    epilogue: CpuEpilogue,
) -> Vec<f32> {
    let ([rows, depth], [outputs, inputs]) = (activations.dims, weights.dims());
    assert_eq!(depth, inputs, "the weight does not fit the input");

    // The epilogue undoes the weights' scales along with its own work.
    let scale_of =
        |output: usize| weights.scales()[output] * epilogue.scale.map_or(1.0, |all| all[output]);
    let (scales, zeros): (Vec<_>, _) = ((0..outputs).map(scale_of).collect(), vec![0.0; outputs]);
    let epilogue =
        CpuEpilogue { scale: Some(&scales), bias: epilogue.bias.or(Some(&zeros)), ..epilogue };

    // A block's activations stay in the second-level cache while the weights pass by.
    let row_ranges: Vec<_> = even_ranges(rows, (rows * depth).div_ceil(640 << 10), ROWS).collect();
    let threads = shares_for(rows.max(ROWS) * depth * outputs / 4);
    let column_ranges: Vec<_> = even_ranges(outputs, threads, PANEL).collect();
    let mut result = arbitrary(rows * outputs);
    let blocks = MatrixMut::new(&mut result, outputs).into_blocks(&row_ranges, &column_ranges);
    in_parallel(
        blocks,
        |mut block| vectorized!(simd => multiply_block(simd, activations, weights, epilogue, &mut block)),
    );
    result
}

/// A tile's sums, so placed that no vector straddles two cache lines.
#[repr(align(64))]
struct Aligned<T>([[T; PANEL]; ROWS]);

#[inline(always)]
fn multiply_block<S: Simd>(
    simd: S,
    activations: &Activations,
    weights: &PackedWeights,
    epilogue: CpuEpilogue,
    block: &mut Block,
) {
    let (mut integers, mut floats) = (Aligned([[0; PANEL]; ROWS]), Aligned([[0.0; PANEL]; ROWS]));
    let (top, left) = (block.rows.start, block.columns.start);
    // Each tile asks for its share of the next panel, which is then in cache when its turn comes.
    let share = (weights.group * PANEL).div_ceil(block.rows.len().div_ceil(ROWS));
    for columns in pieces(block.columns.clone(), PANEL) {
        let (panel, weight_sums) = (columns.start / PANEL, weights.sums(columns.start / PANEL));
        for (turn, rows) in pieces(block.rows.clone(), ROWS).enumerate() {
            let mut target = block
                .target
                .block(rows.start - top..rows.end - top, columns.start - left..columns.end - left);
            // The CPU does not foresee a walk down columns. These arrive while it multiplies.
            for (index, row) in rows.clone().enumerate() {
                prefetch_all(target.row(index));
                if let Some(shortcut) = epilogue.shortcut {
                    prefetch_all(&shortcut.row(row)[columns.clone()]);
                }
            }

            let ranges = activations.ranges(rows.start);
            for (group, weight_sums) in weight_sums.iter().enumerate() {
                let start = group * weights.group;
                let depths = start..weights.padded_inputs().min(start + weights.group);
                let right = weights.panel(panel, depths.clone());
                let ahead = right.as_ptr().wrapping_add(weights.panel_len() + share * turn);
                multiply_tile(activations.tile(rows.start, depths), right, ahead, &mut integers.0);

                for (row, (floats, integers)) in floats.0.iter_mut().zip(&integers.0).enumerate() {
                    let [scale, least] = ranges[row * activations.groups + group];
                    for at in (0..PANEL / lanes(simd)).map(|vector| vector * lanes(simd)) {
                        let before =
                            if group == 0 { splat(simd, 0.0) } else { load(simd, &floats[at..]) };
                        let of_zeros = load(simd, &weight_sums[at..]).mul_add(least, before);
                        let sum = load_integers(simd, &integers[at..]).mul_add(scale, of_zeros);
                        store(simd, sum, &mut floats[at..]);
                    }
                }
            }
            epilogue.write_tile(
                simd,
                &floats.0,
                &mut Block { rows, columns: columns.clone(), target },
            );
        }
    }
}

#[inline(always)]
fn prefetch_all(values: &[f32]) {
    values.chunks(LINE).for_each(|line| prefetch(line.as_ptr()));
}

#[inline(always)]
fn load_integers<S: Simd>(simd: S, values: &[i32]) -> Vector<S> {
    S::i32s::from_slice(simd, &values[..lanes(simd)]).to_float()
}
