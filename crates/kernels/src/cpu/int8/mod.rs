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
use self::tile::{PANEL, ROWS, Sums, multiply_tile};
pub use self::weights::PackedWeights;
use super::epilogue::CpuEpilogue;
use super::matrix::{Block, MatrixMut};
use super::memory::{LINE, Scratch, arbitrary, prefetch};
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
    in_parallel(blocks, |mut block| {
        let mut tile = Tile {
            activations,
            weights,
            integers: [[0; PANEL]; ROWS],
            floats: Scratch::new(ROWS * PANEL),
        };
        let (top, left, turns) =
            (block.rows.start, block.columns.start, block.rows.len().div_ceil(ROWS));
        for columns in pieces(block.columns.clone(), PANEL) {
            for (turn, rows) in pieces(block.rows.clone(), ROWS).enumerate() {
                let mut target = block.target.block(
                    rows.start - top..rows.end - top,
                    columns.start - left..columns.end - left,
                );
                // The CPU does not foresee a walk down columns. These arrive while it multiplies.
                for (index, row) in rows.clone().enumerate() {
                    prefetch_all(target.row(index));
                    epilogue
                        .shortcut
                        .iter()
                        .for_each(|all| prefetch_all(&all.row(row)[columns.clone()]));
                }
                tile.sum(rows.start, columns.start / PANEL, [turn, turns]);

                let floats = MatrixMut::strided(&mut tile.floats, target.dims(), PANEL);
                epilogue.apply(&mut Block {
                    rows: rows.clone(),
                    columns: columns.clone(),
                    target: floats,
                });
                for (index, floats) in tile.floats.chunks(PANEL).take(rows.len()).enumerate() {
                    target.row(index).copy_from_slice(&floats[..columns.len()]);
                }
            }
        }
    });
    result
}

/// One thread's sums, for one tile after another.
struct Tile<'a> {
    activations: &'a Activations,
    weights: &'a PackedWeights,
    integers: Sums,
    floats: Scratch,
}

impl Tile<'_> {
    /// Fills `floats`. This tile is the `turn`th of so many `turns` that use its panel of weights.
    fn sum(&mut self, first_row: usize, panel: usize, [turn, turns]: [usize; 2]) {
        let Self { activations, weights, integers, floats } = self;
        let ranges = activations.ranges(first_row);
        for (group, depths) in pieces(0..weights.padded_inputs(), weights.group).enumerate() {
            let (left, right) =
                (activations.tile(first_row, depths.clone()), weights.panel(panel, depths));
            // Each tile asks for its share of the next panel, which is then in cache when its turn comes.
            let ahead = weights.panel_len() + right.len() * turn / turns;
            multiply_tile(left, right, right.as_ptr().wrapping_add(ahead), integers);

            let (ranges, weight_sums) =
                (ranges.map(|of_row| of_row[group]), weights.sums(panel, group));
            let rows = floats.as_chunks_mut::<PANEL>().0.iter_mut().zip(&*integers).zip(ranges);
            vectorized!(simd => for ((floats, integers), [scale, least]) in rows {
                for at in (0..PANEL / lanes(simd)).map(|vector| vector * lanes(simd)) {
                    let before = if group == 0 { splat(simd, 0.0) } else { load(simd, &floats[at..]) };
                    let of_zeros = load(simd, &weight_sums[at..]).mul_add(least, before);
                    store(simd, load_integers(simd, &integers[at..]).mul_add(scale, of_zeros), &mut floats[at..]);
                }
            });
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
