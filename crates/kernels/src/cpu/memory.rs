//! Buffers that are not cleared first, since clearing one costs as much as many kernels do.

use std::ops::{Deref, DerefMut};

use bytemuck::Pod;

/// A buffer of arbitrary values, for a caller that writes each before it reads it.
pub fn arbitrary<T: Pod>(len: usize) -> Vec<T> {
    let mut values = left_as_found(len);
    if cfg!(test) {
        // All ones is a NaN, so the tests notice a value that was read too early.
        bytemuck::cast_slice_mut::<T, u8>(&mut values).fill(0xff);
    }
    values
}

/// Reading uninitialised memory is undefined behaviour, so this initialises it, to what it holds.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
fn left_as_found<T: Pod>(len: usize) -> Vec<T> {
    const PAGE: usize = 4096;
    let mut values = Vec::<T>::with_capacity(len);
    let (start, bytes) = (values.as_mut_ptr().cast::<u8>(), len * size_of::<T>());
    // SAFETY: the writes are within the capacity. The compiler must take the assembly to have
    // written every byte, and any bytes are a `Pod`. Those bytes are also stable: the system may
    // take back only a freed page that has not been written since, and each one now has.
    unsafe {
        for offset in (0..bytes).step_by(PAGE).chain(bytes.checked_sub(1)) {
            start.add(offset).write_volatile(0);
        }
        std::arch::asm!("/* writes {0} */", in(reg) start, options(nostack, preserves_flags));
        values.set_len(len);
    }
    values
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn left_as_found<T: Pod>(len: usize) -> Vec<T> {
    vec![T::zeroed(); len]
}

/// Asks for the cache line at `address`, which need not be valid, ahead of its use.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has the instruction, and it is only a hint that cannot fault.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// An [`arbitrary`] buffer that starts on a cache line, so that no vector straddles two.
pub struct Scratch(Vec<CacheLine>);

#[derive(Clone, Copy, Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct CacheLine([f32; LINE]);

/// The floats in a cache line, and in the widest vector.
pub const LINE: usize = 16;

impl Scratch {
    /// Room for at least `len` floats.
    pub fn new(len: usize) -> Self {
        Self(arbitrary(len.div_ceil(LINE)))
    }
}

impl Deref for Scratch {
    type Target = [f32];

    #[inline(always)]
    fn deref(&self) -> &[f32] {
        bytemuck::cast_slice(&self.0)
    }
}

impl DerefMut for Scratch {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f32] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}

#[cfg(test)]
mod tests {
    use std::hint::black_box;

    use super::*;

    /// Given uninitialised memory, the optimizer answers each of these sums as it pleases.
    #[test]
    fn a_new_buffer_can_be_read_and_stays_the_same() {
        for len in [0, 1, 1023, 1024, 1025, 3_000_000] {
            drop(black_box(vec![7u32; len]));
            let values = left_as_found::<u32>(len);
            let sum = |values: &[u32]| values.iter().map(|&value| u64::from(value)).sum::<u64>();
            assert_eq!((values.len(), sum(&values)), (len, sum(black_box(&values))));
        }
    }
}
