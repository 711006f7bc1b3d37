//! Shifting, flipping, turning and resizing a picture.

/// Where in the original each pixel of the changed picture comes from.
#[derive(Clone, Copy, Debug)]
pub struct AffineTransform {
    /// Down and right, in whole pixels, so that a shift alone does not blur.
    pub shift: [f32; 2],
    pub flip: bool,
    pub radians: f32,
    pub size: f32,
}

impl AffineTransform {
    pub const IDENTITY: Self = Self { shift: [0.0; 2], flip: false, radians: 0.0, size: 1.0 };

    /// The shift, -1 for a mirror image, and the sine and cosine over the size.
    pub(crate) fn coefficients(self) -> [f32; 5] {
        let (sin, cos) = (self.radians.sin() / self.size, self.radians.cos() / self.size);
        [self.shift[0], self.shift[1], if self.flip { -1.0 } else { 1.0 }, sin, cos]
    }

    /// Interpolates between the four nearest pixels. Beyond the edge, the edge goes on.
    pub fn apply<T: Copy + Into<f32>>(self, sides: [usize; 3], source: &[T], target: &mut [f32]) {
        let [height, width, channels] = sides;
        if self.radians == 0.0 && self.size == 1.0 {
            return self.copy_pixels(sides, source, target);
        }
        let (last_y, last_x) = ((height - 1) as f32, (width - 1) as f32);
        let [_, _, mirror, sin, cos] = self.coefficients();
        let between = |a: f32, b: f32, share: f32| a + (b - a) * share;
        for (y, row) in target.chunks_exact_mut(width * channels).enumerate() {
            let down = y as f32 - last_y / 2.0 - self.shift[0];
            for (x, pixel) in (0..).zip(row.chunks_exact_mut(channels)) {
                let right = mirror * (x as f32 - last_x / 2.0 - self.shift[1]);
                let from_y = (last_y / 2.0 + down * cos - right * sin).clamp(0.0, last_y);
                let from_x = (last_x / 2.0 + down * sin + right * cos).clamp(0.0, last_x);
                let (top, left) = (from_y as i32, from_x as i32);
                let (share_y, share_x) = (from_y - top as f32, from_x - left as f32);
                let first = (top as usize * width + left as usize) * channels;
                let below = if share_y > 0.0 { width * channels } else { 0 };
                let beside = if share_x > 0.0 { channels } else { 0 };
                for (at, value) in (first..).zip(pixel) {
                    let along =
                        |at: usize| between(source[at].into(), source[at + beside].into(), share_x);
                    *value = between(along(at), along(at + below), share_y);
                }
            }
        }
    }

    /// For a shift and a flip alone, which land on whole pixels and are several times quicker so.
    fn copy_pixels<T: Copy + Into<f32>>(self, sides: [usize; 3], source: &[T], target: &mut [f32]) {
        let [height, width, channels] = sides;
        let before = |place: usize, shift: f32, side: usize| {
            place.saturating_add_signed(-shift as isize).min(side - 1)
        };
        let within_row = |at: usize| {
            let x = before(at / channels, self.shift[1], width);
            (if self.flip { width - 1 - x } else { x }) * channels + at % channels
        };
        let within_row: Vec<_> = (0..width * channels).map(within_row).collect();
        for (y, row) in target.chunks_exact_mut(width * channels).enumerate() {
            let source = &source[before(y, self.shift[0], height) * width * channels..];
            row.iter_mut().zip(&within_row).for_each(|(value, &at)| *value = source[at].into());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn moves_pixels_as_named() {
        let still = AffineTransform::IDENTITY;
        for (transform, expected) in [
            (still, [1., 2., 3., 4., 5., 6., 7., 8., 9.]),
            (AffineTransform { flip: true, ..still }, [3., 2., 1., 6., 5., 4., 9., 8., 7.]),
            (AffineTransform { shift: [1.0, -1.0], ..still }, [2., 3., 3., 2., 3., 3., 5., 6., 6.]),
            (
                AffineTransform { radians: 90f32.to_radians(), ..still },
                [7., 4., 1., 8., 5., 2., 9., 6., 3.],
            ),
            (
                AffineTransform { shift: [0.0, 1.0], flip: true, ..still },
                [3., 3., 2., 6., 6., 5., 9., 9., 8.],
            ),
            (
                AffineTransform { shift: [0.0, 1.0], flip: true, radians: 1e-9, ..still },
                [3., 3., 2., 6., 6., 5., 9., 9., 8.],
            ),
            (AffineTransform { size: 2.0, ..still }, [3., 3.5, 4., 4.5, 5., 5.5, 6., 6.5, 7.]),
        ] {
            // The second channel is the first plus 10, and must stay so.
            let source: Vec<u8> = (1..=9).flat_map(|value| [value, value + 10]).collect();
            let mut found = [0.0; 18];
            transform.apply([3, 3, 2], &source, &mut found);
            let expected = expected.iter().flat_map(|value| [*value, value + 10.0]);
            assert!(
                expected
                    .zip(found)
                    .all(|(expected, found): (f32, f32)| (expected - found).abs() < 1e-5),
                "{transform:?}: {found:?}"
            );
        }
    }
}
