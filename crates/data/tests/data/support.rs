use std::fs;
use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use flate2::Compression;
use flate2::write::GzEncoder;
use image::{DynamicImage, GrayImage, ImageFormat};
use purr_data::{
    Dataset, Framing, OpenOptions, Pictures, Pixels, Preparation, Progress, Result, Scale, Shape,
    Split, Values,
};
use tempfile::TempDir;

pub const QUIET: Progress = &|_, _, _| {};

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

pub fn listing(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

pub fn open_with(
    source: impl AsRef<Path>,
    pixels: Option<&str>,
    labels: Option<&str>,
) -> Result<Dataset> {
    let options =
        OpenOptions { pixels: pixels.map(String::from), labels: labels.map(String::from) };
    Dataset::open(source.as_ref().to_str().unwrap(), &options, QUIET)
}

pub fn open(source: impl AsRef<Path>) -> Result<Dataset> {
    open_with(source, None, None)
}

/// Asserts that `outcome` is an error whose message has every one of `phrases`.
#[track_caller]
pub fn assert_refused<T>(outcome: std::result::Result<T, impl ToString>, phrases: &[&str]) {
    let message =
        outcome.err().unwrap_or_else(|| panic!("accepted; expected {phrases:?}")).to_string();
    for phrase in phrases {
        assert!(message.contains(phrase), "no {phrase:?} in: {message}");
    }
}

#[track_caller]
pub fn assert_warned(dataset: &Dataset, phrase: &str) {
    let warnings = &dataset.warnings;
    assert!(
        warnings.iter().any(|warning| warning.contains(phrase)),
        "no {phrase:?} in {warnings:?}"
    );
}

pub fn preparation(height: usize, width: usize, channels: usize, fit: Framing) -> Preparation {
    Preparation::new(Shape { height, width, channels }, fit, Scale::BYTES)
}

/// An array's pictures as they are stored.
pub fn stored(pictures: &Pictures) -> Pixels {
    let how = Preparation::new(pictures.shape().unwrap(), Framing::Stretch, pictures.scale());
    pictures.prepare(&how, QUIET).unwrap().pixels
}

pub fn bytes(pixels: &Pixels) -> &[u8] {
    match &pixels.values {
        Values::Bytes(bytes) => bytes,
        Values::Floats(_) => panic!("the pixels are not bytes"),
    }
}

pub fn floats(pixels: &Pixels) -> &[f32] {
    match &pixels.values {
        Values::Floats(floats) => floats,
        Values::Bytes(_) => panic!("the pixels are not floats"),
    }
}

pub fn mean_difference(one: &[u8], other: &[u8]) -> f64 {
    assert_eq!(one.len(), other.len());
    one.iter().zip(other).map(|(one, other)| f64::from(one.abs_diff(*other))).sum::<f64>()
        / one.len() as f64
}

/// The pictures of `make_fixtures.py`: 0..8 for training and 8..13 for testing.
pub fn examples(numbers: std::ops::Range<usize>, channels: usize) -> Pixels {
    let shape = Shape { height: 6, width: 6, channels };
    let value = |n: usize, at: usize| {
        let (y, x, channel) = (at / channels / 6, at / channels % 6, at % channels);
        (7 * n + 13 * y + 5 * x + 40 * channel) as u8
    };
    let values = numbers.flat_map(|n| (0..shape.len()).map(move |at| value(n, at))).collect();
    Pixels { shape, values: Values::Bytes(Arc::new(values)) }
}

#[track_caller]
pub fn assert_examples(
    split: &Option<Split>,
    numbers: std::ops::Range<usize>,
    channels: usize,
    context: &str,
) {
    let split = split.as_ref().unwrap_or_else(|| panic!("{context}: a split is missing"));
    assert_eq!(split.labels, Some(numbers.clone().map(|n| n as u32 % 3).collect()), "{context}");
    assert_eq!(stored(&split.pictures), examples(numbers, channels), "{context}");
    assert_eq!(split.pictures.scale(), Scale::BYTES, "{context}");
}

/// Each picture's class, or its tags with `+` between them.
pub fn label_names(dataset: &Dataset, split: &Option<Split>) -> Vec<String> {
    let name = |label: &u32| dataset.classes[*label as usize].clone();
    let joined = |tags: &Vec<u32>| tags.iter().map(name).collect::<Vec<_>>().join("+");
    match split.as_ref().unwrap() {
        Split { labels: Some(labels), tags: None, .. } => labels.iter().map(name).collect(),
        Split { labels: None, tags: Some(tags), .. } => tags.iter().map(joined).collect(),
        _ => panic!("a labelled split has either labels or tags"),
    }
}

/// A split as `train/1.png=cat`, with paths from `folder` and spaces between.
pub fn described(folder: &Scratch, dataset: &Dataset, split: &Option<Split>) -> String {
    let pictures = &split.as_ref().unwrap().pictures;
    let describe = |(index, label): (usize, &String)| {
        let path = PathBuf::from(pictures.name(index));
        let path = path.strip_prefix(folder.path()).unwrap().to_str().unwrap().replace('\\', "/");
        format!("{path}={label}")
    };
    label_names(dataset, split).iter().enumerate().map(describe).collect::<Vec<_>>().join(" ")
}

/// A temporary folder.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::Builder::new().prefix("purr").tempdir().unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }
}

/// A folder with a picture at each of `names`, whose brightness is its place among them.
pub fn folder_of(names: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    for (name, shade) in names.iter().zip(0..) {
        scratch.write(name, encode(GrayImage::from_pixel(4, 3, [shade].into()), ImageFormat::Png));
    }
    scratch
}

pub fn gzip(content: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

pub fn idx(code: u8, shape: &[u32], elements: &[u8]) -> Vec<u8> {
    let sides = shape.iter().flat_map(|side| side.to_be_bytes());
    [0, 0, code, shape.len() as u8]
        .into_iter()
        .chain(sides)
        .chain(elements.iter().copied())
        .collect()
}

pub fn encode(image: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    image.into().write_to(&mut file, format).unwrap();
    file.into_inner()
}

/// Runs `body` in a process of its own, which may have its own environment and limits. `launch`
/// makes that process's command from this program's path. Both are given one temporary folder.
pub fn isolated(launch: impl FnOnce(&Path, &Scratch) -> Command, body: impl FnOnce(&Path)) {
    const FOLDER: &str = "PURR_ISOLATED_TEST_FOLDER";
    if let Some(folder) = std::env::var_os(FOLDER) {
        return body(Path::new(&folder));
    }
    let scratch = Scratch::new();
    let mut command = launch(&std::env::current_exe().unwrap(), &scratch);
    command.args(["--exact", std::thread::current().name().unwrap()]).env(FOLDER, scratch.path());
    let output = command.output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains(" 1 passed"), "{report}{}", String::from_utf8_lossy(&output.stderr));
}

/// The tests' program with 1 GB of address space, where the system can enforce that.
pub fn capped(program: &Path) -> Command {
    if !cfg!(target_os = "linux") {
        return Command::new(program);
    }
    let mut command = Command::new("sh");
    command.args(["-c", "ulimit -v 1000000 && exec \"$0\" \"$@\""]).arg(program);
    // Each thread reserves addresses for its stack and its heap.
    command.env("RAYON_NUM_THREADS", "2");
    command
}
