//! Seeded damage to every fixture.

use std::fs;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::support::*;

fn files() -> impl Iterator<Item = (String, Vec<u8>)> {
    let paths = ["tiffs", "heifs", "profiles"].into_iter().flat_map(fixtures);
    paths.map(|path| (path.display().to_string(), fs::read(path).unwrap()))
}

#[test]
fn a_truncated_file_is_never_passed_off_as_whole() {
    for (name, file) in files() {
        for percent in [10, 30, 60, 80] {
            let cut = &file[..file.len() * percent / 100];
            let whole = prepared(&file, (8, 8), usual()).unwrap();
            // A file may end with data that its pixels do not depend on.
            let is_misread = prepared(cut, (8, 8), usual()).is_ok_and(|pixels| pixels != whole);
            assert!(!is_misread, "{percent}% of {name} was accepted");
        }
    }
}

#[test]
fn changed_bytes_give_a_picture_or_a_message_and_no_panic() {
    let random = &mut ChaCha8Rng::seed_from_u64(2);
    let mut refusals = 0;
    for (name, file) in
        files().chain([("exif".into(), png_with_late_exif(&grey(), &quarter_turn()))])
    {
        for _ in 0..40 {
            let mut file = file.clone();
            for _ in 0..random.random_range(1..4) {
                let place = random.random_range(0..file.len());
                file[place] = [0, 255, random.random()][random.random_range(0..3)];
            }
            if let Err(error) = prepared(&file, (8, 8), usual()) {
                let message = error.to_string();
                assert!(
                    message.contains("; ") && !message.contains("gave up"),
                    "{name}: {message}"
                );
                refusals += 1;
            }
        }
    }
    assert!(refusals > 500, "only {refusals} were refused");
}
