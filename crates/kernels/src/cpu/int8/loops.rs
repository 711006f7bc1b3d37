//! The loops of the integer product, written once for every kind of instruction.

use std::hint::black_box;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::activations::{Rows, Run};
use super::{Activations, PANEL, PackedWeights, ROWS, STEP};
use crate::cpu::epilogue::CpuEpilogue;
use crate::cpu::matrix::Block;
use crate::cpu::memory::{LINE, Scratch, prefetch};
use crate::cpu::simd::*;
use crate::cpu::threads::pieces;
use crate::cpu::tile::Tile;
use crate::cpu::tile_writer::TileWriter;

/// The factors of a product. The epilogue's scale includes the weights'.
pub struct Factors<'a> {
    pub activations: &'a Activations,
    pub weights: &'a PackedWeights,
    pub epilogue: CpuEpilogue<'a>,
}

/// An instruction that adds the products of four neighbouring bytes to each 32-bit lane.
pub trait Dot: Copy {
    type Register: Pod;
    /// Whether [`Self::splat`] takes 128 off each activation, for an instruction that wants them signed.
    const IS_CENTRED: bool = false;
    /// Whether it multiplies two neighbours of 16 bits instead. The activations must be [`Activations::widened`].
    const IS_WIDE: bool = false;

    fn splat(self, activations: i32) -> Self::Register;
    fn dot(
        self,
        sum: Self::Register,
        activations: Self::Register,
        weights: Self::Register,
    ) -> Self::Register;
}

/// Writes a `block`, which starts a panel. A tile is `HEIGHT` rows of `REGISTERS` sums, which as floats are so many `VECTORS`.
#[inline(always)]
pub fn write<S: Simd, D: Dot, const HEIGHT: usize, const REGISTERS: usize, const VECTORS: usize>(
    simd: S,
    dot: D,
    factors: &Factors,
    block: &mut Block,
) {
    let width = VECTORS * lanes(simd);
    assert!(width * STEP == REGISTERS * size_of::<D::Register>() && PANEL.is_multiple_of(width));
    assert!(
        factors.activations.has_groups_of(factors.weights, D::IS_WIDE)
            && block.columns.start.is_multiple_of(PANEL)
    );
    // Each tile asks for its share of the next panel, which is then in cache when its turn comes.
    let stride = (width * STEP).div_ceil(block.rows.len().div_ceil(HEIGHT)).min(LINE * STEP / 2);
    let (mut soon, mut wide) = (std::ptr::null(), None);
    let per_tile = stride * factors.activations.dims[1].div_ceil(STEP);
    let (left, mut earlier) =
        (factors.activations.rows(), [[[splat(simd, 0.0); VECTORS]; HEIGHT]; 2]);
    for columns in pieces(block.columns.clone(), width) {
        let (panel, first) = (columns.start / PANEL, columns.start % PANEL);
        let strip = &mut block.part(block.rows.clone(), columns);
        let (weights, weight_sums) = (factors.weights.panel(panel), factors.weights.sums(panel));
        if first == 0 {
            soon = weights.as_ptr_range().end;
        }
        let weights = if D::IS_WIDE {
            widen(weights, first..first + width, &mut wide)
        } else {
            &weights[first * STEP..]
        };
        let panel = Panel { weights, weight_sums, first, stride };
        let mut writer = TileWriter::<S, VECTORS>::new(simd, &factors.epilogue, strip);
        for rows in pieces(writer.rows(), HEIGHT) {
            writer.prefetch::<HEIGHT>(rows.start);
            // Seen through, these would compete with the integers for the registers.
            let earlier = black_box(&mut earlier).each_mut().map(|tile| &mut tile[..]);
            if rows.len() > 2 {
                let sums = panel.sums::<S, D, HEIGHT, REGISTERS, VECTORS>(
                    simd, dot, left, rows.start, soon, earlier,
                );
                writer.write(rows.start, sums);
            } else {
                let sums = panel.sums::<S, D, 2, REGISTERS, VECTORS>(
                    simd, dot, left, rows.start, soon, earlier,
                );
                writer.write(rows.start, sums);
            }
            soon = soon.wrapping_add(per_tile);
        }
    }
}

/// Some `columns` of a `panel` in 16 bits, which makes two steps of each.
#[inline(always)]
fn widen<'a>(panel: &[i8], columns: Range<usize>, scratch: &'a mut Option<Scratch>) -> &'a [i8] {
    let steps = panel.as_chunks::<STEP>().0.as_chunks::<PANEL>().0;
    let len = 2 * steps.len() * columns.len();
    let words: &mut [i32] =
        bytemuck::cast_slice_mut(&mut scratch.get_or_insert_with(|| Scratch::new(len))[..len]);
    for (step, words) in steps.iter().zip(words.chunks_exact_mut(2 * columns.len())) {
        let (first, second) = words.split_at_mut(columns.len());
        for ((bytes, first), second) in step[columns.clone()].iter().zip(first).zip(second) {
            // Shifts, which become vector instructions where casts of each byte would not.
            let word: i32 = bytemuck::cast(*bytes);
            let pair = |word: i32| (word << 24 >> 24) & 0xffff | (word << 16 >> 24) << 16;
            (*first, *second) = (pair(word), pair(word >> 16));
        }
    }
    bytemuck::cast_slice(words)
}

/// A tile's width of one panel of weights.
struct Panel<'a> {
    /// From the tile's first column on.
    weights: &'a [i8],
    /// For each group.
    weight_sums: &'a [[f32; PANEL]],
    /// The tile's first column in the panel.
    first: usize,
    /// The bytes that each step asks for ahead.
    stride: usize,
}

impl Panel<'_> {
    /// The products of the rows from `top` on. Each group has its own ranges, so they are added up
    /// as floats: to `zeros`, and then to the `earlier` groups' sums.
    #[inline(always)]
    fn sums<S: Simd, D: Dot, const HEIGHT: usize, const REGISTERS: usize, const VECTORS: usize>(
        &self,
        simd: S,
        dot: D,
        left: Rows,
        top: usize,
        mut soon: *const i8,
        [zeros, earlier]: [&mut [[Vector<S>; VECTORS]]; 2],
    ) -> Tile<S, HEIGHT, VECTORS> {
        const { assert!(HEIGHT <= ROWS) };
        let (starts, mut runs, mut group) = (left.starts::<HEIGHT>(top), left.runs.iter(), 0);
        let mut weights = self.weights.as_ptr();
        let step_len = STEP * if D::IS_WIDE { VECTORS * lanes(simd) } else { PANEL };
        loop {
            let mut integers = [[D::Register::zeroed(); REGISTERS]; HEIGHT];
            macro_rules! step {
                ($at:expr) => {
                    // SAFETY: `write` has checked that the panel has a step for each of the runs', and
                    // that the tile lies within its width.
                    let right = unsafe { weights.cast::<[D::Register; REGISTERS]>().read_unaligned() };
                    unrolled!(for row in ..HEIGHT {
                        // SAFETY: each run of each row is whole steps within the bytes.
                        let word = dot.splat(unsafe { starts[row].add($at).cast::<i32>().read_unaligned() });
                        unrolled!(for index in ..REGISTERS {
                            integers[row][index] = dot.dot(integers[row][index], word, right[index]);
                        });
                    });
                    weights = weights.wrapping_add(step_len);
                };
            }
            for &Run { start: mut at, end, ends_group, filled_rows } in runs.by_ref() {
                if top + HEIGHT <= filled_rows[0] || top >= filled_rows[1] {
                    (weights, at) = (weights.wrapping_add((end - at) / STEP * step_len), end);
                }
                // A core that is shared has time for few instructions beside the products.
                while at + 2 * STEP <= end {
                    step!(at);
                    step!(at + STEP);
                    prefetch(soon);
                    (at, soon) = (at + 2 * STEP, soon.wrapping_add(2 * self.stride));
                }
                if at < end {
                    step!(at);
                }
                if ends_group {
                    break;
                }
            }

            let before = &(if group == 0 { &*zeros } else { &*earlier })[..HEIGHT];
            let ranges = left.ranges::<HEIGHT>(top, group);
            let weight_sums = &self.weight_sums[group][self.first..][..VECTORS * lanes(simd)];
            let mut sums = [[splat(simd, 0.0); VECTORS]; HEIGHT];
            unrolled!(for row in ..HEIGHT {
                let ([scale, least], all) =
                    (ranges[row], bytemuck::cast_slice::<_, i32>(&integers[row]));
                unrolled!(for v in ..VECTORS {
                    let span = v * lanes(simd)..(v + 1) * lanes(simd);
                    let weight_sums = load(simd, &weight_sums[span.clone()]);
                    let mut sum = S::i32s::from_slice(simd, &all[span]);
                    if D::IS_CENTRED {
                        sum += weight_sums.to_int::<S::i32s>() << 7;
                    }
                    let of_zeros = weight_sums.mul_add(least, before[row][v]);
                    sums[row][v] = sum.to_float::<Vector<S>>().mul_add(scale, of_zeros);
                });
            });
            if runs.len() == 0 {
                return sums;
            }
            unrolled!(for row in ..HEIGHT {
                earlier[row] = sums[row];
            });
            group += 1;
        }
    }
}
