//! The matrix product behind dense layers and convolutions, forward and backward.
//!
//! A workgroup computes one tile of the result. It walks along the shared dimension, the depth,
//! staging a slice of each operand in shared memory, and each thread keeps a block of 4x4 or 8x8
//! sums in registers. Where there are too few tiles to fill a GPU, as in a weight's gradient over
//! 50,000 examples, the depth is split among workgroups too.

use burn::tensor::Shape;
use cubecl::prelude::*;

use super::buffer::Buffer;
use super::columns::{SHORT, add_rows};
use super::epilogue::{GpuEpilogue, NO_EPILOGUE, epilogue_arg};
use super::launch::{Grid, launch};
use super::operand::{Layout, Operand, Quad, read_quad};
use crate::ops::epilogue::EpilogueArgs;

/// Workgroups that keep a large GPU busy.
const BUSY: usize = 384;
/// A part of the depth that is shorter than this many slices is not worth its partial sums.
const FEWEST_SLICES: usize = 4;

/// `left [rows, depth]` times `right [depth, columns]`, then the epilogue in `args`.
pub fn product(
    left: Operand,
    right: Operand,
    shape: impl Into<Shape>,
    args: &EpilogueArgs<Buffer>,
) -> Buffer {
    let ([rows, depth], [right_depth, columns]) = (left.dims(), right.dims());
    let output = left.values.sibling(shape);
    assert_eq!([depth, output.len()], [right_depth, rows * columns], "the operands do not fit");

    let [down, across] = Side::of_tile(rows, columns, [!left.is_transposed, right.is_transposed]);
    let tiles = rows.div_ceil(down.len()) * columns.div_ceil(across.len());
    let slices = depth.div_ceil(down.depth);
    let slices_a_part = slices.div_ceil((BUSY / tiles).min(slices / FEWEST_SLICES).clamp(1, SHORT));
    let parts = slices.div_ceil(slices_a_part);
    let partial = (parts > 1).then(|| output.sibling([parts, rows * columns]));
    launch!(
        multiply,
        Grid::groups(&output, tiles * parts, down.workgroup),
        left.load_width(),
        right.load_width(),
        left.values.arg(),
        right.values.arg(),
        partial.as_ref().unwrap_or(&output).arg(),
        left.layout(),
        right.layout(),
        epilogue_arg(if parts > 1 { &NO_EPILOGUE } else { args }, right.values),
        PlanLaunch::new(rows, columns, parts, slices_a_part, left.gain * right.gain),
        down,
        across,
    );
    if let Some(partial) = partial {
        add_rows(&partial, &output, args);
    }
    output
}

/// One operand's side of a tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Side {
    /// Threads along this side, and in the whole workgroup.
    threads: usize,
    workgroup: usize,
    /// A thread's places along this side, in fours.
    quads: usize,
    /// Of a staged slice.
    depth: usize,
    /// Whether neighbours in memory lie along the depth, rather than along this side.
    runs_deep: bool,
}

impl Side {
    fn of_tile(rows: usize, columns: usize, runs_deep: [bool; 2]) -> [Self; 2] {
        let is_large = rows.min(columns) >= 128 && (rows / 128) * (columns / 128) >= BUSY / 2;
        let threads = match (rows, columns) {
            (..=32, ..=32) => [8, 8],
            (_, ..=16) => [32, 4],
            (_, ..=32) => [32, 8],
            (..=16, _) => [4, 32],
            (..=32, _) => [8, 32],
            _ => [16, 16],
        };
        // Both slices together stay within the 16 KB of shared memory that every GPU has.
        let (quads, depth) = if is_large { (2, 8) } else { (1, 16) };
        let workgroup = threads[0] * threads[1];
        [0, 1].map(|side| Self {
            threads: threads[side],
            workgroup,
            quads,
            depth,
            runs_deep: runs_deep[side],
        })
    }

    fn len(self) -> usize {
        4 * self.quads * self.threads
    }

    /// A slice as it lies in memory: its rows, and the quads in each.
    fn slice(self) -> [usize; 2] {
        if self.runs_deep { [self.len(), self.depth / 4] } else { [self.depth, self.len() / 4] }
    }

    /// Quads from one staged row to the next. An odd number spreads the rows over all memory banks.
    fn stride(self) -> usize {
        self.slice()[1] + usize::from(self.runs_deep)
    }

    /// Quads of a slice that each thread fetches.
    fn loads(self) -> usize {
        (self.slice()[0] * self.slice()[1]).div_ceil(self.workgroup)
    }
}

#[derive(CubeType, CubeLaunch)]
struct Plan {
    rows: usize,
    columns: usize,
    parts: usize,
    slices_a_part: usize,
    gain: f32,
}

#[cube(launch_unchecked)]
#[allow(clippy::too_many_arguments)]
fn multiply<L: Size, R: Size>(
    left: &[Vector<u32, L>],
    right: &[Vector<u32, R>],
    output: &mut [f32],
    left_layout: &Layout,
    right_layout: &Layout,
    then: &GpuEpilogue,
    plan: &Plan,
    #[comptime] down: Side,
    #[comptime] across: Side,
) {
    let (height, width) = (comptime!(down.len()), comptime!(across.len()));
    let tile = CUBE_POS / plan.parts;
    let part = CUBE_POS % plan.parts;
    let tiles_across = (plan.columns - 1) / width + 1;
    let top = tile / tiles_across * height;
    let first_column = tile % tiles_across * width;
    let thread_down = UNIT_POS as usize / across.threads;
    let thread_across = UNIT_POS as usize % across.threads;

    let mut staged_left = Shared::<[Quad]>::new_slice(comptime!(down.slice()[0] * down.stride()));
    let mut staged_right =
        Shared::<[Quad]>::new_slice(comptime!(across.slice()[0] * across.stride()));
    let blocks = comptime!(4 * down.quads * across.quads);
    let mut sums = Array::<Quad>::new(blocks);
    #[unroll]
    for block in 0..blocks {
        sums[block] = Quad::new(0.0);
    }

    // Each turn fetches a slice while it multiplies the one before, which hides the wait for memory.
    for turn in 0..plan.slices_a_part + 1 {
        let start = (part * plan.slices_a_part + turn) * down.depth;
        let is_wanted = turn < plan.slices_a_part;
        let next_left = fetch(left, left_layout, top, start, is_wanted, down);
        let next_right = fetch(right, right_layout, first_column, start, is_wanted, across);
        if turn > 0 {
            for deep in 0..comptime!(down.depth / 4) {
                let a = own_values(&staged_left, thread_down, deep, down);
                let b = own_values(&staged_right, thread_across, deep, across);
                add_products(&mut sums, &a, &b, down.quads, across.quads);
            }
        }
        sync_cube();
        stage(&next_left, &mut staged_left, down);
        stage(&next_right, &mut staged_right, across);
        sync_cube();
    }

    // Indexing `sums` in a rolled loop would keep it out of registers from the start.
    let mut results = Array::<f32>::new(comptime!(4 * blocks));
    #[unroll]
    for at in 0..comptime!(4 * blocks) {
        results[at] = sums[comptime!(at / 4)].extract(comptime!(at % 4));
    }
    for at in 0..comptime!(4 * blocks) {
        let row = top + place(thread_down, at / comptime!(4 * across.quads), down);
        let column = first_column + place(thread_across, at % comptime!(4 * across.quads), across);
        if row < plan.rows && column < plan.columns {
            let index = (part * plan.rows + row) * plan.columns + column;
            output[index] = then.apply(results[at] * plan.gain, index, column);
        }
    }
}

/// This thread's share of the slice that begins at `first` along the side and `start` along the depth.
#[cube]
fn fetch<N: Size>(
    words: &[Vector<u32, N>],
    layout: &Layout,
    first: usize,
    start: usize,
    is_wanted: bool,
    #[comptime] side: Side,
) -> Array<Quad> {
    let (rows, quads) = (comptime!(side.slice()[0]), comptime!(side.slice()[1]));
    let top = if side.runs_deep { first } else { start };
    let left = if side.runs_deep { start } else { first };
    let mut fetched = Array::<Quad>::new(comptime!(side.loads()));
    #[unroll]
    for load in 0..comptime!(side.loads()) {
        let quad = UNIT_POS as usize + load * side.workgroup;
        fetched[load] = Quad::new(0.0);
        if is_wanted && quad / quads < rows {
            fetched[load] = read_quad(words, layout, top + quad / quads, left + quad % quads * 4);
        }
    }
    fetched
}

#[cube]
fn stage(fetched: &Array<Quad>, staged: &mut Shared<[Quad]>, #[comptime] side: Side) {
    let (rows, quads) = (comptime!(side.slice()[0]), comptime!(side.slice()[1]));
    #[unroll]
    for load in 0..comptime!(side.loads()) {
        let quad = UNIT_POS as usize + load * side.workgroup;
        if quad / quads < rows {
            staged[quad / quads * comptime!(side.stride()) + quad % quads] = fetched[load];
        }
    }
}

/// Where along the side a thread's `nth` value lies: so that neighbouring threads read neighbouring quads.
#[cube]
fn place(thread: usize, nth: usize, #[comptime] side: Side) -> usize {
    if side.runs_deep {
        nth * side.threads + thread
    } else {
        (nth / 4 * side.threads + thread) * 4 + nth % 4
    }
}

/// A thread's values at four depths from `4 * deep` on: for each quad of its places, one quad a depth.
#[cube]
fn own_values(
    staged: &Shared<[Quad]>,
    thread: usize,
    deep: usize,
    #[comptime] side: Side,
) -> Array<Quad> {
    let stride = comptime!(side.stride());
    let mut own = Array::<Quad>::new(comptime!(4 * side.quads));
    #[unroll]
    for quad in 0..side.quads {
        let mut stored = Array::<Quad>::new(4usize);
        #[unroll]
        for at in 0..4usize {
            stored[at] = if side.runs_deep {
                staged[((4 * quad + at) * side.threads + thread) * stride + deep]
            } else {
                staged[(4 * deep + at) * stride + quad * side.threads + thread]
            };
        }
        #[unroll]
        for at in 0..4usize {
            let mut values = stored[at];
            if side.runs_deep {
                #[unroll]
                for lane in 0..4usize {
                    values.insert(lane, stored[lane].extract(at));
                }
            }
            own[4 * quad + at] = values;
        }
    }
    own
}

#[cube]
fn add_products(
    sums: &mut Array<Quad>,
    left: &Array<Quad>,
    right: &Array<Quad>,
    #[comptime] quads_down: usize,
    #[comptime] quads_across: usize,
) {
    #[unroll]
    for row in 0..comptime!(4 * quads_down) {
        #[unroll]
        for quad in 0..quads_across {
            let mut sum = sums[row * quads_across + quad];
            #[unroll]
            for deep in 0..4usize {
                let factor = left[row / 4 * 4 + deep].extract(comptime!(row % 4));
                sum = fma(Quad::new(factor), right[4 * quad + deep], sum);
            }
            sums[row * quads_across + quad] = sum;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bridge::Storage;
    use crate::testing::{assert_close, for_cases_on_gpu};

    /// The layers' own tests are too small for the large tile, and for many parts.
    #[test]
    fn large_tiles_and_long_depths_match_plain_burn() {
        for_cases_on_gpu(10, |case| {
            let [rows, depth, columns] =
                case.pick([[2048, 9, 1536], [5, 70_000, 30], [256, 209, 12_288]]);
            let [rows, depth, columns] =
                [rows, depth, columns].map(|size| size + case.pick([0, 1, 4]));
            let [left, right] =
                [[rows, depth], [depth, columns]].map(|dims| case.tensor(dims).get());
            let [stored_left, stored_right] = [&left, &right].map(|matrix| {
                let is_transposed = case.pick([true, false]);
                let stored =
                    if is_transposed { matrix.clone().transpose() } else { matrix.clone() };
                (Buffer::take(stored.to_device(&case.device)), is_transposed)
            });
            let [a, b] = [&stored_left, &stored_right].map(|(values, is_transposed)| {
                if *is_transposed {
                    Operand::table(values).transposed()
                } else {
                    Operand::table(values)
                }
            });
            let found = product(a, b, [rows, columns], &NO_EPILOGUE).into_tensor();
            assert_close(found, left.matmul(right), "the product");
        });
    }
}
