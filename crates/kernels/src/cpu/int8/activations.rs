//! Activations as unsigned bytes.

use std::ops::Range;

use super::tile::{ROWS, STEP};
use super::weights::nearest_byte;
use crate::cpu::matrix::Matrix;
use crate::cpu::memory::arbitrary;
use crate::cpu::patches::Padded;
use crate::cpu::simd::*;
use crate::cpu::threads::{MEMORY_COST, Shares};
use crate::ops::window::Geometry;

pub struct Activations {
    /// Padded to whole tiles and steps. What the padding holds meets zeros, or is never stored.
    bytes: Vec<u8>,
    pub dims: [usize; 2],
    /// For each group of each row, padding too, `[scale, least]`: a byte stands for `least + scale * byte`.
    ranges: Vec<[f32; 2]>,
    pub groups: usize,
}

impl Activations {
    /// With a range for each `group` of values in each row.
    pub fn of(input: Matrix, group: usize) -> Self {
        let mut all = Self::unwritten(input.dims(), group);
        let ranges = all.fill(|rows, bytes, row_len| {
            let mut ranges = Vec::with_capacity(rows.len() * row_len.div_ceil(group));
            vectorized!(simd => for (row, bytes) in rows.zip(bytes.chunks_mut(row_len)) {
                for (values, bytes) in input.row(row).chunks(group).zip(bytes.chunks_mut(group)) {
                    let levels = Levels::of(simd, values);
                    levels.round(values, bytes);
                    ranges.push(levels.range());
                }
            });
            ranges
        });
        Self { ranges: ranges.concat(), ..all }.in_whole_tiles()
    }

    /// The patch under each output pixel of a convolution. Patches overlap, so a whole picture has one range.
    pub fn of_patches(shape: Geometry, input: &[f32], group: usize) -> Self {
        let (layout, pixels) = (Padded::new(shape), shape.output_pixels());
        let mut all = Self::unwritten([pixels, layout.patch_len()], group);
        let mut padded = Vec::with_capacity(shape.batch * layout.picture_len + SHORT_RUN);
        for (index, picture) in input.chunks(shape.picture_len()).enumerate() {
            vectorized!(simd => {
                let levels = Levels::of(simd, picture);
                padded.resize((index + 1) * layout.picture_len, levels.zero as u8);
                for (row, values) in picture.chunks(shape.width * shape.channels).enumerate() {
                    levels.round(values, &mut padded[layout.start_of_row(index * shape.height + row)..]);
                }
                all.ranges.extend(std::iter::repeat_n(levels.range(), pixels / shape.batch * all.groups));
            });
        }
        padded.extend([0; SHORT_RUN]);
        all.fill(|pixels, bytes, row_len| vectorized!(_ => gather(layout, &padded, pixels, bytes, row_len)));
        all.in_whole_tiles()
    }

    fn in_whole_tiles(mut self) -> Self {
        self.ranges.resize(self.dims[0].next_multiple_of(ROWS) * self.groups, [0.0; 2]);
        self
    }

    fn unwritten(dims @ [rows, columns]: [usize; 2], group: usize) -> Self {
        let bytes = arbitrary(rows.next_multiple_of(ROWS) * columns.next_multiple_of(STEP));
        Self { bytes, dims, ranges: Vec::new(), groups: columns.div_ceil(group) }
    }

    /// Has each thread `write` its rows, given their bytes and the length of one.
    fn fill<R: Send>(
        &mut self,
        write: impl Fn(Range<usize>, &mut [u8], usize) -> R + Sync,
    ) -> Vec<R> {
        let (rows, row_len) = (self.dims[0], self.row_len());
        let (shares, mut rest) =
            (Shares::new(rows, rows * row_len * MEMORY_COST / 2), &mut self.bytes[..]);
        let parts =
            shares.scaled(row_len).into_iter().filter_map(|part| rest.split_off_mut(..part.len()));
        shares.run_on(parts, |rows, bytes| write(rows, bytes, row_len))
    }

    fn row_len(&self) -> usize {
        self.dims[1].next_multiple_of(STEP)
    }

    /// These `depths` of [`ROWS`] rows.
    #[inline(always)]
    pub fn tile(&self, first_row: usize, depths: Range<usize>) -> Matrix<'_, u8> {
        Matrix::strided(
            &self.bytes[first_row * self.row_len() + depths.start..],
            [ROWS, depths.len()],
            self.row_len(),
        )
    }

    /// Those of every group, row after row of a tile.
    #[inline(always)]
    pub fn ranges(&self, first_row: usize) -> &[[f32; 2]] {
        &self.ranges[first_row * self.groups..][..ROWS * self.groups]
    }
}

/// A copy of this fixed size is far quicker than a shorter, exact one. The next run covers the excess.
const SHORT_RUN: usize = 32;

#[inline(always)]
fn gather(layout: Padded, padded: &[u8], pixels: Range<usize>, bytes: &mut [u8], row_len: usize) {
    let (mut row_start, mut filled) = (0, 0);
    layout.each_run(
        pixels,
        #[inline(always)]
        |start| {
            let (source, target) = (&padded[start..], &mut bytes[row_start + filled..]);
            match target.first_chunk_mut::<SHORT_RUN>() {
                Some(target) if layout.run_len <= SHORT_RUN => {
                    *target = *source.first_chunk().expect("there is room")
                }
                _ => target[..layout.run_len].copy_from_slice(&source[..layout.run_len]),
            }
            filled += layout.run_len;
            if filled == layout.patch_len() {
                (row_start, filled) = (row_start + row_len, 0);
            }
        },
    );
}

/// The 256 values that the bytes of one range stand for.
#[derive(Clone, Copy)]
struct Levels {
    scale: f32,
    /// The byte that stands for zero.
    zero: f32,
    /// NaN if any value was, so that a diverged run is noticed, or else zero.
    probe: f32,
}

impl Levels {
    #[inline(always)]
    fn of<S: Simd>(simd: S, values: &[f32]) -> Self {
        let [mut low, mut high, mut sum] = [splat(simd, 0.0); 3];
        for part in values.chunks(lanes(simd)) {
            let vector = load(simd, part);
            (low, high, sum) = (low.min(vector), high.max(vector), sum + vector);
        }
        // One level is spare, so that zero can be a level: most activations lie close to it.
        let (low, high) = (low.reduce_min(), high.reduce_max());
        let scale = (high - low).max(1e-30) / 254.0;
        Self { scale, zero: (-low / scale).ceil(), probe: 0.0 * sum.reduce_sum() }
    }

    #[inline(always)]
    fn round(self, values: &[f32], bytes: &mut [u8]) {
        let inverse = self.scale.recip();
        for (byte, value) in bytes.iter_mut().zip(values) {
            *byte = nearest_byte(value * inverse + self.zero);
        }
    }

    fn range(self) -> [f32; 2] {
        [self.scale, -self.zero * self.scale + self.probe]
    }
}
