//! The run folder. One is never reused, and one that holds nothing of worth is taken away again.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use purr_models::MODEL_FILE;

use crate::{Error, Event, FolderProblem, Observer, Recipe, Result};

pub const RECIPE: &str = "recipe.toml";
pub const METRICS: &str = "metrics.json";
pub const COST_PLOT: &str = "cost.svg";
pub const REPORT: &str = "report.html";
pub const HELD_OUT: &str = "held-out.csv";
pub const SEEN: &str = "seen.safetensors";
pub const CHECKPOINT: &str = "checkpoint.safetensors";
pub const FINE_TUNE_CHECKPOINT: &str = "checkpoint-fine-tune.safetensors";
/// Locked while a process works in the folder. The system unlocks it if that process is killed.
const LOCK: &str = ".lock";
const DEFAULT_PARENT: &str = "runs";

pub struct RunFolder {
    path: PathBuf,
    /// Whether this process made the folder itself.
    made: bool,
    /// Whether to leave the recipe even if the run fails.
    keep: bool,
    _lock: File,
}

impl RunFolder {
    /// Takes `out`, which must be empty if it exists, or else the next free `runs/<name>-<n>`.
    pub fn create(out: Option<&Path>, name: &str) -> Result<Self> {
        let Some(path) = out else {
            return Self::create_numbered(name);
        };
        let made = !path.exists();
        fs::create_dir_all(path).map_err(unwritable(path))?;
        if fs::read_dir(path)
            .map_err(unwritable(path))?
            .flatten()
            .any(|entry| entry.file_name() != LOCK)
        {
            let is_unfinished = is_unfinished(path);
            return Err(Error::folder(path, FolderProblem::Occupied { is_unfinished }));
        }
        Self::lock(path.into(), made, false)
    }

    fn create_numbered(name: &str) -> Result<Self> {
        let parent = Path::new(DEFAULT_PARENT);
        fs::create_dir_all(parent).map_err(unwritable(parent))?;
        let mut number = numbered(name).last().map_or(0, |&(number, _)| number);
        loop {
            number += 1;
            let path = parent.join(format!("{name}-{number}"));
            match fs::create_dir(&path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => (),
                made => {
                    return made
                        .map_err(unwritable(&path))
                        .and_then(|()| Self::lock(path, true, false));
                }
            }
        }
    }

    /// Takes up the unfinished run in `out`, or else the latest unfinished `runs/<name>-<n>`.
    pub fn reopen(out: Option<&Path>, name: &str) -> Result<Self> {
        let latest =
            || numbered(name).into_iter().map(|(_, path)| path).rfind(|path| is_unfinished(path));
        let path = out
            .map(PathBuf::from)
            .or_else(latest)
            .unwrap_or_else(|| Path::new(DEFAULT_PARENT).join(format!("{name}-*")));
        if !is_unfinished(&path) {
            let problem = match path.join(METRICS).exists() {
                true => FolderProblem::Finished,
                false => FolderProblem::NothingToResume,
            };
            return Err(Error::folder(path, problem));
        }
        Self::lock(path, false, true)
    }

    fn lock(path: PathBuf, made: bool, keep: bool) -> Result<Self> {
        let lock = File::create(path.join(LOCK)).map_err(unwritable(&path))?;
        match lock.try_lock() {
            Err(fs::TryLockError::WouldBlock) => Err(Error::folder(path, FolderProblem::Locked)),
            // Some network file systems have no locks.
            _ => Ok(Self { path, made, keep, _lock: lock }),
        }
    }

    /// Does a `run` in this folder. The recipe is written first, so any of its stages can be resumed.
    pub fn hold<T>(
        mut self,
        recipe: &Recipe,
        observer: &dyn Observer,
        run: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        self.record_recipe(recipe)?;
        observer.on(Event::Opened { folder: &self.path });
        let outcome = run(&self);
        match outcome {
            Ok(_) | Err(Error::Diverged { .. }) => self.discard_checkpoints(),
            Err(Error::Interrupted { .. }) => self.keep = true,
            Err(_) => (),
        }
        outcome
    }

    /// Unless there is a checkpoint, whose recipe was complete before it, and must stay as it is.
    pub fn record_recipe(&self, recipe: &Recipe) -> Result<()> {
        match self.has_any(&[CHECKPOINT, FINE_TUNE_CHECKPOINT]) {
            true => Ok(()),
            false => self.write(RECIPE, recipe.to_toml()?),
        }
    }

    fn has_any(&self, files: &[&str]) -> bool {
        files.iter().any(|file| self.path.join(file).exists())
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn write(&self, file: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        Ok(purr_data::write_atomically(&self.path.join(file), contents.as_ref())?)
    }

    /// Finds a full disk before training rather than after it.
    pub fn check_room(&self, bytes: u64) -> Result<()> {
        match fs4::available_space(&self.path) {
            Ok(free) if free < bytes => {
                Err(Error::folder(&self.path, FolderProblem::DiskFull { needed: bytes, free }))
            }
            _ => Ok(()),
        }
    }

    /// Removes the checkpoints, and any file that a killed process left half-written.
    fn discard_checkpoints(&self) {
        for entry in fs::read_dir(&self.path).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if [CHECKPOINT, FINE_TUNE_CHECKPOINT].contains(&name.as_str())
                || (name.starts_with(".tmp") && name.ends_with(".part"))
            {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}

impl Drop for RunFolder {
    fn drop(&mut self) {
        let _ = fs::remove_file(self.path.join(LOCK));
        if !self.keep && !self.has_any(&[MODEL_FILE, CHECKPOINT, FINE_TUNE_CHECKPOINT]) {
            let _ = fs::remove_file(self.path.join(RECIPE));
        }
        if self.made {
            // This fails, as it should, unless the folder is empty.
            let _ = fs::remove_dir(&self.path);
        }
    }
}

/// The metrics are written last.
fn is_unfinished(path: &Path) -> bool {
    path.join(RECIPE).exists() && !path.join(METRICS).exists()
}

/// The folders `runs/<name>-<n>`, by `n`.
fn numbered(name: &str) -> Vec<(u64, PathBuf)> {
    let number_of = |entry: &fs::DirEntry| {
        entry.file_name().to_str()?.strip_prefix(name)?.strip_prefix('-')?.parse::<u32>().ok()
    };
    let entries = fs::read_dir(DEFAULT_PARENT).into_iter().flatten().flatten();
    let mut folders: Vec<_> =
        entries.filter_map(|entry| Some((number_of(&entry)?.into(), entry.path()))).collect();
    folders.sort();
    folders
}

fn unwritable(path: &Path) -> impl Fn(std::io::Error) -> Error + use<> {
    let path = path.to_owned();
    move |cause| Error::folder(&path, FolderProblem::Unwritable(cause))
}
