//! What must hold for any input, tried on seeded random ones.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;
use std::sync::Mutex;

use purr_data::{Dataset, Framing, Scale, Values, prepare_encoded, stratified_split};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::support::*;

pub fn mutate(file: &mut Vec<u8>, random: &mut ChaCha8Rng) {
    for _ in 0..random.random_range(1..4) {
        // Structure is mostly near the start.
        let limit = if random.random() { file.len() } else { file.len().min(200) };
        let at = random.random_range(0..limit.max(1)).min(file.len());
        let end = file.len().min(at + random.random_range(1..9));
        match random.random_range(0..5) {
            0 => file[at..end].fill([0, 0xff, 0x7f, b','][random.random_range(0..4)]),
            1 => drop(file.drain(at..end)),
            2 => drop(file.splice(at..at, file[at..end].to_vec())),
            _ => file[at..end].iter_mut().take(1).for_each(|byte| *byte = random.random()),
        }
    }
}

fn assert_consistent(dataset: &Dataset) {
    for split in [&dataset.train, &dataset.validation, &dataset.test].into_iter().flatten() {
        let pixels = stored(&split.pictures);
        assert!(!pixels.is_empty() && matches!(pixels.shape.channels, 1 | 3));
        assert!(
            !matches!(&pixels.values, Values::Floats(floats) if floats.iter().any(|value| !value.is_finite()))
        );
        if let Some(labels) = &split.labels {
            assert_eq!(labels.len(), pixels.len());
            assert!(labels.iter().all(|&label| (label as usize) < dataset.classes.len()));
        }
    }
}

/// A panic is caught and becomes a message, so only a hook can show that ours never happen.
#[test]
fn a_damaged_file_is_refused_or_read_consistently_and_our_parsers_never_panic() {
    static PANICS: Mutex<Vec<String>> = Mutex::new(Vec::new());
    let seeds = [
        "grey/protocol-2.pkl",
        "grey/protocol-5.pkl",
        "grey/lists.pickle",
        "grey/zipped.pkl",
        "grey/dict.npy",
        "grey/npy/x_train.npy",
        "grey/pandas/train.csv",
        "other/savetxt/train.txt",
        "grey/fortran.npz",
        "grey/groups.hdf5",
        "named/text.h5",
    ];
    let run = |folder: &std::path::Path| {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if panic
                .location()
                .is_some_and(|place| PathBuf::from(place.file()).starts_with("crates"))
            {
                PANICS.lock().unwrap().push(panic.to_string());
                report(panic);
            }
        }));
        let mut files = seeds.map(|name| fs::read(fixture(name)).unwrap()).to_vec();
        // The C library reads out of bounds on some damaged files, and then crashes by chance.
        files.retain(|file| !(cfg!(feature = "libhdf5") && file.starts_with(b"\x89HDF")));
        files.push(idx(0x0b, &[2, 3, 3], &[7; 36]));
        let (mut random, mut accepted) = (ChaCha8Rng::seed_from_u64(1), 0);
        for mut file in files.iter().cycle().take(6000).cloned() {
            mutate(&mut file, &mut random);
            fs::write(folder.join("mutant"), file).unwrap();
            let outcome = open(folder.join("mutant"));
            // Overwriting a file instead makes some file systems wait for the disk.
            fs::remove_file(folder.join("mutant")).unwrap();
            match outcome {
                Ok(dataset) => {
                    assert_consistent(&dataset);
                    accepted += 1;
                }
                Err(error) => assert!(error.to_string().contains("mutant"), "{error}"),
            }
        }
        for path in listing(&fixture("pictures")).iter().cycle().take(600) {
            let mut file = fs::read(path).unwrap();
            mutate(&mut file, &mut random);
            let fit = if random.random_ratio(1, 10) { Framing::Digit } else { Framing::Stretch };
            assert!(
                prepare_encoded("mutant", &file, &preparation(28, 28, 1, fit))
                    .ok()
                    .is_none_or(|pixels| pixels.len() == 1)
            );
        }
        assert_eq!(PANICS.lock().unwrap().clone(), [""; 0]);
        assert!(
            (600..5400).contains(&accepted),
            "{accepted} accepted: the mutations are too mild or too wild"
        );
    };
    isolated(|program, _| capped(program), run);
}

#[test]
fn a_picture_of_any_size_can_be_fitted() {
    let mut random = ChaCha8Rng::seed_from_u64(2);
    for (width, height) in [(1, 1), (1, 900), (900, 1), (2, 3), (28, 28), (3, 500)] {
        let noise = image::GrayImage::from_fn(width, height, |_, _| [random.random()].into());
        let file = encode(noise, image::ImageFormat::Png);
        for fit in [Framing::Stretch, Framing::Crop { kept: 0.5 }, Framing::Digit] {
            match prepare_encoded("noise", &file, &preparation(28, 28, 3, fit)) {
                Ok(pixels) => assert_eq!(bytes(&pixels).len(), 28 * 28 * 3),
                refusal => assert_refused(refusal, &["no writing"]),
            }
        }
    }
}

/// Floats are narrowed to bytes as they are read. Whatever comes late in a file, nothing is lost.
#[test]
fn narrowing_never_changes_a_value() {
    let mut random = ChaCha8Rng::seed_from_u64(3);
    let scratch = Scratch::new();
    for round in 0..60 {
        let count = if round % 10 == 0 { 90_000 } else { random.random_range(900..2500) };
        let divisor = [1.0, 255.0, 256.0][random.random_range(0..3)];
        let black_start = random.random_range(0..count * 20);
        let level = |at: usize| {
            if at < black_start { 0.0 } else { f32::from(random.random::<u8>()) / divisor }
        };
        let mut values: Vec<f32> = (0..count * 25).map(level).collect();
        let has_stray = random.random();
        if has_stray {
            values[count * 25 - 1 - random.random_range(0..count)] = 0.123_456;
        }

        // IDX is read as a stream, and a protocol 5 pickle on every core.
        let raw: Vec<u8> = values.iter().flat_map(|value| value.to_be_bytes()).collect();
        let pickle = [
            &b"\x80\x05cnumpy._core.numeric\n_frombuffer\n(\x96"[..],
            &(raw.len() as u64).to_le_bytes(),
            &raw,
            b"cnumpy\ndtype\nU\x02f4\x85RK\x03U\x01>\x86bJ",
            &(count as u32).to_le_bytes(),
            b"K\x05K\x05\x87U\x01CtR.",
        ];
        for file in [idx(0x0d, &[count as u32, 5, 5], &raw), pickle.concat()] {
            let pictures = open(scratch.write("values", file)).unwrap().train.unwrap().pictures;
            let pixels = stored(&pictures);
            let white = if divisor == 1.0 { 1.0 } else { pictures.scale().divisor() };
            let read: Vec<f32> = match has_stray {
                true => floats(&pixels).to_vec(),
                false => bytes(&pixels).iter().map(|&byte| byte.into()).collect(),
            };
            assert!(
                read.iter()
                    .zip(&values)
                    .all(|(read, value)| (read / white - value).abs() <= 3e-7 * value)
            );
            assert_eq!(pictures.scale() == Scale::BYTES, has_stray || divisor != 256.0);
        }
    }
}

#[test]
fn a_split_is_seeded_stratified_and_keeps_copies_together() {
    let labels: Vec<u32> = (0..1000).map(|index| u32::from(index >= 900)).collect();
    let distinct: Vec<u128> = (0..1000).collect();
    let (_, validation) = stratified_split(&labels, &distinct, 0.2, 7);
    assert_eq!(
        (validation.len(), validation.iter().filter(|&&index| index >= 900).count()),
        (200, 20)
    );
    assert_eq!(validation, stratified_split(&labels, &distinct, 0.2, 7).1);
    assert_ne!(validation, stratified_split(&labels, &distinct, 0.2, 8).1);
    assert_eq!(stratified_split(&labels, &distinct, 0.0, 7).1.len(), 0);

    let mut random = ChaCha8Rng::seed_from_u64(4);
    for seed in 0..300 {
        let count = random.random_range(0..60);
        let labels: Vec<u32> = (0..count).map(|_| random.random_range(0..6)).collect();
        let fingerprints: Vec<u128> = (0..count).map(|_| random.random_range(0..40)).collect();
        let (train, validation) = stratified_split(&labels, &fingerprints, random.random(), seed);

        assert_eq!(train.iter().chain(&validation).collect::<HashSet<_>>().len(), count);
        assert_eq!(train.len() + validation.len(), count);
        assert!(
            validation
                .iter()
                .all(|&held| train.iter().all(|&kept| fingerprints[held] != fingerprints[kept]))
        );
        assert!(labels.iter().all(|label| train.iter().any(|&kept| labels[kept] == *label)));
    }
}
