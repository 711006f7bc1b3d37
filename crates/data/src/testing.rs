//! For the tests of every crate: sample files that are not part of the repository.

use std::io::Write;
use std::path::{Path, PathBuf};

/// A file or folder in `shared`, beside the checkout. When it is absent, calls [`skip`].
pub fn shared(relative: &str) -> Option<PathBuf> {
    let beside_checkout = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(3)?;
    let path = beside_checkout.join("shared").join(relative);
    if !path.exists() {
        skip(&format!("{} is absent", path.display()));
        return None;
    }
    Some(path)
}

/// Says that the running test was skipped, and why.
///
/// # Panics
///
/// Under `CI=true`, where nothing may be skipped.
pub fn skip(why: &str) {
    let thread = std::thread::current();
    let test = thread.name().unwrap_or("a test");
    assert!(
        !std::env::var("CI").is_ok_and(|ci| ci == "true"),
        "{test} cannot be skipped under CI=true: {why}"
    );
    // The test harness hides `eprintln!`, but not a direct write.
    let _ = writeln!(std::io::stderr(), "skipped: {why} ({test})");
}
