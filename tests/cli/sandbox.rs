//! Running `purr` in a temporary folder, and making small inputs for it.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use image::{DynamicImage, Rgb, RgbImage};
use purr_data::testing::skip;
use purr_models::BackboneKind;
use rand::{RngExt, SeedableRng};
use serde_json::Value;
use tempfile::TempDir;

pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// Its cache has no features, but has the parts of weights that were fetched before.
    pub fn sharing_weights() -> Self {
        let sandbox = Self::new();
        #[cfg(unix)]
        {
            let weights = purr_data::cache_folder().unwrap().join("weights");
            std::fs::create_dir_all(&weights).unwrap();
            std::fs::create_dir(sandbox.path("cache")).unwrap();
            std::os::unix::fs::symlink(weights, sandbox.path("cache/weights")).unwrap();
        }
        sandbox
    }

    /// `None`, with a note, where the cat files cannot be had.
    pub fn with_cat() -> Option<Self> {
        let opened = purr_train::Source::new("cat").open(&());
        opened.inspect_err(|error| skip(&error.to_string())).ok().map(|_| Self::new())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        purr_data::write_atomically(&self.path(name), contents.as_ref()).unwrap();
    }

    /// The names in a folder, sorted.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// `arguments` are split as a shell would.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_purr"));
        command
            .args(shlex::split(arguments).unwrap())
            .current_dir(self.0.path())
            .env("PURR_CACHE", self.path("cache"));
        command
    }

    /// Standard output and standard error of a call that ends with `code`.
    pub fn exits(&self, code: i32, arguments: &str) -> (String, String) {
        ended_with(code, self.command(arguments).output().unwrap())
    }

    pub fn ok(&self, arguments: &str) -> String {
        self.exits(0, arguments).0
    }

    pub fn json(&self, arguments: &str) -> Value {
        self.ok(&format!("{arguments} --json")).parse().unwrap()
    }

    pub fn json_lines(&self, arguments: &str) -> Vec<Value> {
        self.ok(&format!("{arguments} --json")).lines().map(|line| line.parse().unwrap()).collect()
    }

    /// Checks that a call fails with `code`, and a message with all these words.
    #[track_caller]
    pub fn refuses(&self, code: i32, arguments: &str, words: &[&str]) {
        assert_mentions(&self.exits(code, arguments).1, words);
    }

    /// Noisy pictures in a subfolder for each class. The classes differ in which colour is brightest.
    pub fn picture_folder(&self, folder: &str, classes: &[&str], each: u32, side: u32) {
        for (class, name) in classes.iter().enumerate() {
            std::fs::create_dir_all(self.path(folder).join(name)).unwrap();
            for index in 0..each {
                let noise = |x: u32, y: u32| {
                    ((x * 31 + y * 17 + x * y + index * 53 + folder.len() as u32) % 101) as u8
                };
                let colour = |x, y| {
                    Rgb(std::array::from_fn(|channel| {
                        noise(x, y) + if channel == class { 150 } else { 0 }
                    }))
                };
                RgbImage::from_fn(side, side, colour)
                    .save(self.path(&format!("{folder}/{name}/{index}.png")))
                    .unwrap();
            }
        }
    }
}

impl Sandbox {
    pub fn save(&self, name: &str, picture: impl Into<DynamicImage>) {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        picture.into().save(path).unwrap();
    }
}

/// Smooth blobs of colour, unlike those of any other `seed`.
pub fn scene(seed: u64, side: u32) -> RgbImage {
    let rng = &mut rand::rngs::ChaCha8Rng::seed_from_u64(seed);
    let coarse = RgbImage::from_fn(12, 12, |_, _| Rgb([(); 3].map(|()| rng.random_range(0..200))));
    image::imageops::resize(&coarse, side, side, image::imageops::FilterType::CatmullRom)
}

/// A [`scene`] with so much more red.
pub fn reddened(seed: u64, red: u8) -> RgbImage {
    let mut picture = scene(seed, 64);
    picture.pixels_mut().for_each(|pixel| pixel[0] = pixel[0].saturating_add(red));
    picture
}

/// Whether the published weights can be had; says so if not.
pub fn has_weights(kind: BackboneKind) -> bool {
    purr_train::pretrained::download(kind, purr_data::Watcher::NONE)
        .inspect_err(|error| skip(&error.to_string()))
        .is_ok()
}

/// The folder of a tiny checkpoint with random weights, quoted.
pub fn tiny(family: &str) -> String {
    quoted(format!("{}/../../tests/reference/tiny-{family}", env!("CARGO_MANIFEST_DIR")))
}

pub fn quoted(path: impl AsRef<Path>) -> String {
    shlex::try_quote(path.as_ref().to_str().unwrap()).unwrap().into()
}

#[track_caller]
pub fn ended_with(code: i32, output: Output) -> (String, String) {
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(
        output.status.code() == Some(code) && !stderr.contains("panicked"),
        "{}\n{stdout}\n{stderr}",
        output.status
    );
    (stdout, stderr)
}

#[track_caller]
pub fn assert_mentions(text: &str, words: &[&str]) {
    assert!(words.iter().all(|word| text.contains(word)), "not all of {words:?} are in:\n{text}");
}

#[track_caller]
pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

/// One field of every element of a JSON list.
pub fn column(list: &Value, field: &str) -> Vec<f64> {
    list.as_array().unwrap().iter().map(|element| number(&element[field])).collect()
}

#[track_caller]
pub fn assert_within(tolerance: f64, found: &[f64], expected: &[f64]) {
    let agrees = found.len() == expected.len()
        && found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(agrees, "{found:?} is not within {tolerance} of {expected:?}");
}
