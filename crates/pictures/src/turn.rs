//! The limits on decoding and resizing one picture.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use crate::flaw::{Flaw, Parsed};
use crate::memory::ALWAYS_FITS;
use crate::{Shape, check_memory, refuse};

/// The most pixels in one picture file. `docs/pictures.md` states it.
pub const PICTURE_PIXELS: u64 = 300_000_000;

/// Large pictures hold this together while memory suffices for them all, and otherwise alone.
static ROOM: RwLock<()> = RwLock::new(());
/// The bytes of those that hold it together. The system does not count them until they are used.
static PROMISED: AtomicU64 = AtomicU64::new(0);

/// The right to work on a picture. Huge ones take turns, so that many threads do not each hold one.
///
/// No parallel work may run while it is held, nor may its thread take another: a thread that waits
/// for such work takes up other pictures meanwhile, and would wait for its own turn to end.
#[derive(Default)]
pub(crate) struct Turn {
    together: Option<Promise>,
    alone: Option<RwLockWriteGuard<'static, ()>>,
}

struct Promise {
    bytes: u64,
    _room: RwLockReadGuard<'static, ()>,
}

impl Drop for Promise {
    fn drop(&mut self) {
        PROMISED.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

impl Turn {
    /// Checks a picture's declared size against the limit, and the `bytes` it needs against memory.
    pub fn admit(&mut self, Shape { height, width, .. }: Shape, bytes: u64) -> Parsed<()> {
        let pixels = (width as u64).saturating_mul(height as u64);
        if pixels == 0 {
            return Err(Flaw::damaged("it has no pixels"));
        }
        if pixels > PICTURE_PIXELS {
            refuse!(
                "is {width}x{height} pixels, over the limit of {} megapixels; shrink it",
                PICTURE_PIXELS / 1_000_000
            );
        }
        self.make_room(bytes, "decoding it")
    }

    /// Waits until there is memory for the next step's `bytes`, or fails if there never will be.
    pub fn make_room(&mut self, bytes: u64, what: &str) -> Parsed<()> {
        // In tests every picture takes its turn, so that a deadlock shows at once.
        const HUGE: u64 = if cfg!(test) { 1 } else { 256 << 20 };
        if self.alone.is_none() && bytes <= HUGE {
            if bytes < ALWAYS_FITS {
                return Ok(());
            }
            self.together = None;
            let _room = ROOM.read().unwrap_or_else(PoisonError::into_inner);
            let others = PROMISED.fetch_add(bytes, Ordering::Relaxed);
            self.together = Some(Promise { bytes, _room });
            if check_memory(others + bytes, what).is_ok() {
                return Ok(());
            }
        }
        self.together = None;
        self.alone.get_or_insert_with(|| ROOM.write().unwrap_or_else(PoisonError::into_inner));
        Ok(check_memory(bytes, what)?)
    }
}
