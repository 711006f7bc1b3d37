//! Numbers, kept as bytes for as long as that loses nothing.
//!
//! Most floating-point pictures are bytes that someone divided by 255 or 256. Noticing that while
//! the file streams past keeps MNIST at 55 MB rather than 220.

use rayon::prelude::*;

use crate::error::Parsed;
use purr_pictures::memory::{reserve, zeros};

pub(super) const WHAT: &str = "its values";
pub(super) const DIVISORS: [f32; 3] = [1.0, 255.0, 256.0];
/// How many values are converted at a time: few enough to stay in the processor's cache.
pub(super) const BLOCK: usize = 8192;

#[derive(Clone)]
pub(crate) enum Numbers {
    /// Each number is its byte over `divisor`, which is 1, 255 or 256.
    Bytes {
        bytes: Vec<u8>,
        divisor: f32,
    },
    Floats(Vec<f32>),
}

impl Default for Numbers {
    fn default() -> Self {
        Self::whole(Vec::new())
    }
}

impl Numbers {
    pub fn whole(bytes: Vec<u8>) -> Self {
        Self::Bytes { bytes, divisor: 1.0 }
    }

    pub fn of(values: &[f32]) -> Parsed<Self> {
        let mut numbers = Self::default();
        numbers.push(values, 0)?;
        Ok(numbers)
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Bytes { bytes, .. } => bytes.len(),
            Self::Floats(floats) => floats.len(),
        }
    }

    pub fn get(&self, index: usize) -> f32 {
        match self {
            Self::Bytes { bytes, divisor } => f32::from(bytes[index]) / divisor,
            Self::Floats(floats) => floats[index],
        }
    }

    /// Adds `block` at the end. `expected` is the final length, or 0 if that is unknown.
    pub fn push(&mut self, block: &[f32], expected: usize) -> Parsed<()> {
        let room = expected.saturating_sub(self.len()).max(block.len());
        if let Self::Bytes { bytes, divisor } = self {
            reserve(bytes, room, WHAT)?;
            if push_bytes(bytes, block, *divisor) {
                return Ok(());
            }
            // Until now there may have been only blacks and whites, which fit several divisors.
            for other in DIVISORS.into_iter().filter(|other| other > divisor) {
                if push_bytes(&mut Vec::new(), block, other)
                    && change_divisor(bytes, *divisor, other)
                {
                    *divisor = other;
                    push_bytes(bytes, block, other);
                    return Ok(());
                }
            }
            let mut floats = Vec::new();
            bytes.shrink_to_fit();
            reserve(&mut floats, bytes.len() + room, WHAT)?;
            floats.extend(bytes.iter().map(|&byte| f32::from(byte) / *divisor));
            *self = Self::Floats(floats);
        }
        if let Self::Floats(floats) = self {
            reserve(floats, room, WHAT)?;
            floats.extend_from_slice(block);
        }
        Ok(())
    }

    /// Like [`Self::push`], for numbers that were read apart.
    pub fn append(&mut self, more: &Self, expected: usize) -> Parsed<()> {
        let room = expected.saturating_sub(self.len()).max(more.len());
        match (&mut *self, more) {
            (Self::Bytes { bytes, divisor }, Self::Bytes { bytes: more, divisor: same })
                if divisor == same || bytes.is_empty() =>
            {
                reserve(bytes, room, WHAT)?;
                bytes.extend_from_slice(more);
                *divisor = *same;
                Ok(())
            }
            (_, Self::Floats(more)) => self.push(more, expected),
            _ => more.map_into(self, expected, |value| value),
        }
    }

    /// Pushes `change` of each number onto `target`.
    pub fn map_into(
        &self,
        target: &mut Self,
        expected: usize,
        change: impl Fn(f32) -> f32,
    ) -> Parsed<()> {
        for start in (0..self.len()).step_by(BLOCK) {
            let indices = start..self.len().min(start + BLOCK);
            let block: Vec<f32> = indices.map(|index| change(self.get(index))).collect();
            target.push(&block, expected)?;
        }
        Ok(())
    }

    /// Reorders the axes of an array of `shape`, like NumPy's `transpose(axes)`.
    pub fn permuted(self, shape: &[usize], axes: &[usize]) -> Parsed<Self> {
        if self.len() == 0 || axes.iter().filter(|&&axis| shape[axis] > 1).is_sorted() {
            return Ok(self);
        }
        Ok(match self {
            Self::Bytes { bytes, divisor } => {
                Self::Bytes { bytes: permute(&bytes, shape, axes)?, divisor }
            }
            Self::Floats(floats) => Self::Floats(permute(&floats, shape, axes)?),
        })
    }
}

/// Appends `block` if every value is a byte over `divisor`, and says whether it did.
fn push_bytes(bytes: &mut Vec<u8>, block: &[f32], divisor: f32) -> bool {
    let start = bytes.len();
    bytes.resize(start + block.len(), 0);
    let fits = narrow(block, divisor, &mut bytes[start..]);
    if !fits {
        bytes.truncate(start);
    }
    fits
}

/// Writes each value's byte, and says whether every value is its byte over `divisor`.
pub(super) fn narrow(block: &[f32], divisor: f32, bytes: &mut [u8]) -> bool {
    // Adding 2^23 rounds to a whole number and leaves it in the lowest bits. Unlike `round` and
    // `as`, this compiles to vector instructions on every processor.
    const ROUNDER: f32 = 8_388_608.0;
    // Only a division by 255 rounds, and programs round it in slightly different ways.
    let tolerance = if divisor == 255.0 { 4.0 * f32::EPSILON } else { 0.0 };

    let mut misfits = 0u32;
    for (byte, value) in bytes.iter_mut().zip(block) {
        let level = value * divisor;
        let nearest = ((level + ROUNDER).to_bits() & 0xff) as i32;
        let fits = (level - nearest as f32).abs() <= nearest as f32 * tolerance;
        misfits |= u32::from(!fits);
        *byte = nearest as u8;
    }
    misfits == 0
}

/// Restates `bytes` over another divisor, if they allow it. Only 0 and 1 ever do.
fn change_divisor(bytes: &mut [u8], from: f32, to: f32) -> bool {
    let greatest = u8::from(from == 1.0 && to == 255.0);
    let allowed = bytes.iter().all(|&byte| byte <= greatest);
    if allowed {
        bytes.iter_mut().for_each(|byte| *byte *= 255);
    }
    allowed
}

fn permute<T: Copy + Default + Send + Sync>(
    values: &[T],
    shape: &[usize],
    axes: &[usize],
) -> Parsed<Vec<T>> {
    let stride = |axis: usize| shape[axis + 1..].iter().product::<usize>();
    // Where each value of the first output row lies. Later rows are the same, shifted.
    let mut offsets = vec![0];
    for &axis in &axes[1..] {
        let (mut longer, step) = (Vec::new(), stride(axis));
        reserve(&mut longer, offsets.len() * shape[axis], WHAT)?;
        longer.extend(
            offsets
                .iter()
                .flat_map(|offset| (0..shape[axis]).map(move |index| offset + index * step)),
        );
        offsets = longer;
    }
    let mut permuted = zeros(values.len(), WHAT)?;
    let row_step = stride(axes[0]);
    permuted.par_chunks_mut(offsets.len()).enumerate().for_each(|(row, out)| {
        let source = &values[row * row_step..];
        out.iter_mut().zip(&offsets).for_each(|(value, &offset)| *value = source[offset]);
    });
    Ok(permuted)
}
