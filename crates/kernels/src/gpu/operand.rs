//! The matrices that a product reads, most of which are never laid out in memory.

use cubecl::prelude::*;

use super::buffer::Buffer;
use super::slide::{Slide, slide};
use crate::Window;
use crate::ops::window::Geometry;

pub type Quad = Vector<f32, Const<4>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    Floats,
    /// Four to a word, since WGSL has no smaller type.
    Bytes,
    /// A row for each output pixel, with the input under its window.
    Patches,
    /// A row for each input pixel, with the gradient of the output that it reaches through each tap.
    Reach,
    /// A convolution's weights, with a row for each tap and output.
    Taps,
}

#[derive(Clone, Copy)]
pub struct Operand<'a> {
    pub values: &'a Buffer,
    form: Form,
    dims: [usize; 2],
    /// How many columns, or for [`Form::Taps`] rows, belong to one tap.
    per_tap: usize,
    shape: Geometry,
    pub is_transposed: bool,
    /// Each value stands for itself times this.
    pub gain: f32,
}

impl<'a> Operand<'a> {
    pub fn floats(values: &'a Buffer, dims: [usize; 2]) -> Self {
        let (form, shape) = (Form::Floats, Geometry::new([1; 4], Window::tiling(1)));
        Self { values, form, dims, per_tap: dims[1], shape, is_transposed: false, gain: 1.0 }
    }

    /// With a column for each value of the last dimension.
    pub fn table(values: &'a Buffer) -> Self {
        Self::floats(values, values.table())
    }

    /// With a row for each output.
    pub fn weights(values: &'a Buffer) -> Self {
        let outputs = values.shape()[0];
        Self::floats(values, [outputs, values.len() / outputs])
    }

    pub fn bytes(words: &'a Buffer, dims: [usize; 2], gain: f32) -> Self {
        Self { form: Form::Bytes, gain, ..Self::floats(words, dims) }
    }

    pub fn patches(pictures: &'a Buffer, shape: Geometry) -> Self {
        let dims = [shape.output_pixels(), shape.window.size.pow(2) * shape.channels];
        Self { form: Form::Patches, per_tap: shape.channels, shape, ..Self::floats(pictures, dims) }
    }

    pub fn reach(gradient: &'a Buffer, shape: Geometry) -> Self {
        let outputs = gradient.table()[1];
        let dims = [shape.batch * shape.height * shape.width, shape.window.size.pow(2) * outputs];
        Self { form: Form::Reach, per_tap: outputs, shape, ..Self::floats(gradient, dims) }
    }

    pub fn taps(weights: &'a Buffer, shape: Geometry) -> Self {
        Self { form: Form::Taps, per_tap: weights.shape()[0], shape, ..Self::table(weights) }
    }

    pub fn transposed(self) -> Self {
        Self { is_transposed: !self.is_transposed, ..self }
    }

    pub fn dims(self) -> [usize; 2] {
        let [rows, columns] = self.dims;
        if self.is_transposed { [columns, rows] } else { [rows, columns] }
    }

    /// Whether every four columns lie together in memory, so that one load fetches them.
    fn is_in_quads(self) -> bool {
        let together = if self.form == Form::Taps { self.dims[1] } else { self.per_tap };
        together.is_multiple_of(4)
    }

    /// The words in one load.
    pub fn load_width(self) -> usize {
        if self.is_in_quads() && self.form != Form::Bytes { 4 } else { 1 }
    }

    pub fn layout(self) -> LayoutLaunch {
        let ([rows, columns], slide) = (self.dims, slide(self.shape));
        LayoutLaunch::new(rows, columns, self.per_tap, slide, self.form, self.is_in_quads())
    }
}

/// An operand as the kernel sees it, before any transposing.
#[derive(CubeType, CubeLaunch)]
pub struct Layout {
    rows: usize,
    columns: usize,
    per_tap: usize,
    slide: Slide,
    #[cube(comptime)]
    form: Form,
    #[cube(comptime)]
    is_in_quads: bool,
}

/// Four values from `column` on, which is a multiple of four. Beyond the edges they are zero.
#[cube]
pub fn read_quad<N: Size>(
    words: &[Vector<u32, N>],
    layout: &Layout,
    row: usize,
    column: usize,
) -> Quad {
    let is_bytes = comptime!(layout.form == Form::Bytes);
    let mut quad = Quad::new(0.0);
    if layout.is_in_quads {
        let (index, exists) = locate(layout, row, column);
        if exists {
            let loaded = words[index / 4];
            #[unroll]
            for lane in 0..4usize {
                let word = loaded.extract(comptime!(if is_bytes { 0 } else { lane }));
                quad.insert(lane, value_in(word, lane, is_bytes));
            }
        }
    } else {
        #[unroll]
        for lane in 0..4usize {
            let (index, exists) = locate(layout, row, column + lane);
            if exists {
                let word = words[if is_bytes { index / 4 } else { index }].extract(0usize);
                quad.insert(lane, value_in(word, index, is_bytes));
            }
        }
    }
    quad
}

/// The value at `index`, given the word that holds it.
#[cube]
pub fn value_in(word: u32, index: usize, #[comptime] is_bytes: bool) -> f32 {
    if is_bytes {
        f32::cast_from((word >> (8 * (index % 4) as u32)) & 0xff)
    } else {
        f32::reinterpret(word)
    }
}

/// Where a value is in memory, and whether it is there at all.
#[cube]
fn locate(layout: &Layout, row: usize, column: usize) -> (usize, bool) {
    let mut index = row * layout.columns + column;
    let mut exists = row < layout.rows && column < layout.columns;
    if comptime!(layout.form == Form::Taps) {
        let stored_row = row % layout.per_tap * layout.slide.taps() + row / layout.per_tap;
        index = stored_row * layout.columns + column;
    } else if comptime!(layout.form == Form::Patches) {
        let (pixel, is_inside) = layout.slide.input_of(row, column / layout.per_tap);
        index = pixel * layout.per_tap + column % layout.per_tap;
        exists = exists && is_inside;
    } else if comptime!(layout.form == Form::Reach) {
        let (pixel, is_inside) = layout.slide.output_of(row, column / layout.per_tap);
        index = pixel * layout.per_tap + column % layout.per_tap;
        exists = exists && is_inside;
    }
    (index, exists)
}
