//! The sliding window of convolution and pooling.

/// A square window that slides over pictures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Window {
    pub size: usize,
    pub stride: usize,
    pub padding: usize,
}

impl Window {
    /// A window of odd size, padded so that only the stride shrinks the picture.
    pub const fn same(size: usize, stride: usize) -> Self {
        Self { size, stride, padding: size / 2 }
    }

    /// Windows that lie side by side.
    pub const fn tiling(size: usize) -> Self {
        Self { size, stride: size, padding: 0 }
    }

    /// The positions along a side of this length.
    #[inline(always)]
    pub fn positions(self, side: usize) -> usize {
        (side + 2 * self.padding - self.size) / self.stride + 1
    }

    /// The offsets in the window at `position` that fall inside the picture.
    #[inline(always)]
    pub(crate) fn inside(self, position: usize, side: usize) -> std::ops::Range<usize> {
        if self.padding == 0 {
            return 0..self.size;
        }
        let start = position * self.stride;
        self.padding.saturating_sub(start)..self.size.min(side + self.padding - start)
    }
}

/// A window on a batch of pictures.
#[derive(Clone, Copy)]
pub struct Geometry {
    pub batch: usize,
    pub height: usize,
    pub width: usize,
    pub channels: usize,
    pub window: Window,
}

impl Geometry {
    pub fn new([batch, height, width, channels]: [usize; 4], window: Window) -> Self {
        assert!(
            window.size <= height.min(width) + 2 * window.padding,
            "the window is larger than the picture"
        );
        Self { batch, height, width, channels, window }
    }

    #[inline(always)]
    pub fn picture_len(self) -> usize {
        self.height * self.width * self.channels
    }

    #[inline(always)]
    pub fn output_sides(self) -> [usize; 2] {
        [self.window.positions(self.height), self.window.positions(self.width)]
    }

    /// In the whole batch.
    pub fn output_pixels(self) -> usize {
        self.output_dims(1).iter().product()
    }

    pub fn output_dims(self, channels: usize) -> [usize; 4] {
        let [height, width] = self.output_sides();
        [self.batch, height, width, channels]
    }

    /// Runs `work`, compiled once more for `usual` so that the loops over that window unroll.
    #[inline(always)]
    pub fn specialized(self, usual: Window, mut work: impl FnMut(Self)) {
        if self.window == usual { work(Self { window: usual, ..self }) } else { work(self) }
    }

    /// Calls `visit(tap, pixel)` for the window of one output pixel, leaving out the padding.
    ///
    /// Taps count through the window and pixels through one picture, row after row.
    #[inline(always)]
    pub fn each_tap(self, [y, x]: [usize; 2], mut visit: impl FnMut(usize, usize)) {
        let Window { size, stride, padding } = self.window;
        let across = self.window.inside(x, self.width);
        for dy in self.window.inside(y, self.height) {
            let row_start = (y * stride + dy - padding) * self.width;
            for dx in across.clone() {
                visit(dy * size + dx, row_start + x * stride + dx - padding);
            }
        }
    }
}
