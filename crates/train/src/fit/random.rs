//! Randomness as a function of the seed and the step, so that a resumed run has nothing to restore.

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;

#[derive(Clone, Copy)]
pub enum Purpose {
    Order = 1,
    Step = 2,
}

/// The generator for one epoch's order, or for one step's augmentation and dropout.
pub fn generator(seed: u64, purpose: Purpose, index: usize) -> ChaCha8Rng {
    let words = [seed, purpose as u64, index as u64, 0].map(u64::to_le_bytes);
    ChaCha8Rng::from_seed(bytemuck::cast(words))
}
