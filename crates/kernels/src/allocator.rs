//! An allocator that lets a program say that memory has run out, where Rust would abort it.

use std::alloc::{GlobalAlloc, Layout};

pub struct ReportingAllocator<A> {
    pub inner: A,
    /// Hears the size of a request that failed, and may end the process. It must not allocate.
    pub on_failure: fn(usize),
}

impl<A> ReportingAllocator<A> {
    #[inline]
    fn reported(&self, memory: *mut u8, size: usize) -> *mut u8 {
        if memory.is_null() {
            (self.on_failure)(size);
        }
        memory
    }
}

// SAFETY: every call goes to `inner` as it came, and its result comes back unchanged.
unsafe impl<A: GlobalAlloc> GlobalAlloc for ReportingAllocator<A> {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are those that `inner` needs.
        self.reported(unsafe { self.inner.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        self.reported(unsafe { self.inner.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        self.reported(unsafe { self.inner.realloc(memory, layout, size) }, size)
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { self.inner.dealloc(memory, layout) }
    }
}
