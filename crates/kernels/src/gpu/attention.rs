//! Attention for inference, which never holds the table of scores.
//!
//! A thread takes one query of one head. It passes over the keys once, and keeps its weighted sum
//! of values relative to the highest score so far.

use burn::tensor::Tensor;
use cubecl::prelude::*;

use super::buffer::Buffer;
use super::launch::{Grid, launch};
use super::operand::Quad;
use crate::bridge::Storage;

const QUERIES: usize = 64;
/// The keys and values that a workgroup stages in shared memory at a time.
const KEYS: usize = 16;

/// A thread keeps two rows of a head in registers, as quads.
pub fn suits(head_width: usize) -> bool {
    head_width.is_multiple_of(4) && head_width <= 96
}

pub fn attention(inputs: [Tensor<3>; 3], heads: usize) -> Tensor<3> {
    let [batch, tokens, width] = inputs[0].dims();
    let [queries, keys, values] = inputs.map(Buffer::take);
    let output = queries.empty_like();
    launch!(
        attend,
        Grid::groups(&output, batch * heads * tokens.div_ceil(QUERIES), QUERIES),
        queries.arg(),
        keys.arg(),
        values.arg(),
        output.arg(),
        SizesLaunch::new(batch, tokens, heads),
        width / heads / 4,
    );
    output.into_tensor()
}

#[derive(CubeType, CubeLaunch)]
struct Sizes {
    batch: usize,
    tokens: usize,
    heads: usize,
}

#[cube(launch_unchecked)]
fn attend(
    queries: &[Quad],
    keys: &[Quad],
    values: &[Quad],
    output: &mut [Quad],
    sizes: &Sizes,
    #[comptime] quads: usize,
) {
    let groups = (sizes.tokens - 1) / QUERIES + 1;
    let head = CUBE_POS / groups % sizes.heads;
    let picture = CUBE_POS / groups / sizes.heads;
    if picture >= sizes.batch {
        terminate!();
    }
    let token = CUBE_POS % groups * QUERIES + UNIT_POS as usize;
    let stride = sizes.heads * quads;
    let origin = picture * sizes.tokens * stride + head * quads;
    // Spare threads repeat the last query, because they must still help to stage.
    let own = origin + token.min(sizes.tokens - 1) * stride;

    let mut query = Array::<Quad>::new(quads);
    let mut mixed = Array::<Quad>::new(quads);
    #[unroll]
    for quad in 0..quads {
        query[quad] = queries[own + quad] / Quad::new(comptime!((4.0 * quads as f32).sqrt()));
        mixed[quad] = Quad::new(0.0);
    }
    let mut top = f32::new(-1e30f32);
    let mut total = 0.0f32;
    let mut staged_keys = Shared::<[Quad]>::new_slice(comptime!(KEYS * quads));
    let mut staged_values = Shared::<[Quad]>::new_slice(comptime!(KEYS * quads));
    for first in range_stepped(0usize, sizes.tokens, KEYS) {
        let count = (sizes.tokens - first).min(KEYS);
        for at in range_stepped(UNIT_POS as usize, count * quads, QUERIES) {
            let index = origin + (first + at / quads) * stride + at % quads;
            staged_keys[at] = keys[index];
            staged_values[at] = values[index];
        }
        sync_cube();
        for key in 0..count {
            let mut products = Quad::new(0.0);
            #[unroll]
            for quad in 0..quads {
                products = fma(query[quad], staged_keys[key * quads + quad], products);
            }
            let score = products.vector_sum();
            let new_top = max(top, score);
            let (fade, weight) = ((top - new_top).exp(), (score - new_top).exp());
            top = new_top;
            total = total * fade + weight;
            #[unroll]
            for quad in 0..quads {
                let value = staged_values[key * quads + quad];
                mixed[quad] = fma(Quad::new(weight), value, mixed[quad] * Quad::new(fade));
            }
        }
        sync_cube();
    }
    if token < sizes.tokens {
        #[unroll]
        for quad in 0..quads {
            output[own + quad] = mixed[quad] / Quad::new(total);
        }
    }
}
