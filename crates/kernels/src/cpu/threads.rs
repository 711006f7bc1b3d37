//! Sharing work among threads.
//!
//! Work is cut by its size and the number of threads alone, never by timing, so that sums are
//! always added in one order and a seeded run repeats bit for bit.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use rayon::prelude::*;

/// Multiply-adds that take a few microseconds: less is not worth another thread.
const SMALLEST_SHARE: usize = 200_000;

/// Roughly the multiply-adds that fit in the time of one value's trip to memory and back.
pub const MEMORY_COST: usize = 10;

/// Where some cores are slower, equal shares would leave the quick ones waiting. With several shares
/// a thread, they take more. Equal cores do better to keep to one share each, and to its cache.
static SHARES_A_THREAD: LazyLock<usize> = LazyLock::new(|| if has_unequal_cores() { 3 } else { 1 });

/// Intel's hybrid CPUs say so. ARM's do not, and but for servers they nearly all are.
fn has_unequal_cores() -> bool {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{__cpuid, __cpuid_count};
        const HYBRID: u32 = 1 << 15;
        __cpuid(0).eax >= 7 && __cpuid_count(7, 0).edx & HYBRID != 0
    }
    #[cfg(not(target_arch = "x86_64"))]
    true
}

/// The number of shares that `cost` multiply-adds deserve.
pub fn shares_for(cost: usize) -> usize {
    let deserved = cost / SMALLEST_SHARE;
    if deserved <= 1 {
        return 1;
    }
    match rayon::current_num_threads() {
        threads @ ..=2 => threads,
        threads => deserved.min(threads * *SHARES_A_THREAD),
    }
}

/// Cuts `0..len` into at most `parts` nearly equal ranges that start at multiples of `unit`.
pub fn even_ranges(
    len: usize,
    parts: usize,
    unit: usize,
) -> impl Iterator<Item = Range<usize>> + Clone {
    let units = len.div_ceil(unit);
    let parts = parts.min(units);
    let edge = move |part: usize| (units * part / parts * unit).min(len);
    (0..parts).map(move |part| edge(part)..edge(part + 1))
}

/// Cuts `range` into pieces of `size`, the last one shorter.
#[inline(always)]
pub fn pieces(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    let end = range.end;
    range.step_by(size).map(move |start| start..end.min(start + size))
}

/// The items `0..count`, as ranges for the threads to take.
pub struct Shares(Vec<Range<usize>>);

impl Shares {
    /// `cost` is that of all the items together.
    pub fn new(count: usize, cost: usize) -> Self {
        Self(even_ranges(count, shares_for(cost), 1).collect())
    }

    /// The shares, in values rather than in items of `width` values.
    pub fn scaled(&self, width: usize) -> Vec<Range<usize>> {
        self.0.iter().map(|items| items.start * width..items.end * width).collect()
    }

    /// Cuts a buffer to match, given where each item starts in it.
    pub fn cut<'a>(
        &self,
        mut buffer: &'a mut [f32],
        start_of: impl Fn(usize) -> usize,
    ) -> Vec<&'a mut [f32]> {
        let cut_one = |items: &Range<usize>| {
            let len = start_of(items.end) - start_of(items.start);
            buffer.split_off_mut(..len).expect("the buffer holds every item")
        };
        self.0.iter().map(cut_one).collect()
    }

    /// Runs `work` on every share and its own element of `targets`.
    pub fn run_on<T: Send, R: Send>(
        &self,
        targets: impl IntoIterator<Item = T>,
        work: impl Fn(Range<usize>, T) -> R + Sync,
    ) -> Vec<R> {
        let tasks = self.0.iter().cloned().zip(targets).collect();
        in_parallel(tasks, |(items, target)| work(items, target))
    }

    pub fn run<R: Send>(&self, work: impl Fn(Range<usize>) -> R + Sync) -> Vec<R> {
        self.run_on(std::iter::repeat(()), |items, ()| work(items))
    }

    /// Runs `work` on every share and its part of `buffer`, which holds `width` values an item.
    pub fn fill<R: Send>(
        &self,
        buffer: &mut [f32],
        width: usize,
        work: impl Fn(Range<usize>, &mut [f32]) -> R + Sync,
    ) -> Vec<R> {
        self.run_on(self.cut(buffer, |item| item * width), work)
    }
}

pub fn in_parallel<T: Send, R: Send>(tasks: Vec<T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    match tasks.len() {
        0 | 1 => tasks.into_iter().map(work).collect(),
        _ => tasks.into_par_iter().with_max_len(1).map(&work).collect(),
    }
}

/// Adds up the threads' partial results, in order.
pub fn total(parts: Vec<Vec<f32>>) -> Vec<f32> {
    let add = |mut sum: Vec<f32>, part: Vec<f32>| {
        sum.iter_mut().zip(part).for_each(|(sum, value)| *sum += value);
        sum
    };
    parts.into_iter().reduce(add).unwrap_or_default()
}

/// Runs `work` with the kernels' threads looking for tasks instead of sleeping between them.
///
/// Waking a thread takes about as long as a whole kernel of a small network.
pub fn with_threads_awake<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    // A pool of its own, because another caller's task must never end up beneath a waiting loop.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(rayon::current_num_threads());
    let Ok(pool) = pool.stack_size(8 << 20).build() else {
        return work();
    };
    let work = Mutex::new(Some(work));
    let (waiting, done) =
        (std::sync::Barrier::new(pool.current_num_threads()), AtomicBool::new(false));
    let results = pool.broadcast(|thread| {
        waiting.wait();
        if thread.index() > 0 {
            help_until(&done);
            return None;
        }
        let _even_on_panic = SetOnDrop(&done);
        let work = work.lock().ok()?.take()?;
        Some(work())
    });
    results.into_iter().flatten().next().expect("the first thread did the work")
}

fn help_until(done: &AtomicBool) {
    // The longer the gap, the more of the core goes to other programs.
    const SPIN: Duration = Duration::from_micros(150);
    const PATIENCE: Duration = Duration::from_millis(2);
    const NAP: Duration = Duration::from_micros(200);
    let mut last_task = Instant::now();
    while !done.load(Ordering::Relaxed) {
        match rayon::yield_now() {
            Some(rayon::Yield::Executed) => last_task = Instant::now(),
            _ if last_task.elapsed() < SPIN => std::hint::spin_loop(),
            _ if last_task.elapsed() < PATIENCE => std::thread::yield_now(),
            _ => std::thread::sleep(NAP),
        }
    }
}

struct SetOnDrop<'a>(&'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_to_the_callers_limit_on_threads() {
        for limit in [1, 5] {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(limit).build().unwrap();
            assert_eq!(pool.install(|| with_threads_awake(rayon::current_num_threads)), limit);
        }
    }
}
