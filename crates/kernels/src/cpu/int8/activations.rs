//! Activations as unsigned bytes.

use std::ops::Range;

use super::levels::Levels;
use super::{PackedWeights, ROWS, STEP};
use crate::cpu::matrix::Matrix;
use crate::cpu::memory::arbitrary;
use crate::cpu::patches::Padded;
use crate::cpu::simd::*;
use crate::cpu::threads::{MEMORY_COST, even_ranges, in_parallel, pieces, shares_for};
use crate::ops::window::Geometry;

/// A matrix whose rows may overlap, and lie in several runs, as the patches of a picture do.
pub struct Activations {
    /// Runs are padded to whole steps, with bytes that meet weights of zero.
    bytes: Vec<u8>,
    pub dims: [usize; 2],
    /// Where each row starts. The last is repeated, to fill any tile.
    starts: Vec<usize>,
    runs: Vec<Run>,
    /// The [`Levels::range`] of each row, group after group, and then enough to fill a tile.
    ranges: Vec<[f32; 2]>,
}

/// Where some columns lie from a row's start.
pub struct Run {
    pub start: usize,
    pub end: usize,
    pub ends_group: bool,
    /// Any other row has only bytes of zero there, which need no products.
    pub filled_rows: [usize; 2],
}

/// What the tiles read.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    bytes: *const u8,
    starts: &'a [usize],
    pub runs: &'a [Run],
    ranges: &'a [[f32; 2]],
    count: usize,
}

/// Some rows of one group, to be written.
pub struct Part<'a> {
    pub rows: Range<usize>,
    pub columns: Range<usize>,
    bytes: &'a mut [u8],
    ranges: &'a mut [[f32; 2]],
}

impl Activations {
    /// With a range for each `group` of values in each row.
    pub fn of(input: Matrix, group: usize) -> Self {
        let [rows, columns] = input.dims();
        let shares = shares_for(rows * columns * MEMORY_COST / 2);
        Self::in_parts(input.dims(), group, shares.div_ceil(columns.div_ceil(group)), |part| {
            let values = input.block(part.rows.clone(), part.columns.clone());
            part.round(values)
        })
    }

    /// Has all threads `write` it, with each group cut into so many `parts`.
    pub fn in_parts(
        dims @ [rows, columns]: [usize; 2],
        group: usize,
        parts: usize,
        write: impl Fn(Part) + Sync,
    ) -> Self {
        let (groups, row_len) =
            (columns.div_ceil(group), group.min(columns.next_multiple_of(STEP)));
        let (mut bytes, mut ranges) =
            (arbitrary(groups * rows * row_len), arbitrary(groups * rows + ROWS));
        ranges[groups * rows..].fill([0.0; 2]);
        let (mut free_bytes, mut free_ranges) = (&mut bytes[..], &mut ranges[..]);
        let (mut tasks, mut runs) = (Vec::new(), Vec::new());
        for (index, columns) in pieces(0..columns, group).enumerate() {
            let start = index * rows * row_len;
            runs.push(Run {
                start,
                end: start + columns.len().next_multiple_of(STEP),
                ends_group: true,
                filled_rows: [0, rows],
            });
            tasks.extend(even_ranges(rows, parts, ROWS).map_while(|rows| {
                let bytes = free_bytes.split_off_mut(..rows.len() * row_len)?;
                let ranges = free_ranges.split_off_mut(..rows.len())?;
                Some(Part { rows, columns: columns.clone(), bytes, ranges })
            }));
        }
        in_parallel(tasks, write);
        let starts = (0..rows + ROWS).map(|row| row.min(rows - 1) * row_len).collect();
        Self { bytes, dims, starts, runs, ranges }.checked()
    }

    /// The patch under each output pixel of a convolution. Patches overlap, so a whole picture has one range.
    /// Its weights must be [`super::PackedWeights::in_whole_steps`].
    pub fn of_patches(shape: Geometry, input: &[f32], group: usize) -> Self {
        let (layout, pixels) = (Padded::new(shape), shape.output_pixels());
        let (mut bytes, mut of_pictures) =
            (arbitrary(shape.batch * layout.picture_len + STEP), Vec::new());
        let pictures = input.chunks(shape.picture_len()).zip(bytes.chunks_mut(layout.picture_len));
        vectorized!(simd => for (picture, bytes) in pictures {
            let levels = Levels::of(simd, picture);
            // From the end, which is still in cache.
            let mut end = bytes.len();
            for (row, values) in picture.chunks(shape.width * shape.channels).enumerate().rev() {
                let start = layout.start_of_row(row);
                levels.round(values, &mut bytes[start..]);
                bytes[start + values.len()..end].fill(levels.zero as u8);
                end = start;
            }
            bytes[..end].fill(levels.zero as u8);
            of_pictures.push(levels);
        });

        let (run_len, mut starts) =
            (layout.run_len.next_multiple_of(STEP), Vec::with_capacity(pixels + ROWS));
        layout.each_patch(0..pixels, |start| starts.push(start));
        starts.extend([starts[pixels - 1]; ROWS]);
        // After ReLU the padding's bytes are zero, and in a small picture it is much of a patch.
        let filled_rows = |run: usize| {
            let (Geometry { height, window, .. }, width) = (shape, shape.output_sides()[1]);
            let first_at =
                |y: usize| (y + window.padding).saturating_sub(run).div_ceil(window.stride) * width;
            match of_pictures[..] {
                [levels] if levels.zero == 0.0 => [first_at(0), first_at(height)],
                _ => [0, pixels],
            }
        };
        let (depth, mut runs) = (layout.runs() * run_len, Vec::new());
        let mut ranges = Vec::with_capacity(depth.div_ceil(group) * pixels + ROWS);
        for depths in pieces(0..depth, group) {
            let last = (depths.end - 1) / run_len;
            for run in depths.start / run_len..=last {
                let [start, end] = [depths.start, depths.end].map(|depth| {
                    run * layout.row_len + depth.saturating_sub(run * run_len).min(run_len)
                });
                runs.push(Run {
                    start,
                    end,
                    ends_group: run == last,
                    filled_rows: filled_rows(run),
                });
            }
            for levels in &of_pictures {
                ranges.resize(ranges.len() + pixels / shape.batch, levels.range());
            }
        }
        ranges.extend([[0.0; 2]; ROWS]);
        Self { bytes, dims: [pixels, depth], starts, runs, ranges }.checked()
    }

    /// With 16 bits for each byte.
    pub(super) fn widened(&self) -> Self {
        let mut bytes = arbitrary(2 * self.bytes.len());
        vectorized!(_ => for (wide, &byte) in bytes.as_chunks_mut().0.iter_mut().zip(&self.bytes) {
            *wide = u16::from(byte).to_ne_bytes();
        });
        let runs =
            self.runs.iter().map(|run| Run { start: 2 * run.start, end: 2 * run.end, ..*run });
        let starts = self.starts.iter().map(|start| 2 * start).collect();
        Self { bytes, starts, runs: runs.collect(), ranges: self.ranges.clone(), ..*self }.checked()
    }

    /// The tiles read whole steps of each run of each row, with no further checks.
    fn checked(self) -> Self {
        let last = vectorized!(_ => self.starts.iter().fold(0, |last, &start| start.max(last)));
        for &Run { start, end, .. } in &self.runs {
            assert!(
                start < end
                    && (end - start).is_multiple_of(STEP)
                    && last.strict_add(end) <= self.bytes.len()
            );
        }
        self
    }

    pub(super) fn has_groups_of(&self, weights: &PackedWeights, is_wide: bool) -> bool {
        let groups = self.runs.split_inclusive(|run| run.ends_group);
        let depths = groups.map(|runs| runs.iter().map(|run| run.end - run.start).sum::<usize>());
        let padded = weights.dims()[1].next_multiple_of(STEP);
        depths.eq(pieces(0..padded, weights.group).map(|group| group.len() << u8::from(is_wide)))
    }

    #[inline(always)]
    pub(super) fn rows(&self) -> Rows<'_> {
        let Self { bytes, starts, runs, ranges, dims } = self;
        Rows { bytes: bytes.as_ptr(), starts, runs, ranges, count: dims[0] }
    }
}

impl<'a> Rows<'a> {
    #[inline(always)]
    pub fn starts<const HEIGHT: usize>(self, top: usize) -> [*const u8; HEIGHT] {
        let (starts, mut pointers) = (&self.starts[top..][..HEIGHT], [self.bytes; HEIGHT]);
        unrolled!(for row in ..HEIGHT {
            pointers[row] = pointers[row].wrapping_add(starts[row]);
        });
        pointers
    }

    #[inline(always)]
    pub fn ranges<const HEIGHT: usize>(self, top: usize, group: usize) -> &'a [[f32; 2]] {
        &self.ranges[group * self.count + top..][..HEIGHT]
    }
}

impl Part<'_> {
    pub fn round(self, values: Matrix) {
        const AT_ONCE: usize = 8;
        let row_len = self.bytes.len() / self.rows.len();
        // Finding a row's levels ends in a long wait, which the next rows' fill.
        vectorized!(simd => for rows in pieces(0..self.rows.len(), AT_ONCE) {
            let mut all = [Levels::default(); AT_ONCE];
            for (levels, row) in all.iter_mut().zip(rows.clone()) {
                *levels = Levels::of(simd, values.row(row));
            }
            for (levels, row) in all.iter().zip(rows) {
                levels.round(values.row(row), &mut self.bytes[row * row_len..]);
                self.ranges[row] = levels.range();
            }
        })
    }
}
