//! Asking before a large allocation, so that the answer is a message rather than a kill.

use std::cell::Cell;
use std::hint::black_box;

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use crate::{Error, Result};

/// Below this, asking the system costs more than the allocation.
pub(crate) const ALWAYS_FITS: u64 = 16 << 20;

/// Fails if `bytes` more would not fit in the machine's memory, the process's control group or
/// its address space (`ulimit -v`). `what` completes "not enough memory for ...".
pub fn check_memory(bytes: u64, what: &str) -> Result<()> {
    if bytes < ALWAYS_FITS || (bytes <= available_memory() && can_be_mapped(bytes)) {
        return Ok(());
    }
    Err(Error::Memory { what: what.into(), needed: bytes })
}

fn available_memory() -> u64 {
    let Ok(mut system) = System::new() else { return u64::MAX };
    system.refresh_memory();
    if system.total_memory() == 0 {
        return u64::MAX;
    }
    // macOS grows its swap on demand and reports little as available.
    let machine = if cfg!(target_os = "macos") {
        system.total_memory()
    } else {
        system.available_memory() + system.free_swap()
    };
    let group = sysinfo::get_current_pid().ok().and_then(|pid| {
        let this_process = ProcessesToUpdate::Some(&[pid]);
        system.refresh_processes_specifics(
            this_process,
            false,
            ProcessRefreshKind::nothing().without_tasks(),
        );
        system.process(pid)?.cgroup_limits().or_else(|| system.cgroup_limits())
    });
    // The group's "free" figure counts cached files as used, though the kernel gives them up.
    group.map_or(machine, |group| {
        machine.min(group.total_memory.saturating_sub(group.rss) + group.free_swap)
    })
}

thread_local! {
    static IS_PROBING: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread is only trying whether an allocation would fail.
pub fn is_probing() -> bool {
    IS_PROBING.get()
}

/// Reserves the addresses and gives them back untouched.
fn can_be_mapped(bytes: u64) -> bool {
    let mut probe = Vec::<u8>::new();
    IS_PROBING.set(true);
    let fits = usize::try_from(bytes).is_ok_and(|bytes| probe.try_reserve_exact(bytes).is_ok());
    black_box(&mut probe);
    IS_PROBING.set(false);
    fits
}

/// Makes room for `more` items, growing by at least half so that appending stays linear.
pub fn reserve<T>(items: &mut Vec<T>, more: usize, what: &str) -> Result<()> {
    if items.capacity() - items.len() >= more {
        return Ok(());
    }
    let more = more.max(items.len() / 2);
    let bytes = |count: usize| (count as u64).saturating_mul(size_of::<T>() as u64);
    let refusal =
        Error::Memory { what: what.into(), needed: bytes(more.saturating_add(items.len())) };
    match check_memory(bytes(more), what).is_ok() && items.try_reserve_exact(more).is_ok() {
        true => Ok(()),
        false => Err(refusal),
    }
}

/// A vector of `count` zeros, if it fits.
pub fn zeros<T: Clone + Default>(count: usize, what: &str) -> Result<Vec<T>> {
    check_memory((count as u64).saturating_mul(size_of::<T>() as u64), what)?;
    Ok(vec![T::default(); count])
}
