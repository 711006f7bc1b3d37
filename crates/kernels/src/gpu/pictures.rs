//! Pictures that stay on the GPU as they are, and from which it gathers its own batches.

use burn::tensor::{Device, Int, Tensor};
use cubecl::prelude::*;

use super::buffer::Buffer;
use super::launch::{Grid, launch};
use super::operand::{Operand, value_in};
use crate::AffineTransform;
use crate::bridge::Storage;

/// The words that open a [`Picks`].
const SEED_WORDS: usize = 2;
/// And those of each picture: its index, then its [`AffineTransform::coefficients`].
const PICK_WORDS: usize = 6;

/// A picture a row, each value standing for itself over a divisor.
#[derive(Clone)]
pub struct DevicePictures {
    words: Buffer,
    dims: [usize; 2],
    gain: f32,
    is_bytes: bool,
}

impl DevicePictures {
    pub fn bytes(bytes: &[u8], columns: usize, divisor: f32, device: &Device) -> Self {
        let (words, dims) = (Buffer::upload(bytes, device), [bytes.len() / columns, columns]);
        Self { words, dims, gain: divisor.recip(), is_bytes: true }
    }

    pub fn floats(floats: &[f32], columns: usize, divisor: f32, device: &Device) -> Self {
        let as_bytes = Self::bytes(bytemuck::cast_slice(floats), columns, divisor, device);
        Self { dims: [floats.len() / columns, columns], is_bytes: false, ..as_bytes }
    }

    /// The pictures that `picks` names, moved as it says: `[picks, height * width * channels]`.
    pub fn picked(&self, picks: &Picks, sides: [usize; 3], device: &Device) -> Tensor<2> {
        assert_eq!(sides.iter().product::<usize>(), self.dims[1], "the sides do not fit");
        let (output, [height, width, channels]) = (self.room_for(picks.len()), sides);
        launch!(
            gather,
            Grid::each(&output),
            self.arg(),
            picks.0.arg(),
            output.arg(),
            SidesLaunch::new(height, width, channels),
            self.dims[0] - 1,
            output.len(),
        );
        on(device, output)
    }

    pub(crate) fn widened(&self, device: &Device) -> Tensor<2> {
        let output = self.room_for(self.dims[0]);
        launch!(widen, Grid::each(&output), self.arg(), output.arg(), output.len());
        on(device, output)
    }

    pub(super) fn operand(&self) -> Operand<'_> {
        assert!(self.is_bytes, "only bytes are multiplied as they are");
        Operand::bytes(&self.words, self.dims, self.gain)
    }

    fn room_for(&self, pictures: usize) -> Buffer {
        self.words.sibling([pictures, self.dims[1]])
    }

    fn arg(&self) -> PackedLaunch {
        PackedLaunch::new(self.words.arg(), self.gain, self.is_bytes)
    }
}

/// Modules such as Burn's dropout tell training by the device of their input.
fn on(device: &Device, values: Buffer) -> Tensor<2> {
    let tensor = values.into_tensor();
    if device.is_autodiff() { Tensor::from_inner(tensor) } else { tensor }
}

/// All that is random about one batch, in memory that stays in place from step to step.
pub struct Picks(Buffer);

impl Picks {
    /// For a batch of `count` pictures.
    pub fn new(count: usize, device: &Device) -> Self {
        Self(Buffer::upload(&vec![0; 4 * (SEED_WORDS + count * PICK_WORDS)], device))
    }

    /// Pictures beyond the last of `transforms` stay still.
    pub fn set(&self, seed: u64, indices: &[usize], transforms: &[AffineTransform]) {
        let mut words = vec![seed as u32, (seed >> 32) as u32];
        for (&index, transform) in indices
            .iter()
            .zip(transforms.iter().chain(std::iter::repeat(&AffineTransform::IDENTITY)))
        {
            words.push(index as u32);
            words.extend(transform.coefficients().map(f32::to_bits));
        }
        self.0.write(bytemuck::cast_slice(&words));
    }

    /// For [`crate::Seed::on_device`].
    pub fn seed(&self) -> Tensor<1, Int> {
        self.0.clone().into_words()
    }

    fn len(&self) -> usize {
        (self.0.len() - SEED_WORDS) / PICK_WORDS
    }
}

#[derive(CubeType, CubeLaunch)]
struct Packed {
    words: Box<[u32]>,
    gain: f32,
    #[cube(comptime)]
    is_bytes: bool,
}

#[cube]
impl Packed {
    fn at(&self, index: usize) -> f32 {
        let word = self.words[if self.is_bytes { index / 4 } else { index }];
        value_in(word, index, self.is_bytes)
    }
}

#[derive(CubeType, CubeLaunch)]
struct Sides {
    height: usize,
    width: usize,
    channels: usize,
}

#[cube(launch_unchecked)]
fn widen(source: &Packed, output: &mut [f32], len: usize) {
    if ABSOLUTE_POS < len {
        output[ABSOLUTE_POS] = source.at(ABSOLUTE_POS) * source.gain;
    }
}

/// [`AffineTransform::apply`], with a thread for each value.
#[cube(launch_unchecked)]
fn gather(
    source: &Packed,
    picks: &[u32],
    output: &mut [f32],
    sides: &Sides,
    last_picture: usize,
    len: usize,
) {
    if ABSOLUTE_POS < len {
        let pixel = ABSOLUTE_POS / sides.channels;
        let line = pixel / sides.width;
        let pick = SEED_WORDS + line / sides.height * PICK_WORDS;
        let last_y = f32::cast_from(sides.height - 1);
        let last_x = f32::cast_from(sides.width - 1);

        let y = f32::cast_from(line % sides.height) - last_y / 2.0;
        let x = f32::cast_from(pixel % sides.width) - last_x / 2.0;
        let down = y - f32::reinterpret(picks[pick + 1]);
        let right = f32::reinterpret(picks[pick + 3]) * (x - f32::reinterpret(picks[pick + 2]));
        let (sin, cos) = (f32::reinterpret(picks[pick + 4]), f32::reinterpret(picks[pick + 5]));
        let from_y = clamp(last_y / 2.0 + down * cos - right * sin, 0.0, last_y);
        let from_x = clamp(last_x / 2.0 + down * sin + right * cos, 0.0, last_x);
        let (share_y, share_x) = (from_y - from_y.floor(), from_x - from_x.floor());

        let picture = (picks[pick] as usize).min(last_picture);
        let top = picture * sides.height + usize::cast_from(from_y);
        let corner = top * sides.width + usize::cast_from(from_x);
        let first = corner * sides.channels + ABSOLUTE_POS % sides.channels;
        let below = first + select(share_y > 0.0, sides.width * sides.channels, 0);
        let beside = select(share_x > 0.0, sides.channels, 0);
        let upper = between(source.at(first), source.at(first + beside), share_x);
        let lower = between(source.at(below), source.at(below + beside), share_x);
        output[ABSOLUTE_POS] = between(upper, lower, share_y) * source.gain;
    }
}

#[cube]
fn between(a: f32, b: f32, share: f32) -> f32 {
    a + (b - a) * share
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::testing::{assert_close, for_cases_on_gpu};

    #[test]
    fn gathers_and_moves_pictures_as_the_cpu_does() {
        for_cases_on_gpu(40, |case| {
            let sides = [case.size(40), case.size(40), case.size(4)];
            let (len, count, batch) = (sides.iter().product(), case.size(9), case.size(12));
            let bytes: Vec<u8> = (0..count * len).map(|_| case.rng.random()).collect();
            let floats: Vec<_> = bytes.iter().map(|&byte| f32::from(byte)).collect();
            let indices: Vec<_> = (0..batch).map(|_| case.rng.random_range(0..count)).collect();
            let mut transform = |_| AffineTransform {
                shift: [(); 2].map(|()| case.rng.random_range(-3..=3) as f32),
                flip: case.rng.random(),
                radians: case.pick([0.0, 0.0, 0.4, -2.0]),
                size: case.pick([1.0, 1.0, 0.8, 1.3]),
            };
            let transforms: Vec<_> = (0..batch).map(&mut transform).collect();

            let mut expected = vec![0.0; batch * len];
            for ((target, index), transform) in
                expected.chunks_mut(len).zip(&indices).zip(&transforms)
            {
                transform.apply(sides, &bytes[index * len..][..len], target);
            }
            let expected = Tensor::<1>::from_data(&expected[..], &Device::flex()) / 255.0;
            let picks = Picks::new(batch, &case.device);
            picks.set(0, &indices, &transforms);
            for stored in [
                DevicePictures::bytes(&bytes, len, 255.0, &case.device),
                DevicePictures::floats(&floats, len, 255.0, &case.device),
            ] {
                let found = stored.picked(&picks, sides, &case.device);
                assert_close(found, expected.clone().reshape([batch, len]), "the pictures");
            }
        });
    }
}
