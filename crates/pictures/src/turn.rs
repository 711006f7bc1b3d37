//! The limits on decoding one picture.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::flaw::{Flaw, Parsed};
use crate::{check_memory, refuse};

/// The most pixels in one picture file. `docs/data.md` states it.
pub const PICTURE_PIXELS: u64 = 300_000_000;

/// The right to decode. Huge pictures take turns, so that many threads do not each hold one.
///
/// No parallel work may run while it is held: a thread that waits for such work takes up other
/// pictures meanwhile, and would wait for its own turn to end.
#[derive(Default)]
pub(crate) struct Turn(Option<MutexGuard<'static, ()>>);

impl Turn {
    /// Checks a picture's declared size against the limit, and the `bytes` it needs against memory.
    pub fn admit(&mut self, width: u64, height: u64, bytes: u64) -> Parsed<()> {
        // In tests every picture takes its turn, so that a deadlock shows at once.
        const HUGE: u64 = if cfg!(test) { 0 } else { 256 << 20 };
        static HUGE_PICTURE: Mutex<()> = Mutex::new(());
        if width * height == 0 {
            return Err(Flaw::damaged("it has no pixels"));
        }
        if width * height > PICTURE_PIXELS {
            refuse!(
                "is {width}x{height} pixels, over the limit of {} megapixels; shrink it",
                PICTURE_PIXELS / 1_000_000
            );
        }
        if bytes > HUGE && self.0.is_none() {
            self.0 = Some(HUGE_PICTURE.lock().unwrap_or_else(PoisonError::into_inner));
        }
        Ok(check_memory(bytes, "decoding it")?)
    }
}
