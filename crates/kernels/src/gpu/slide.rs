//! Which pixels a sliding window joins. Pixels are counted through the whole batch.

use cubecl::prelude::*;

use crate::Window;
use crate::ops::window::Geometry;

#[derive(CubeType, CubeLaunch)]
pub struct Slide {
    height: usize,
    width: usize,
    output_height: usize,
    output_width: usize,
    #[cube(comptime)]
    pub window: Window,
}

pub fn slide(shape: Geometry) -> SlideLaunch {
    let [output_height, output_width] = shape.output_sides();
    SlideLaunch::new(shape.height, shape.width, output_height, output_width, shape.window)
}

// A place above or left of the picture wraps round to a huge one, so one test finds both edges.
#[cube]
impl Slide {
    pub fn taps(&self) -> comptime_type!(usize) {
        comptime!(self.window.size * self.window.size)
    }

    /// The input pixel under `tap` of an output pixel's window, and whether it is not padding.
    pub fn input_of(&self, output: usize, tap: usize) -> (usize, bool) {
        let window = comptime!(self.window);
        let row = output / self.output_width;
        let y = row % self.output_height * window.stride + tap / window.size - window.padding;
        let x = output % self.output_width * window.stride + tap % window.size - window.padding;
        let pixel = (row / self.output_height * self.height + y) * self.width + x;
        (pixel, y < self.height && x < self.width)
    }

    /// The output pixel whose window has an input pixel under `tap`, and whether there is one.
    pub fn output_of(&self, input: usize, tap: usize) -> (usize, bool) {
        let window = comptime!(self.window);
        let row = input / self.width;
        let top = row % self.height + window.padding - tap / window.size;
        let left = input % self.width + window.padding - tap % window.size;
        let (y, x) = (top / window.stride, left / window.stride);
        let is_on_a_stride = y * window.stride == top && x * window.stride == left;
        let pixel = (row / self.height * self.output_height + y) * self.output_width + x;
        (pixel, is_on_a_stride && y < self.output_height && x < self.output_width)
    }
}
