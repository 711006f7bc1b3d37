//! Dropout's mask, from the very numbers that `ChaCha8Rng::seed_from_u64` gives on the CPU.

use burn::tensor::Tensor;
use cubecl::prelude::*;

use super::buffer::Buffer;
use super::launch::{Grid, THREADS, launch};
use crate::Seed;
use crate::bridge::Storage;

/// One ChaCha block is 16 words, or 32 draws.
const DRAWS: usize = 32;
/// "expand 32-byte k"
const CONSTANTS: [u32; 4] = [0x6170_7865, 0x3320_646e, 0x7962_2d32, 0x6b20_6574];

pub fn mask<const D: usize>(
    input: &Tensor<D>,
    threshold: u16,
    gain: f32,
    seed: &Seed,
    layer: u32,
) -> Tensor<D> {
    let seed = match &seed.on_device {
        Some(words) => Buffer::of_words(words),
        None => Buffer::upload(&seed.value.to_le_bytes(), &input.device()),
    };
    let mask = seed.sibling(input.shape());
    let grid = Grid::groups(&mask, mask.len().div_ceil(DRAWS * THREADS), THREADS);
    launch!(draw, grid, seed.arg(), mask.arg(), layer, threshold.into(), gain, mask.len());
    mask.into_tensor()
}

#[cube(launch_unchecked)]
fn draw(seed: &[u32], mask: &mut [f32], layer: u32, threshold: u32, gain: f32, len: usize) {
    let start = first_state(seed[0] ^ layer, seed[1]);
    let mut state = Array::<u32>::new(16usize);
    #[unroll]
    for word in 0..16usize {
        state[word] = start[word];
    }
    for _ in 0..4u32 {
        #[unroll]
        for quarter in 0..8usize {
            quarter_round(&mut state, comptime!(quarter % 4), comptime!(quarter / 4));
        }
    }
    #[unroll]
    for draw in 0..DRAWS {
        let word = state[draw / 2] + start[draw / 2];
        let is_dropped = (word >> comptime!(16 * (draw as u32 % 2))) & 0xffff < threshold;
        if ABSOLUTE_POS * DRAWS + draw < len {
            mask[ABSOLUTE_POS * DRAWS + draw] = select(is_dropped, 0.0, gain);
        }
    }
}

/// The constants, a key that PCG32 makes of the seed, and this thread's block number.
#[cube]
fn first_state(seed_low: u32, seed_high: u32) -> Array<u32> {
    let mut state = Array::<u32>::new(16usize);
    let mut low = seed_low;
    let mut high = seed_high;
    #[unroll]
    for word in 0..4usize {
        state[word] = comptime!(CONSTANTS[word]);
        state[12 + word] = 0;
    }
    state[12usize] = ABSOLUTE_POS as u32;
    #[unroll]
    for word in 4..12usize {
        // A 64-bit multiply and add, in halves.
        let product = low * 0x4c95_7f2du32;
        high = high * 0x4c95_7f2du32 + low * 0x5851_f42du32 + low.mul_hi(0x4c95_7f2du32);
        low = product + 0x6fbe_17f3u32;
        high += 0xa176_54e4u32 + u32::cast_from(low < product);
        let mixed_low = low ^ ((low >> 18) | (high << 14));
        let mixed_high = high ^ (high >> 18);
        state[word] = rotate_left((mixed_low >> 27) | (mixed_high << 5), 32 - (high >> 27));
    }
    state
}

/// On one column of the 4x4 state or, with a `slant` of 1, on one diagonal.
#[cube]
fn quarter_round(state: &mut Array<u32>, #[comptime] column: usize, #[comptime] slant: usize) {
    #[unroll]
    for step in 0..4usize {
        let rows = comptime!(if step % 2 == 0 { [0, 1, 3] } else { [2, 3, 1] });
        let at = comptime!(rows.map(|row| 4 * row + (column + slant * row) % 4));
        let sum = state[comptime!(at[0])] + state[comptime!(at[1])];
        state[comptime!(at[0])] = sum;
        state[comptime!(at[2])] =
            rotate_left(state[comptime!(at[2])] ^ sum, comptime!([16u32, 12, 8, 7][step]));
    }
}

#[cube]
fn rotate_left(word: u32, bits: u32) -> u32 {
    (word << (bits % 32)) | (word >> ((32 - bits) % 32))
}
