//! The sum of a tensor's values, each times a constant.

use burn::tensor::Tensor;
use cubecl::prelude::*;

use super::buffer::Buffer;
use super::columns::{SHORT, add_rows};
use super::epilogue::NO_EPILOGUE;
use super::launch::{Grid, THREADS, Team, launch, team_sum};
use crate::bridge::{Parent, Storage, register};

const WORKGROUP: Team = Team { count: THREADS, step: 1 };

pub fn inner_product(values: Tensor<2>, weights: Tensor<2>) -> Tensor<1> {
    let weights = Buffer::take(weights);
    let (len, total) = (weights.len(), weights.sibling([1]));
    let parts = len.div_ceil(16 * THREADS).min(SHORT);
    let partial = if parts > 1 { weights.sibling([parts, 1]) } else { total.clone() };
    let grid = Grid::groups(&partial, parts, THREADS);
    launch!(dot, grid, Buffer::of(&values).arg(), weights.arg(), partial.arg(), len);
    if parts > 1 {
        add_rows(&partial, &total, &NO_EPILOGUE);
    }
    register(total, [Parent::of(&values)], move |gradient, _| {
        let result = weights.empty_like();
        launch!(scale, Grid::each(&result), weights.arg(), gradient.arg(), result.arg(), len);
        [Some(result)]
    })
}

#[cube(launch_unchecked)]
fn dot(values: &[f32], weights: &[f32], partial: &mut [f32], len: usize) {
    let mut sum = 0.0f32;
    for index in range_stepped(ABSOLUTE_POS, len, CUBE_COUNT * THREADS) {
        sum += values[index] * weights[index];
    }
    let total = team_sum(sum, WORKGROUP);
    if UNIT_POS == 0 {
        partial[CUBE_POS] = total;
    }
}

#[cube(launch_unchecked)]
fn scale(values: &[f32], factor: &[f32], result: &mut [f32], len: usize) {
    if ABSOLUTE_POS < len {
        result[ABSOLUTE_POS] = values[ABSOLUTE_POS] * factor[0];
    }
}
