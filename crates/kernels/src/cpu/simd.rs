//! Vectors of the CPU's own width, chosen at run time.
//!
//! Code that uses vectors must be inlined into [`vectorized`] to be compiled for that CPU, hence
//! the `#[inline(always)]` on such functions and closures.

use std::sync::LazyLock;

use fearless_simd::Level;
pub use fearless_simd::prelude::*;

pub type Vector<S> = <S as Simd>::f32s;

/// The best instructions of this CPU, unless `PURR_SIMD` (`avxvnni`, `avx2` or `baseline`) asks for less.
pub static LEVEL: LazyLock<Level> = LazyLock::new(|| {
    let best = Level::new();
    match std::env::var("PURR_SIMD").as_deref() {
        #[cfg(target_arch = "x86_64")]
        Ok("avx2" | "avxvnni") => best.as_avx2().map_or(best, Level::Avx2),
        Ok("baseline") => Level::baseline(),
        _ => best,
    }
});

/// Compiles an expression once per instruction set, and runs the one for [`LEVEL`].
macro_rules! vectorized {
    ($simd:pat => $body:expr) => {
        fearless_simd::dispatch!(*$crate::cpu::simd::LEVEL, $simd => $body)
    };
}
pub(crate) use vectorized;

/// A loop of up to 16 turns, written out. An array that a real loop indexes stays in memory, where
/// this lets it live in registers.
macro_rules! unrolled {
    (for $index:ident in ..$count:tt $body:block) => {
        unrolled!(@turns $index $count $body 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    };
    (@turns $index:ident $count:tt $body:block $($turn:literal)*) => {{$(
        if const { $turn < $count } {
            let $index: usize = const { $turn % $count };
            $body
        }
    )*}};
}
pub(crate) use unrolled;

/// The floats in a vector.
#[inline(always)]
pub const fn lanes<S: Simd>(_: S) -> usize {
    Vector::<S>::LEN
}

/// AVX-512 and NEON have 32 vector registers; the others have 16.
pub const fn has_32_registers<S: Simd>() -> bool {
    Vector::<S>::LEN == 16 || cfg!(target_arch = "aarch64")
}

#[inline(always)]
pub fn splat<S: Simd>(simd: S, value: f32) -> Vector<S> {
    Vector::<S>::splat(simd, value)
}

/// A number that widens to `f32` as it is loaded.
pub trait Number: bytemuck::Pod + Send + Sync + Into<f32> {
    /// Loads exactly one vector's worth.
    fn load_whole<S: Simd>(simd: S, values: &[Self]) -> Vector<S>;

    /// Loads less than one vector's worth, with `rest` in the other lanes.
    #[inline(always)]
    fn load_part<S: Simd>(simd: S, values: &[Self], rest: f32) -> Vector<S> {
        load_lane_by_lane(simd, values, rest)
    }
}

#[inline(always)]
fn load_lane_by_lane<S: Simd, T: Number>(simd: S, values: &[T], rest: f32) -> Vector<S> {
    let mut vector = splat(simd, rest);
    for (lane, &value) in vector.as_mut_slice().iter_mut().zip(values) {
        *lane = value.into();
    }
    vector
}

impl Number for u8 {
    #[inline(always)]
    fn load_whole<S: Simd>(simd: S, values: &[u8]) -> Vector<S> {
        #[cfg(target_arch = "x86_64")]
        if let Some(vector) = x86::widen(simd, values) {
            return vector;
        }
        let mut widened = S::i32s::splat(simd, 0);
        for (lane, &value) in widened.as_mut_slice().iter_mut().zip(values) {
            *lane = value.into();
        }
        widened.to_float()
    }
}

impl Number for f32 {
    #[inline(always)]
    fn load_whole<S: Simd>(simd: S, values: &[f32]) -> Vector<S> {
        Vector::<S>::from_slice(simd, values)
    }

    #[inline(always)]
    fn load_part<S: Simd>(simd: S, values: &[f32], rest: f32) -> Vector<S> {
        #[cfg(target_arch = "x86_64")]
        if let Some(vector) = x86::load_part(simd, values, rest) {
            return vector;
        }
        load_lane_by_lane(simd, values, rest)
    }
}

/// Loads the start of `values`; lanes past their end get `rest`.
#[inline(always)]
pub fn load_or<S: Simd, T: Number>(simd: S, values: &[T], rest: f32) -> Vector<S> {
    match values.get(..lanes(simd)) {
        Some(whole) => T::load_whole(simd, whole),
        None => T::load_part(simd, values, rest),
    }
}

/// Loads the start of `values`; lanes past their end are zero.
#[inline(always)]
pub fn load<S: Simd, T: Number>(simd: S, values: &[T]) -> Vector<S> {
    load_or(simd, values, 0.0)
}

/// [`load`] from a tensor too large for the cache, which also asks for what comes a little later.
#[inline(always)]
pub fn stream<S: Simd>(simd: S, values: &[f32]) -> Vector<S> {
    super::memory::prefetch(values.as_ptr().wrapping_add(2048));
    load(simd, values)
}

/// Stores as many lanes as fit at the start of `target`.
#[inline(always)]
pub fn store<S: Simd>(simd: S, vector: Vector<S>, target: &mut [f32]) {
    if let Some(whole) = target.get_mut(..lanes(simd)) {
        return vector.store_slice(whole);
    }
    #[cfg(target_arch = "x86_64")]
    if x86::store_part(simd, vector, target) {
        return;
    }
    for (slot, &lane) in target.iter_mut().zip(vector.as_slice()) {
        *slot = lane;
    }
}

/// Adds a vector to the start of `target`.
#[inline(always)]
pub fn add_to<S: Simd>(simd: S, vector: Vector<S>, target: &mut [f32]) {
    store(simd, vector + load(simd, target), target);
}

/// `value` where `gate` is positive, and zero elsewhere: the backward pass of ReLU.
#[inline(always)]
pub fn where_positive<S: Simd>(simd: S, gate: Vector<S>, value: Vector<S>) -> Vector<S> {
    gate.simd_gt(0.0).select(value, splat(simd, 0.0))
}

/// ReLU that lets NaN through, so that a diverged run is noticed.
#[inline(always)]
pub fn relu<S: Simd>(simd: S, x: Vector<S>) -> Vector<S> {
    larger::<S>(splat(simd, 0.0), x)
}

/// The larger, or `new` if that is NaN.
#[inline(always)]
pub fn larger<S: Simd>(old: Vector<S>, new: Vector<S>) -> Vector<S> {
    match cfg!(any(target_arch = "x86_64", target_arch = "aarch64")) {
        // So say the manuals of these instructions, though the library does not promise it.
        true => old.max(new),
        false => new.simd_le(old).select(old, new),
    }
}

/// `e^x` for `x <= 0`, to about one part in ten million.
///
/// Results under `e^-60` are zero. They would soon become denormal numbers, which are slow.
#[inline(always)]
pub fn exp_of_negative<S: Simd>(simd: S, x: Vector<S>) -> Vector<S> {
    const LN_2_HIGH: f32 = 355.0 / 512.0;
    const LN_2_LOW: f32 = (std::f64::consts::LN_2 - LN_2_HIGH as f64) as f32;
    // e^x = 2^n * e^r, with |r| small enough for a short Taylor series.
    let n = (x * std::f32::consts::LOG2_E).round_ties_even();
    let r = n.mul_add(-LN_2_LOW, n.mul_add(-LN_2_HIGH, x));
    let mut series = splat(simd, 1.0 / 5040.0);
    for factorial in [720.0, 120.0, 24.0, 6.0, 2.0, 1.0, 1.0] {
        series = series.mul_add(r, 1.0 / factorial);
    }
    let two_to_the_n: Vector<S> = ((n.to_int::<S::i32s>() + 127) << 23).bitcast();
    x.simd_lt(-60.0).select(splat(simd, 0.0), series * two_to_the_n)
}

/// Single instructions that the portable library does not offer yet.
#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::{Simd, SimdBase, Vector, lanes};

    #[inline(always)]
    fn vector<S: Simd>(simd: S, register: impl bytemuck::Pod) -> Vector<S> {
        Vector::<S>::from_slice(simd, bytemuck::cast_slice(&[register]))
    }

    #[inline(always)]
    fn register<S: Simd, R: bytemuck::Pod>(vector: Vector<S>) -> R {
        bytemuck::pod_read_unaligned(bytemuck::cast_slice(vector.as_slice()))
    }

    /// All ones in the first `len` lanes.
    #[inline(always)]
    fn avx2_mask(len: usize) -> __m256i {
        const ONES_THEN_ZEROS: &[i32] = [[-1; 8], [0; 8]].as_flattened();
        bytemuck::pod_read_unaligned(bytemuck::cast_slice(&ONES_THEN_ZEROS[8 - len..][..8]))
    }

    #[inline(always)]
    pub fn widen<S: Simd>(simd: S, bytes: &[u8]) -> Option<Vector<S>> {
        // SAFETY: vectors of 16 and 8 lanes exist only with AVX-512 and AVX2, and the slices
        // check that the bytes are there.
        unsafe {
            match lanes(simd) {
                16 => {
                    let bytes = _mm_loadu_si128(bytes[..16].as_ptr().cast());
                    Some(vector(simd, _mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(bytes))))
                }
                8 => {
                    let bytes = _mm_loadl_epi64(bytes[..8].as_ptr().cast());
                    Some(vector(simd, _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(bytes))))
                }
                _ => None,
            }
        }
    }

    #[inline(always)]
    pub fn load_part<S: Simd>(simd: S, values: &[f32], rest: f32) -> Option<Vector<S>> {
        let (start, len) = (values.as_ptr(), values.len().min(lanes(simd)));
        // SAFETY: the instructions exist as in `widen`, and the masks hide all beyond `values`.
        unsafe {
            match lanes(simd) {
                16 => {
                    let mask = ((1u32 << len) - 1) as u16;
                    Some(vector(simd, _mm512_mask_loadu_ps(_mm512_set1_ps(rest), mask, start)))
                }
                8 => {
                    let mask = avx2_mask(len);
                    let (rest, loaded) = (_mm256_set1_ps(rest), _mm256_maskload_ps(start, mask));
                    Some(vector(simd, _mm256_blendv_ps(rest, loaded, _mm256_castsi256_ps(mask))))
                }
                _ => None,
            }
        }
    }

    /// Returns whether it stored.
    #[inline(always)]
    pub fn store_part<S: Simd>(simd: S, vector: Vector<S>, target: &mut [f32]) -> bool {
        let (start, len) = (target.as_mut_ptr(), target.len().min(lanes(simd)));
        // SAFETY: the instructions exist as in `widen`, and the masks hide all beyond `target`.
        unsafe {
            match lanes(simd) {
                16 => _mm512_mask_storeu_ps(
                    start,
                    ((1u32 << len) - 1) as u16,
                    register::<S, _>(vector),
                ),
                8 => _mm256_maskstore_ps(start, avx2_mask(len), register::<S, _>(vector)),
                _ => return false,
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn relu_lets_nan_through() {
        let of = |x: f32| vectorized!(simd => relu(simd, splat(simd, std::hint::black_box(x))).as_slice()[0]);
        assert!(of(f32::NAN).is_nan() && of(-1.0) == 0.0 && of(2.0) == 2.0);
    }
}
