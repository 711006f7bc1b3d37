//! A right matrix that is laid out once, for many products: a layer's weights, or a head's keys.

use std::ops::Range;

#[cfg(target_arch = "x86_64")]
use super::bf16;
use super::epilogue::CpuEpilogue;
use super::matrix::{Block, Matrix, MatrixMut};
use super::memory::{LINE, Scratch};
use super::pack::pack;
use super::product::{PASS_DEPTH, tile, widest_tile};
use super::simd::*;
use super::threads::{MEMORY_COST, Shares, even_ranges};
use super::tile::{Tile, each_in};
use super::tile_writer::TileWriter;

pub struct Panels {
    panels: Vec<Panel>,
    pub dims: [usize; 2],
    /// The instructions, if it holds pairs of bf16.
    #[cfg(target_arch = "x86_64")]
    bf16: Option<fearless_simd::Avx512>,
}

/// As many columns as a tile has at most, padded to whole vectors.
struct Panel {
    columns: Range<usize>,
    words: Scratch,
    dims: [usize; 2],
    /// The depths that are summed apart, as [`super::product::multiply`] does, so that both round alike.
    passes: Vec<Range<usize>>,
}

impl Panels {
    pub fn of(right: Matrix) -> Self {
        let dims @ [depth, columns] = right.dims();
        let (lanes, vectors) = vectorized!(simd => (lanes(simd), widest_tile(simd)));
        let ranges: Vec<_> =
            even_ranges(columns, columns.div_ceil(vectors * lanes), lanes).collect();
        #[cfg(target_arch = "x86_64")]
        let bf16 = bf16::for_depth(depth).filter(|_| right.allows_bf16);
        let panel_of = |columns: &Range<usize>| {
            let values = right.some_columns(columns.clone());
            #[cfg(target_arch = "x86_64")]
            if bf16.is_some() {
                let pairs = bf16::Pairs::of(values.transposed());
                return Panel::of(pairs.matrix().transposed(), columns.clone(), lanes);
            }
            Panel::of(values, columns.clone(), lanes)
        };
        assert!(right.scale == 1.0, "a scale belongs on the left");
        let shares = Shares::new(ranges.len(), depth * columns * MEMORY_COST);
        let panels = shares.run(|share| Vec::from_iter(ranges[share].iter().map(panel_of)));
        Self {
            panels: panels.into_iter().flatten().collect(),
            dims,
            #[cfg(target_arch = "x86_64")]
            bf16,
        }
    }

    /// Its columns, cut between panels into at most so many `parts`.
    pub fn column_ranges(&self, parts: usize) -> Vec<Range<usize>> {
        let columns = |panel: usize| &self.panels[panel].columns;
        let ranges = even_ranges(self.panels.len(), parts, 1);
        ranges.map(|panels| columns(panels.start).start..columns(panels.end - 1).end).collect()
    }

    /// Writes a `block` of the product from its rows of the `left` matrix, on this thread.
    pub fn multiply(&self, left: Matrix, epilogue: &CpuEpilogue, block: &mut Block) {
        assert_eq!(left.dims(), [block.rows.len(), self.dims[0]]);
        #[cfg(target_arch = "x86_64")]
        if let Some(simd) = self.bf16 {
            let pairs = bf16::Pairs::of(left);
            return self.each_panel::<_, true>(
                simd,
                pairs.matrix().scaled(left.scale),
                epilogue,
                block,
            );
        }
        vectorized!(simd => self.each_panel::<_, false>(simd, left, epilogue, block))
    }

    #[inline(always)]
    fn each_panel<S: Simd, const BF16: bool>(
        &self,
        simd: S,
        left: Matrix,
        epilogue: &CpuEpilogue,
        block: &mut Block,
    ) {
        let columns = block.columns.clone();
        for panel in self.panels.iter().filter(|panel| columns.contains(&panel.columns.start)) {
            let multiply = match panel.dims[1] / lanes(simd) {
                1 => Panel::multiply::<S, BF16, 12, 1>,
                2 if const { has_32_registers::<S>() } => Panel::multiply::<S, BF16, 12, 2>,
                2 => Panel::multiply::<S, BF16, 6, 2>,
                3 if const { has_32_registers::<S>() } => Panel::multiply::<S, BF16, 6, 3>,
                4 if const { has_32_registers::<S>() } => Panel::multiply::<S, BF16, 6, 4>,
                _ => unreachable!("no tile has this width"),
            };
            multiply(
                panel,
                simd,
                left,
                epilogue,
                &mut block.part(block.rows.clone(), panel.columns.clone()),
            );
        }
    }
}

impl Panel {
    fn of(values: Matrix, columns: Range<usize>, lanes: usize) -> Self {
        let dims @ [depth, width] = [values.dims()[0], columns.len().next_multiple_of(lanes)];
        let mut words = Scratch::new(depth * width);
        pack(values, MatrixMut::strided(&mut words, dims, width));
        let passes = even_ranges(depth, depth.div_ceil(PASS_DEPTH), LINE).collect();
        Self { columns, words, dims, passes }
    }

    fn multiply<S: Simd, const BF16: bool, const HEIGHT: usize, const VECTORS: usize>(
        &self,
        simd: S,
        left: Matrix,
        epilogue: &CpuEpilogue,
        strip: &mut Block,
    ) {
        simd.vectorize(
            #[inline(always)]
            || {
                let (top, rows) = (strip.rows.start, strip.rows.len());
                let (mut writer, mut done) =
                    (TileWriter::<S, VECTORS>::new(simd, epilogue, strip), 0);
                // A last tile may overlap the one before, unless single rows are quicker.
                while rows >= HEIGHT && rows - done > HEIGHT / 3 {
                    let first = done.min(rows - HEIGHT);
                    writer.write(
                        top + first,
                        self.sums::<S, BF16, HEIGHT, VECTORS>(simd, left, first),
                    );
                    done = first + HEIGHT;
                }
                for row in done..rows {
                    writer.write(top + row, self.sums::<S, BF16, 1, VECTORS>(simd, left, row));
                }
            },
        )
    }

    #[inline(always)]
    fn sums<S: Simd, const BF16: bool, const HEIGHT: usize, const VECTORS: usize>(
        &self,
        simd: S,
        left: Matrix,
        first: usize,
    ) -> Tile<S, HEIGHT, VECTORS> {
        let right = Matrix::strided(&self.words, self.dims, VECTORS * lanes(simd));
        let mut sums = [[splat(simd, 0.0); VECTORS]; HEIGHT];
        if self.passes.len() == 1 {
            sums = tile::<S, _, BF16, HEIGHT, VECTORS>(simd, left, right, first);
        } else {
            for depths in &self.passes {
                let (left, right) =
                    (left.some_columns(depths.clone()), right.some_rows(depths.clone()));
                let part = tile::<S, _, BF16, HEIGHT, VECTORS>(simd, left, right, first);
                each_in!(sums: HEIGHT x VECTORS, |sum, row, v| sum + part[row][v]);
            }
        }
        if left.scale != 1.0 {
            each_in!(sums: HEIGHT x VECTORS, |sum, _, _| sum * left.scale);
        }
        sums
    }
}
