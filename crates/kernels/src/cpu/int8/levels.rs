//! Rounding floats to the 256 values that a byte can stand for.

use crate::cpu::simd::*;

#[derive(Clone, Copy, Default)]
pub struct Levels {
    scale: f32,
    /// The byte that stands for zero.
    pub zero: f32,
    /// NaN if any value was, so that a diverged run is noticed, or else zero.
    probe: f32,
}

impl Levels {
    /// Those that span `values`.
    #[inline(always)]
    pub fn of<S: Simd>(simd: S, values: &[f32]) -> Self {
        let [mut low, mut high, mut sum] = [splat(simd, 0.0); 3];
        // Vectors are joined in pairs first, so that fewer steps wait for the one before.
        let pairs = values.chunks_exact(2 * lanes(simd));
        for part in pairs.remainder().chunks(lanes(simd)) {
            let vector = load(simd, part);
            (low, high, sum) = (low.min(vector), high.max(vector), sum + vector);
        }
        for pair in pairs {
            let (one, other) = (load(simd, pair), load(simd, &pair[lanes(simd)..]));
            (low, high) = (low.min(one.min(other)), high.max(one.max(other)));
            sum += one + other;
        }
        // One level is spare, so that zero can be a level: most activations lie close to it.
        let (low, high) = (low.reduce_min(), high.reduce_max());
        let scale = (high - low).max(1e-30) / 254.0;
        Self { scale, zero: (-low / scale).ceil(), probe: 0.0 * sum.reduce_sum() }
    }

    #[inline(always)]
    pub fn round(self, values: &[f32], bytes: &mut [u8]) {
        let inverse = self.scale.recip();
        for (byte, value) in bytes.iter_mut().zip(values) {
            *byte = nearest_byte(value * inverse + self.zero);
        }
    }

    /// `[scale, least]`: a byte stands for `least + scale * byte`.
    pub fn range(self) -> [f32; 2] {
        [self.scale, -self.zero * self.scale + self.probe]
    }
}

/// The low byte of the nearest integer. Adding 1.5 x 2^23 leaves that integer in a float's last bits,
/// which unlike a cast compiles to vector instructions.
#[inline(always)]
pub fn nearest_byte(value: f32) -> u8 {
    (value + 12_582_912.0).to_bits() as u8
}
