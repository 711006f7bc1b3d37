//! The small fixed matrices of F(4x4, 3x3), written out so that zeros and shared sums cost nothing.

use crate::cpu::simd::*;

/// A matrix with `FROM` columns and `TO` rows.
pub trait Transform<const FROM: usize, const TO: usize> {
    fn apply<S: Simd>(values: [Vector<S>; FROM]) -> [Vector<S>; TO];
}

/// Applies `T` down the columns of a square, then along its rows. Indices count row after row.
#[inline(always)]
#[allow(clippy::needless_range_loop)]
pub fn transform<S: Simd, T: Transform<FROM, TO>, const FROM: usize, const TO: usize>(
    simd: S,
    read: impl Fn(usize) -> Vector<S>,
    mut write: impl FnMut(usize, Vector<S>),
) {
    let mut halfway = [[splat(simd, 0.0); FROM]; TO];
    for x in 0..FROM {
        let mut column = [splat(simd, 0.0); FROM];
        for y in 0..FROM {
            column[y] = read(y * FROM + x);
        }
        let column = T::apply::<S>(column);
        for y in 0..TO {
            halfway[y][x] = column[y];
        }
    }
    for y in 0..TO {
        let row = T::apply::<S>(halfway[y]);
        for x in 0..TO {
            write(y * TO + x, row[x]);
        }
    }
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
