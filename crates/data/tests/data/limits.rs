//! Past a limit the answer is quick and needs little memory.
#![cfg(target_os = "linux")]

use std::fs;
use std::time::{Duration, Instant};

use purr_data::{Framing, Pictures, Scale, check_memory, prepare_encoded};

use crate::support::*;

#[track_caller]
fn assert_quickly_refused<T, E: ToString>(
    attempt: impl FnOnce() -> std::result::Result<T, E>,
    phrases: &[&str],
) {
    let start = Instant::now();
    assert_refused(attempt(), phrases);
    // Each takes under a second, but a busy machine must not fail the test.
    assert!(start.elapsed() < Duration::from_secs(30), "{phrases:?} took {:?}", start.elapsed());
}

fn npy(header: &str) -> Vec<u8> {
    [b"\x93NUMPY\x02\x00", &(header.len() as u32).to_le_bytes()[..], header.as_bytes()].concat()
}

/// A pickle of a list that holds the list before it 100 times, `levels` times over.
fn ever_wider_lists(levels: u8) -> Vec<u8> {
    let level =
        |slot: u8| [&b"]("[..], &[b'h', slot].repeat(100), &[b'e', b'q', slot + 1]].concat();
    [b"\x80\x02K\x01q\x00".to_vec(), (0..levels).flat_map(level).collect(), b".".to_vec()].concat()
}

#[test]
fn data_files_past_a_limit_are_refused() {
    let bomb = |start: &[u8], filler: &[u8]| {
        [gzip(start), gzip(&filler.repeat(1 << 20)).repeat(2000)].concat()
    };
    let cases = || {
        [
            ("huge.h5", fs::read(fixture("refused/huge.h5")).unwrap(), "limit of 64.0 GB"),
            ("loop.h5", fs::read(fixture("refused/loop.h5")).unwrap(), "limit of 32 levels"),
            ("huge.idx", idx(8, &[u32::MAX; 3], b""), "limit of 64.0 GB"),
            (
                "huge.npy",
                npy("{'descr': '<f8', 'fortran_order': False, 'shape': (99999999999, 784)}"),
                "limit of 64.0 GB",
            ),
            ("deep.npy", npy(&"(".repeat(9000)), "record"),
            ("header.npy", b"\x93NUMPY\x02\x00\xff\xff\xff\xff".to_vec(), "header declares"),
            (
                "huge.pkl",
                b"\x80\x04\x8e\xff\xff\xff\xff\xff\xff\xff\x7f".to_vec(),
                "limit of 64.0 GB",
            ),
            (
                "deep.pkl",
                [&b"\x80\x02)"[..], &[0x85; 100_000], b"."].concat(),
                "limit of 32 levels",
            ),
            ("loop.pkl", b"\x80\x02]q\x00h\x00a.".to_vec(), "contains itself"),
            ("wide.pkl", ever_wider_lists(7), "limit of 64.0 GB"),
            ("zeros.idx.gz", bomb(&idx(8, &[500_000, 28, 28], b""), b"\0"), "500 times its size"),
            ("blank.csv.gz", bomb(b"1,5,30,4\n", b"\n"), "500 times its size"),
            ("line.csv.gz", bomb(b"", b"7"), "line over the limit"),
            ("onion.gz", (0..5).fold(b"1,2".to_vec(), |inner, _| gzip(&inner)), "packed more than"),
        ]
    };
    isolated(
        |program, _| capped(program),
        |folder| {
            for (name, content, phrase) in cases() {
                fs::write(folder.join(name), content).unwrap();
                assert_quickly_refused(|| open(folder.join(name)), &[name, phrase]);
            }
        },
    );
}

#[test]
fn pictures_past_the_limit_are_refused_from_their_headers() {
    isolated(
        |program, _| capped(program),
        |_| {
            let mut jpeg = fs::read(fixture("pictures/baseline.jpg")).unwrap();
            let frame = jpeg.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap();
            jpeg[frame + 5..frame + 9].fill(0xf0);
            let mut gif = fs::read(fixture("pictures/palette.gif")).unwrap();
            gif[6..10].fill(0xf0);
            for file in [jpeg, gif] {
                let attempt =
                    || prepare_encoded("vast", &file, &preparation(8, 8, 3, Framing::Stretch));
                assert_quickly_refused(attempt, &["vast: is 61680x61680 pixels", "300 megapixels"]);
            }
        },
    );
}

#[test]
fn what_cannot_fit_in_memory_gets_a_message() {
    isolated(
        |program, _| capped(program),
        |_| {
            check_memory(100 << 20, "a batch").unwrap();
            assert_refused(
                check_memory(2_000_000_000, "a batch"),
                &["not enough memory for a batch", "2.0 GB"],
            );
            assert_quickly_refused(
                || open(fixture("other/8-gb.h5")),
                &["8-gb.h5", "not enough memory"],
            );
            let many =
                Pictures::from_pixels("many", examples(0..1, 3), Scale::BYTES).select(&[0; 20_000]);
            let attempt = || many.prepare(&preparation(224, 224, 3, Framing::Stretch), QUIET);
            assert_quickly_refused(attempt, &["not enough memory for 20000 pictures of 224x224x3"]);
        },
    );
}
