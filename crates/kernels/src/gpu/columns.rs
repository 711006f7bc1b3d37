//! Sums down the columns of a matrix.
//!
//! A workgroup takes 32 columns. A long matrix is shared among several, each of which writes one
//! row of partial sums, and a second launch adds those rows.

use cubecl::prelude::*;

use super::buffer::Buffer;
use super::epilogue::{GpuEpilogue, NO_EPILOGUE, epilogue_arg};
use super::launch::{Grid, THREADS, Team, launch, team_sum};
use crate::ops::epilogue::{EpilogueArgs, Gradient};

const ACROSS: usize = 32;
const DOWN: Team = Team { count: THREADS / ACROSS, step: ACROSS };
/// Rows that one workgroup sums sooner than a second launch would start.
pub const SHORT: usize = 256;

/// How the rows of a matrix are shared out.
#[derive(Clone, Copy)]
pub struct Columns {
    rows: usize,
    columns: usize,
    parts: usize,
}

impl Columns {
    pub fn new([rows, columns]: [usize; 2]) -> Self {
        let parts = if rows <= SHORT { 1 } else { rows.div_ceil(4 * DOWN.count) };
        Self { rows, columns, parts: parts.min(SHORT).min((1024 * ACROSS).div_ceil(columns)) }
    }

    /// For one launch that adds the rows of `partial`.
    pub fn of_partial(partial: &Buffer) -> Self {
        let [rows, columns] = partial.table();
        Self { rows, columns, parts: 1 }
    }

    /// Room for the partial sums, on the device of `beside`.
    pub fn partial(self, beside: &Buffer) -> Buffer {
        match self.parts {
            1 => beside.sibling([self.columns]),
            parts => beside.sibling([parts, self.columns]),
        }
    }

    /// `[columns]`, from a written [`Self::partial`].
    pub fn total(self, partial: Buffer) -> Buffer {
        if self.parts == 1 {
            return partial;
        }
        let total = partial.sibling([self.columns]);
        add_rows(&partial, &total, &NO_EPILOGUE);
        total
    }

    pub fn grid(self, output: &Buffer) -> Grid<'_> {
        Grid::groups(output, self.columns.div_ceil(ACROSS) * self.parts, THREADS)
    }

    pub fn arg(self) -> StripLaunch {
        StripLaunch::new(self.rows, self.columns, self.parts)
    }
}

/// One thread's share: every `step()`th row of its column, from `first()` to `end()`.
#[derive(CubeType, CubeLaunch)]
pub struct Strip {
    pub rows: usize,
    pub columns: usize,
    parts: usize,
}

#[cube]
impl Strip {
    /// A thread beyond the last column is given that one, and no rows.
    pub fn column(&self) -> usize {
        self.place().min(self.columns - 1)
    }

    fn place(&self) -> usize {
        CUBE_POS / self.parts * ACROSS + UNIT_POS as usize % ACROSS
    }

    fn part(&self) -> usize {
        CUBE_POS % self.parts
    }

    pub fn first(&self) -> usize {
        self.part() * comptime!(DOWN.count) + UNIT_POS as usize / ACROSS
    }

    pub fn end(&self) -> usize {
        select(self.place() < self.columns, self.rows, 0)
    }

    pub fn step(&self) -> usize {
        self.parts * comptime!(DOWN.count)
    }

    /// Whether this thread writes its workgroup's result for its column.
    pub fn writes(&self) -> bool {
        (UNIT_POS as usize) < ACROSS && self.place() < self.columns
    }

    /// Joins the threads' sums, and writes the workgroup's.
    pub fn put(&self, sum: f32, partial: &mut [f32]) {
        let total = column_sum(sum);
        if self.writes() {
            partial[self.part() * self.columns + self.column()] = total;
        }
    }

    /// The sum of this thread's column of `partial`, with [`Columns::of_partial`].
    pub fn total(&self, partial: &[f32]) -> f32 {
        let mut sum = 0.0f32;
        for row in range_stepped(self.first(), self.end(), self.step()) {
            sum += partial[row * self.columns + self.column()];
        }
        column_sum(sum)
    }
}

#[cube]
fn column_sum(sum: f32) -> f32 {
    team_sum(sum, DOWN)
}

/// Adds the rows of `partial`, each as long as all of `output`, then applies the epilogue.
pub fn add_rows(partial: &Buffer, output: &Buffer, args: &EpilogueArgs<Buffer>) {
    let columns = Columns::of_partial(partial);
    launch!(
        finish_rows,
        columns.grid(output),
        partial.arg(),
        output.arg(),
        epilogue_arg(args, partial),
        columns.arg(),
        output.table()[1],
    );
}

#[cube(launch_unchecked)]
fn finish_rows(
    partial: &[f32],
    output: &mut [f32],
    then: &GpuEpilogue,
    strip: &Strip,
    width: usize,
) {
    let total = strip.total(partial);
    if strip.writes() {
        output[strip.column()] = then.apply(total, strip.column(), strip.column() % width);
    }
}

impl Gradient for Buffer {
    fn of_bias(&mut self, rectified: Option<&Self>) -> Self {
        let columns = Columns::new(self.table());
        let (partial, kept) = (columns.partial(self), rectified.map(Buffer::empty_like));
        launch!(
            gate_and_sum,
            columns.grid(&partial),
            self.arg(),
            rectified.unwrap_or(self).arg(),
            kept.as_ref().unwrap_or(&partial).arg(),
            partial.arg(),
            columns.arg(),
            rectified.is_some().into(),
        );
        if let Some(kept) = kept {
            *self = kept;
        }
        columns.total(partial)
    }
}

#[cube(launch_unchecked)]
fn gate_and_sum(
    gradient: &[f32],
    gate: &[f32],
    kept: &mut [f32],
    partial: &mut [f32],
    strip: &Strip,
    is_gated: u32,
) {
    let mut sum = 0.0f32;
    for row in range_stepped(strip.first(), strip.end(), strip.step()) {
        let index = row * strip.columns + strip.column();
        let mut value = gradient[index];
        if is_gated != 0 {
            value = select(gate[index] > 0.0, value, 0.0);
            kept[index] = value;
        }
        sum += value;
    }
    strip.put(sum, partial);
}

#[cfg(test)]
mod tests {
    use burn::tensor::{Int, Tensor};

    use super::*;
    use crate::bridge::Storage;
    use crate::testing::gpu;

    #[test]
    fn sums_more_columns_than_one_axis_has_workgroups_for() {
        let columns = 65_535 * ACROSS + 77;
        let values = Tensor::<1, Int>::arange(0..2 * columns as i64, &gpu()).float();
        let sums = Buffer::take(values.reshape([2, columns])).of_bias(None).into_tensor::<1>();
        let expected = (0..columns).map(|column| (2 * column + columns) as f32);
        assert!(sums.into_data().iter::<f32>().eq(expected));
    }
}
