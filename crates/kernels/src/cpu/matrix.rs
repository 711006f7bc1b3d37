//! Rectangular views of slices. Their constructors check the bounds that the kernels rely on.

use std::marker::PhantomData;
use std::ops::Range;

/// A matrix to read. The element at `(r, c)` is `scale * values[r * row_stride + c * column_stride]`.
#[derive(Clone, Copy)]
pub struct Matrix<'a, T = f32> {
    values: &'a [T],
    rows: usize,
    columns: usize,
    row_stride: usize,
    column_stride: usize,
    pub scale: f32,
    /// Whether a product with this may round both factors to bf16.
    pub allows_bf16: bool,
}

impl<'a, T: Copy> Matrix<'a, T> {
    /// All of `values`, row after row.
    #[inline(always)]
    pub fn new(values: &'a [T], columns: usize) -> Self {
        Self::strided(values, [values.len() / columns, columns], columns)
    }

    #[inline(always)]
    pub fn strided(values: &'a [T], [rows, columns]: [usize; 2], row_stride: usize) -> Self {
        assert!(rows == 0 || (rows - 1) * row_stride + columns <= values.len());
        Self { values, rows, columns, row_stride, column_stride: 1, scale: 1.0, allows_bf16: false }
    }

    #[inline(always)]
    pub fn scaled(self, scale: f32) -> Self {
        Self { scale, ..self }
    }

    #[inline(always)]
    pub fn allowing_bf16(self, allows_bf16: bool) -> Self {
        Self { allows_bf16, ..self }
    }

    #[inline(always)]
    pub fn transposed(self) -> Self {
        Self {
            rows: self.columns,
            columns: self.rows,
            row_stride: self.column_stride,
            column_stride: self.row_stride,
            ..self
        }
    }

    #[inline(always)]
    pub fn block(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        assert!(rows.start < rows.end && rows.end <= self.rows);
        assert!(columns.start < columns.end && columns.end <= self.columns);
        let start = rows.start * self.row_stride + columns.start * self.column_stride;
        Self { values: &self.values[start..], rows: rows.len(), columns: columns.len(), ..self }
    }

    #[inline(always)]
    pub fn some_rows(self, rows: Range<usize>) -> Self {
        self.block(rows, 0..self.columns)
    }

    #[inline(always)]
    pub fn some_columns(self, columns: Range<usize>) -> Self {
        self.block(0..self.rows, columns)
    }

    #[inline(always)]
    pub fn dims(&self) -> [usize; 2] {
        [self.rows, self.columns]
    }

    #[inline(always)]
    pub fn strides(&self) -> [usize; 2] {
        [self.row_stride, self.column_stride]
    }

    /// Whether each row lies in one piece, as [`Self::row`] needs.
    #[inline(always)]
    pub fn has_whole_rows(&self) -> bool {
        self.column_stride == 1
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &'a [T] {
        assert!(row < self.rows && self.has_whole_rows());
        // SAFETY: the constructors checked that every row lies within `values`.
        unsafe { std::slice::from_raw_parts(self.start().add(row * self.row_stride), self.columns) }
    }

    #[inline(always)]
    pub fn start(&self) -> *const T {
        self.values.as_ptr()
    }
}

impl<'a, T: bytemuck::Pod> Matrix<'a, T> {
    /// Itself, if it holds floats.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub fn as_floats(self) -> Option<Matrix<'a>> {
        let Self { values, rows, columns, row_stride, column_stride, scale, allows_bf16 } = self;
        let values = (size_of::<T>() == size_of::<f32>()).then(|| bytemuck::cast_slice(values))?;
        Some(Matrix { values, rows, columns, row_stride, column_stride, scale, allows_bf16 })
    }
}

/// A matrix to write. Unlike a slice it can be cut into columns, for different threads.
pub struct MatrixMut<'a> {
    start: *mut f32,
    rows: usize,
    columns: usize,
    row_stride: usize,
    borrow: PhantomData<&'a mut [f32]>,
}

// SAFETY: it is an exclusive borrow of some floats, like the slice that it was made from.
unsafe impl Send for MatrixMut<'_> {}

/// A part of a [`MatrixMut`], and where it lies.
pub struct Block<'a> {
    pub rows: Range<usize>,
    pub columns: Range<usize>,
    pub target: MatrixMut<'a>,
}

impl<'a> From<MatrixMut<'a>> for Block<'a> {
    /// All of it.
    fn from(target: MatrixMut<'a>) -> Self {
        Self { rows: 0..target.rows, columns: 0..target.columns, target }
    }
}

impl Block<'_> {
    /// Its `rows` and `columns` count in the whole matrix too.
    #[inline(always)]
    pub fn part(&mut self, rows: Range<usize>, columns: Range<usize>) -> Block<'_> {
        let (top, left) = (self.rows.start, self.columns.start);
        let target = self
            .target
            .block(rows.start - top..rows.end - top, columns.start - left..columns.end - left);
        Block { rows, columns, target }
    }
}

impl<'a> MatrixMut<'a> {
    /// All of `values`, row after row.
    #[inline(always)]
    pub fn new(values: &'a mut [f32], columns: usize) -> Self {
        let rows = values.len() / columns;
        Self::strided(values, [rows, columns], columns)
    }

    #[inline(always)]
    pub fn strided(values: &'a mut [f32], [rows, columns]: [usize; 2], row_stride: usize) -> Self {
        assert!(columns <= row_stride);
        assert!(rows == 0 || (rows - 1) * row_stride + columns <= values.len());
        Self { start: values.as_mut_ptr(), rows, columns, row_stride, borrow: PhantomData }
    }

    #[inline(always)]
    pub fn dims(&self) -> [usize; 2] {
        [self.rows, self.columns]
    }

    /// Its address and its row stride.
    #[inline(always)]
    pub fn place(&self) -> (*mut f32, usize) {
        (self.start, self.row_stride)
    }

    #[inline(always)]
    pub fn row(&mut self, row: usize) -> &mut [f32] {
        assert!(row < self.rows);
        // SAFETY: the row is inside the borrowed rectangle, and `self` is borrowed while it lives.
        unsafe {
            std::slice::from_raw_parts_mut(self.start.add(row * self.row_stride), self.columns)
        }
    }

    #[inline(always)]
    pub fn block(&mut self, rows: Range<usize>, columns: Range<usize>) -> MatrixMut<'_> {
        self.alias(rows, columns)
    }

    /// Cuts the matrix into a grid. Each list of ranges must be in order, with no overlap.
    pub fn into_blocks(self, rows: &[Range<usize>], columns: &[Range<usize>]) -> Vec<Block<'a>> {
        for ranges in [rows, columns] {
            assert!(ranges.is_sorted_by(|earlier, later| earlier.end <= later.start));
        }
        let mut blocks = Vec::with_capacity(rows.len() * columns.len());
        for rows in rows {
            for columns in columns {
                let target = self.alias(rows.clone(), columns.clone());
                blocks.push(Block { rows: rows.clone(), columns: columns.clone(), target });
            }
        }
        blocks
    }

    /// Callers keep the result from overlapping any other view in use.
    #[inline(always)]
    fn alias(&self, rows: Range<usize>, columns: Range<usize>) -> Self {
        assert!(rows.start < rows.end && rows.end <= self.rows);
        assert!(columns.start < columns.end && columns.end <= self.columns);
        let start = self.start.wrapping_add(rows.start * self.row_stride + columns.start);
        Self { start, rows: rows.len(), columns: columns.len(), ..*self }
    }
}
