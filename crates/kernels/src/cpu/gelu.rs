//! The forms of GELU. Where one gives its value and its slope, the compiler drops what is not used.

use super::simd::*;
use crate::ops::activation::{GELU_CUBIC, GELU_LINEAR};

/// `x` times the normal distribution function, by formula 7.1.26 of Abramowitz and Stegun.
#[inline(always)]
pub fn exact<S: Simd>(simd: S, x: Vector<S>) -> (Vector<S>, Vector<S>) {
    let z = x.abs() * std::f32::consts::FRAC_1_SQRT_2;
    let t = splat(simd, 1.0) / z.mul_add(0.327_591_1, 1.0);
    let mut series = splat(simd, 1.061_405_4);
    for coefficient in [-1.453_152, 1.421_413_7, -0.284_496_74, 0.254_829_6] {
        series = series.mul_add(t, coefficient);
    }
    let bell = exp_of_negative(simd, -(z * z));
    let tail = series * t * bell * 0.5;
    let (below, density) = (x.simd_lt(0.0).select(tail, -tail + 1.0), bell * 0.398_942_3);
    (relu(simd, x) - x.abs() * tail, x.mul_add(density, below))
}

#[inline(always)]
pub fn by_tanh<S: Simd>(simd: S, x: Vector<S>) -> (Vector<S>, Vector<S>) {
    let small = exp_of_negative(simd, -(x.abs() * (x * x).mul_add(GELU_CUBIC, GELU_LINEAR)));
    let gate = x.simd_lt(0.0).select(small, splat(simd, 1.0)) / (small + 1.0);
    let inner_slope = (x * x).mul_add(3.0 * GELU_CUBIC, GELU_LINEAR);
    (x * gate, (x * inner_slope).mul_add(gate - gate * gate, gate))
}

/// Within 2.2e-4 of [`exact`], in a third of its instructions: enough where 8 bits come next. Between
/// -4 and 4, the normal distribution function is the polynomial with the least greatest error.
#[inline(always)]
pub fn rough<S: Simd>(simd: S, x: Vector<S>) -> Vector<S> {
    let held = x.max(-4.0).min(4.0);
    let (square, mut series) = (held * held, splat(simd, 2.258_858_4e-8));
    for coefficient in
        [-1.588_849_2e-6, 4.776_439_5e-5, -8.121_933e-4, 8.763_725e-3, -6.455_45e-2, 0.397_870_35]
    {
        series = series.mul_add(square, coefficient);
    }
    x * series.mul_add(held, 0.5)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rough_form_follows_the_exact_one() {
        for x in (-3000..3000).map(|step| step as f32 / 100.0) {
            let error = vectorized!(simd => (rough(simd, splat(simd, x)) - exact(simd, splat(simd, x)).0).abs().reduce_max());
            assert!(error < 2.2e-4, "{error} at {x}");
        }
    }
}
