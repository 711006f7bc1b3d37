//! Buffers that are not cleared first, since clearing one costs as much as many kernels do.

use std::ops::{Deref, DerefMut};

use bytemuck::Pod;

/// A buffer whose every value the caller writes before reading it.
#[allow(clippy::uninit_vec)]
pub fn unwritten<T: Pod>(len: usize) -> Vec<T> {
    let mut values = Vec::with_capacity(len);
    // SAFETY: the capacity is `len`, `T` has no invalid bit patterns and no destructor, and callers
    // write before they read.
    unsafe { values.set_len(len) };
    if cfg!(test) {
        // All ones is a NaN, so the tests notice a value that was read too early.
        bytemuck::cast_slice_mut::<T, u8>(&mut values).fill(0xff);
    }
    values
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

/// An [`unwritten`] buffer that starts on a cache line, so that no vector straddles two.
pub struct Scratch(Vec<CacheLine>);

#[derive(Clone, Copy, Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct CacheLine([f32; LINE]);

/// The floats in a cache line, and in the widest vector.
pub const LINE: usize = 16;

impl Scratch {
    /// Room for at least `len` floats.
    pub fn new(len: usize) -> Self {
        Self(unwritten(len.div_ceil(LINE)))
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
