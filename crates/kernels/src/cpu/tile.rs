//! The part of a matrix that a product keeps in registers.

use super::matrix::{Matrix, MatrixMut};
use super::simd::*;

/// A few rows of a few vectors, which fit in registers.
pub type Tile<S, const HEIGHT: usize, const VECTORS: usize> = [[Vector<S>; VECTORS]; HEIGHT];

/// Replaces each vector of a [`Tile`], given it, its row and its place in that row.
macro_rules! each_in {
    ($tile:ident: $height:tt x $vectors:tt, |$old:ident, $row:pat_param, $v:pat_param| $new:expr) => {
        unrolled!(for row in ..$height {
            unrolled!(for v in ..$vectors {
                let ($old, $row, $v) = ($tile[row][v], row, v);
                $tile[row][v] = $new;
            });
        })
    };
}
pub(crate) use each_in;

impl Matrix<'_> {
    /// The rows from `top` on, with zeros for what lies outside.
    #[inline(always)]
    pub fn tile<S: Simd, const HEIGHT: usize, const VECTORS: usize>(
        &self,
        simd: S,
        top: usize,
    ) -> Tile<S, HEIGHT, VECTORS> {
        assert!(self.has_whole_rows());
        // SAFETY: the constructors checked that every row lies within `values`.
        unsafe { load_tile(simd, self.start(), self.dims(), self.strides()[0], top) }
    }
}

impl MatrixMut<'_> {
    /// As [`Matrix::tile`].
    #[inline(always)]
    pub fn tile<S: Simd, const HEIGHT: usize, const VECTORS: usize>(
        &self,
        simd: S,
        top: usize,
    ) -> Tile<S, HEIGHT, VECTORS> {
        let (start, stride) = self.place();
        // SAFETY: it borrows that rectangle.
        unsafe { load_tile(simd, start, self.dims(), stride, top) }
    }

    /// Stores as much of `tile` as fits in the rows from `top` on.
    #[inline(always)]
    pub fn store_tile<S: Simd, const HEIGHT: usize, const VECTORS: usize>(
        &mut self,
        simd: S,
        top: usize,
        tile: Tile<S, HEIGHT, VECTORS>,
    ) {
        let (start, stride) = self.place();
        each_in_tile::<S, HEIGHT, VECTORS>(
            simd,
            self.dims(),
            stride,
            top,
            #[inline(always)]
            |[row, v], at, len| {
                // SAFETY: these values lie within the borrowed rectangle.
                store(simd, tile[row][v], unsafe {
                    std::slice::from_raw_parts_mut(start.add(at), len)
                });
            },
        );
    }
}

/// # Safety
/// There must be such a matrix at `start`.
#[inline(always)]
unsafe fn load_tile<S: Simd, const HEIGHT: usize, const VECTORS: usize>(
    simd: S,
    start: *const f32,
    dims: [usize; 2],
    stride: usize,
    top: usize,
) -> Tile<S, HEIGHT, VECTORS> {
    let mut tile = [[splat(simd, 0.0); VECTORS]; HEIGHT];
    each_in_tile::<S, HEIGHT, VECTORS>(
        simd,
        dims,
        stride,
        top,
        #[inline(always)]
        |[row, v], at, len| {
            // SAFETY: these values lie within the matrix.
            tile[row][v] = load(simd, unsafe { std::slice::from_raw_parts(start.add(at), len) });
        },
    );
    tile
}

/// Calls `visit(place, offset, len)` for each vector of a tile, as far as it lies within a matrix.
#[inline(always)]
fn each_in_tile<S: Simd, const HEIGHT: usize, const VECTORS: usize>(
    simd: S,
    [rows, columns]: [usize; 2],
    stride: usize,
    top: usize,
    mut visit: impl FnMut([usize; 2], usize, usize),
) {
    let (height, lanes) = (rows.saturating_sub(top), lanes(simd));
    if height >= HEIGHT && columns >= VECTORS * lanes {
        unrolled!(for row in ..HEIGHT {
            unrolled!(for v in ..VECTORS {
                visit([row, v], (top + row) * stride + v * lanes, lanes);
            });
        });
    } else {
        unrolled!(for row in ..HEIGHT {
            unrolled!(for v in ..VECTORS {
                if row < height && v * lanes < columns {
                    visit([row, v], (top + row) * stride + v * lanes, columns - v * lanes);
                }
            });
        });
    }
}
