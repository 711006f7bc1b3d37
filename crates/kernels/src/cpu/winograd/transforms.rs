//! The small fixed matrices of F(4x4, 3x3), written out so that zeros and shared sums cost nothing.

use crate::cpu::simd::*;

pub const TILE: usize = 4;
pub const PATCH: usize = 6;
pub const POINTS: usize = PATCH * PATCH;

/// A matrix with `FROM` columns and `TO` rows.
pub trait Transform<const FROM: usize, const TO: usize> {
    fn apply<S: Simd>(values: [Vector<S>; FROM]) -> [Vector<S>; TO];
}

/// Applies `T` down the columns of a square of pixels, then along its rows, for each of `channels`.
///
/// # Safety
/// For every `(y, x)` of their squares, `source` must give `channels` floats to read, and `target`
/// as many to write.
#[inline(always)]
pub unsafe fn transform<S: Simd, T: Transform<FROM, TO>, const FROM: usize, const TO: usize>(
    simd: S,
    channels: usize,
    source: impl Fn(usize, usize) -> *const f32,
    target: impl Fn(usize, usize) -> *mut f32,
) {
    let whole = channels - channels % lanes(simd);
    // SAFETY: the caller's promise, and these ranges lie within `0..channels`.
    unsafe {
        for at in (0..whole).step_by(lanes(simd)) {
            transform_vector::<S, T, FROM, TO>(simd, at, lanes(simd), &source, &target);
        }
        if whole < channels {
            transform_vector::<S, T, FROM, TO>(simd, whole, channels - whole, &source, &target);
        }
    }
}

/// # Safety
/// As [`transform`], for the channels `at..at + len`.
#[inline(always)]
unsafe fn transform_vector<S: Simd, T: Transform<FROM, TO>, const FROM: usize, const TO: usize>(
    simd: S,
    at: usize,
    len: usize,
    source: &impl Fn(usize, usize) -> *const f32,
    target: &impl Fn(usize, usize) -> *mut f32,
) {
    let mut halfway = [[splat(simd, 0.0); FROM]; TO];
    unrolled!(for x in ..FROM {
        let mut column = [splat(simd, 0.0); FROM];
        unrolled!(for y in ..FROM {
            // SAFETY: the caller's promise.
            column[y] =
                load(simd, unsafe { std::slice::from_raw_parts(source(y, x).add(at), len) });
        });
        let column = T::apply::<S>(column);
        unrolled!(for y in ..TO {
            halfway[y][x] = column[y];
        });
    });
    unrolled!(for y in ..TO {
        let row = T::apply::<S>(halfway[y]);
        unrolled!(for x in ..TO {
            // SAFETY: the caller's promise.
            store(simd, row[x], unsafe {
                std::slice::from_raw_parts_mut(target(y, x).add(at), len)
            });
        });
    });
}

/// The paper's B^T.
pub struct Patch;

impl Transform<6, 6> for Patch {
    #[inline(always)]
    fn apply<S: Simd>([a, b, c, d, e, f]: [Vector<S>; 6]) -> [Vector<S>; 6] {
        let (even, odd) = (c.mul_add(-4.0, e), b.mul_add(-4.0, d));
        let (far_even, far_odd) = (e - c, d - b);
        [
            a.mul_add(4.0, c.mul_add(-5.0, e)),
            even + odd,
            even - odd,
            far_odd.mul_add(2.0, far_even),
            far_odd.mul_add(-2.0, far_even),
            b.mul_add(4.0, d.mul_add(-5.0, f)),
        ]
    }
}

/// The paper's G.
pub struct Filter;

impl Transform<3, 6> for Filter {
    #[inline(always)]
    fn apply<S: Simd>([a, b, c]: [Vector<S>; 3]) -> [Vector<S>; 6] {
        let (near, far) = ((a + c) * (-1.0 / 6.0), a.mul_add(1.0 / 24.0, c * (1.0 / 6.0)));
        [
            a * 0.25,
            b.mul_add(-1.0 / 6.0, near),
            b.mul_add(1.0 / 6.0, near),
            b.mul_add(1.0 / 12.0, far),
            b.mul_add(-1.0 / 12.0, far),
            c,
        ]
    }
}

/// The transpose of [`Filter`].
pub struct FilterBackward;

impl Transform<6, 3> for FilterBackward {
    #[inline(always)]
    fn apply<S: Simd>([a, b, c, d, e, f]: [Vector<S>; 6]) -> [Vector<S>; 3] {
        let (near, far) = ((b + c) * (-1.0 / 6.0), d + e);
        [
            a.mul_add(0.25, far.mul_add(1.0 / 24.0, near)),
            (c - b).mul_add(1.0 / 6.0, (d - e) * (1.0 / 12.0)),
            far.mul_add(1.0 / 6.0, near) + f,
        ]
    }
}

/// The paper's A^T.
pub struct Output;

impl Transform<6, 4> for Output {
    #[inline(always)]
    fn apply<S: Simd>([a, b, c, d, e, f]: [Vector<S>; 6]) -> [Vector<S>; 4] {
        let (near_sum, near_difference, far_sum, far_difference) = (b + c, b - c, d + e, d - e);
        [
            a + near_sum + far_sum,
            far_difference.mul_add(2.0, near_difference),
            far_sum.mul_add(4.0, near_sum),
            far_difference.mul_add(8.0, near_difference) + f,
        ]
    }
}

/// The transpose of [`Output`].
pub struct OutputBackward;

impl Transform<4, 6> for OutputBackward {
    #[inline(always)]
    fn apply<S: Simd>([a, b, c, d]: [Vector<S>; 4]) -> [Vector<S>; 6] {
        let (near_even, near_odd) = (a + c, b + d);
        let (far_even, far_odd) = (c.mul_add(4.0, a), d.mul_add(8.0, b + b));
        [a, near_even + near_odd, near_even - near_odd, far_even + far_odd, far_even - far_odd, d]
    }
}
