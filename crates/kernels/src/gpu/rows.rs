//! The operations that work on each row by itself: log-softmax and layer normalization.

use burn::tensor::Tensor;
use cubecl::prelude::*;

use super::buffer::Buffer;
use super::launch::{Grid, THREADS, Team, launch, team_max, team_sum};
use crate::bridge::{Parent, Storage, register};

pub fn log_softmax(input: Tensor<2>) -> Tensor<2> {
    let values = Buffer::of(&input);
    let output = values.empty_like();
    let (grid, row) = by_rows(&output);
    launch!(log_softmax_forward, grid, values.arg(), output.arg(), row);
    register(output.clone(), [Parent::of(&input)], move |gradient, _| {
        let result = gradient.empty_like();
        let (grid, row) = by_rows(&result);
        launch!(log_softmax_backward, grid, output.arg(), gradient.arg(), result.arg(), row);
        [Some(result)]
    })
}

pub fn layer_norm<const D: usize>(
    input: Tensor<D>,
    scale: Tensor<1>,
    bias: Tensor<1>,
    epsilon: f32,
) -> Tensor<D> {
    let (input, [scale, bias]) = (Buffer::take(input), [scale, bias].map(Buffer::take));
    let output = input.empty_like();
    let (grid, row) = by_rows(&output);
    launch!(normalize, grid, input.arg(), scale.arg(), bias.arg(), output.arg(), row, epsilon);
    output.into_tensor()
}

/// A thread for each short row, or a team for each long one.
fn by_rows(output: &Buffer) -> (Grid<'_>, RowLaunch) {
    let [rows, columns] = output.table();
    let team = Team { count: if columns <= 32 { 1 } else { 32 }, step: 1 };
    let groups = rows.div_ceil(THREADS / team.count);
    (Grid::groups(output, groups, THREADS), RowLaunch::new(rows, columns, team))
}

/// One thread's share: every `team.count`th value of its row, from `first()` to `end()`.
#[derive(CubeType, CubeLaunch)]
struct Row {
    rows: usize,
    columns: usize,
    #[cube(comptime)]
    team: Team,
}

#[cube]
impl Row {
    fn number(&self) -> usize {
        ABSOLUTE_POS / self.step()
    }

    fn first(&self) -> usize {
        self.number() * self.columns + ABSOLUTE_POS % self.step()
    }

    /// A thread beyond the last row has no values, but must still meet its workgroup.
    fn end(&self) -> usize {
        select(self.number() < self.rows, (self.number() + 1) * self.columns, 0)
    }

    fn step(&self) -> usize {
        comptime!(self.team.count).runtime()
    }

    fn sum(&self, values: &[f32]) -> f32 {
        let mut sum = 0.0f32;
        for index in range_stepped(self.first(), self.end(), self.step()) {
            sum += values[index];
        }
        team_sum(sum, self.team)
    }
}

#[cube(launch_unchecked)]
fn log_softmax_forward(input: &[f32], output: &mut [f32], row: &Row) {
    let mut largest = f32::min_value();
    for index in range_stepped(row.first(), row.end(), row.step()) {
        largest = largest.max(input[index]);
    }
    let top = team_max(largest, row.team);
    let mut sum = 0.0f32;
    for index in range_stepped(row.first(), row.end(), row.step()) {
        sum += (input[index] - top).exp();
    }
    let log = team_sum(sum, row.team).ln();
    for index in range_stepped(row.first(), row.end(), row.step()) {
        output[index] = input[index] - top - log;
    }
}

#[cube(launch_unchecked)]
fn log_softmax_backward(output: &[f32], gradient: &[f32], result: &mut [f32], row: &Row) {
    let sum = row.sum(gradient);
    for index in range_stepped(row.first(), row.end(), row.step()) {
        result[index] = gradient[index] - output[index].exp() * sum;
    }
}

#[cube(launch_unchecked)]
fn normalize(
    input: &[f32],
    scale: &[f32],
    bias: &[f32],
    output: &mut [f32],
    row: &Row,
    epsilon: f32,
) {
    let count = f32::cast_from(row.columns);
    let mean = row.sum(input) / count;
    let mut squares = 0.0f32;
    for index in range_stepped(row.first(), row.end(), row.step()) {
        squares += (input[index] - mean) * (input[index] - mean);
    }
    let inverse_deviation = (team_sum(squares, row.team) / count + epsilon).inverse_sqrt();
    for index in range_stepped(row.first(), row.end(), row.step()) {
        let column = index - row.number() * row.columns;
        output[index] = (input[index] - mean) * inverse_deviation * scale[column] + bias[column];
    }
}
