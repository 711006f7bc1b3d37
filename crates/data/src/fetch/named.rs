//! The data sets that are known by name. `datasets/sets.toml` lists them.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::Deserialize;

use super::download::Place;
use crate::array::{Array, Data};
use crate::environment::{path_setting, setting};
use crate::formats::{Reading, read_embedded, read_file};
use crate::{Error, Framing, Progress, Result, cache_folder};

/// Files that are built into the program, so that it has data wherever it is installed.
static EMBEDDED: [(&str, &[u8]); 1] =
    [("mnist.pkl.gz", include_bytes!("../../../../datasets/mnist.pkl.gz"))];

/// A data set that is known by name.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NamedSet {
    pub name: String,
    /// The name of its default recipe.
    pub recipe: String,
    /// How a model trained on it should fit other pictures.
    pub fit: Framing,
    /// Who made it, and on what terms.
    pub credit: String,
    /// The names of labels 0, 1 and so on, where the files have none.
    #[serde(default)]
    classes: Vec<String>,
    /// Its subfolder in the store, if its files' names are not its own alone.
    #[serde(default)]
    folder: String,
    /// Folders and addresses that hold its files, in the order to try them.
    #[serde(default)]
    sources: Vec<String>,
    files: Vec<SetFile>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct SetFile {
    name: String,
    /// The publisher's file first, then any repacking of the same data.
    sha256: Vec<String>,
}

/// Every named set.
pub fn named_sets() -> &'static [NamedSet] {
    #[derive(Deserialize)]
    struct List {
        set: Vec<NamedSet>,
    }
    static LIST: LazyLock<List> = LazyLock::new(|| {
        toml::from_str(include_str!("../../../../datasets/sets.toml")).expect("sets.toml is valid")
    });
    &LIST.set
}

pub fn named_set(name: &str) -> Option<&'static NamedSet> {
    named_sets().iter().find(|set| set.name == name)
}

impl NamedSet {
    pub(crate) fn read(&self, reading: &mut Reading) -> Result<Vec<Array>> {
        let mut arrays = Vec::new();
        for file in &self.files {
            arrays.extend(match EMBEDDED.iter().find(|(name, _)| *name == file.name) {
                Some((name, bytes)) => read_embedded(name, bytes, reading)?,
                None => read_file(&self.fetch(file, reading.progress)?, reading)?,
            });
        }
        if !self.classes.is_empty() {
            arrays.push(Array::new(
                "classes",
                vec![self.classes.len()],
                Data::Texts(self.classes.clone()),
            ));
        }
        Ok(arrays)
    }

    /// The path of a verified copy of `file`: in the store, else from the mirror or a source.
    fn fetch(&self, file: &SetFile, progress: Progress) -> Result<PathBuf> {
        let folder = store()?.join(&self.folder);
        let target = folder.join(&file.name);
        let mut failures = Vec::new();
        if target.exists() {
            match Place::File(target.clone()).check(&file.sha256) {
                Ok(()) => return Ok(target),
                Err(failure) => failures.push(failure),
            }
        }
        for place in self.places(file) {
            match (
                place.copy_to(
                    &target,
                    &file.sha256,
                    crate::Watcher { progress, ..crate::Watcher::NONE },
                ),
                place,
            ) {
                (Ok(()), _) => return Ok(target),
                (Err(failure @ Error::Invalid { .. }), _) => failures.push(failure),
                // The store cannot be written, but a local file can be read where it is.
                (Err(_), Place::File(path)) => {
                    return Place::File(path.clone()).check(&file.sha256).map(|()| path);
                }
                (Err(error), _) => return Err(error),
            }
        }
        Err(self.unavailable(&folder, &failures))
    }

    fn places(&self, file: &SetFile) -> Vec<Place> {
        let mut places = Vec::new();
        if let Some(mirror) = setting("PURR_DATA_MIRROR") {
            if !self.folder.is_empty() {
                places.push(Place::under(&mirror, &format!("{}/{}", self.folder, file.name)));
            }
            places.push(Place::under(&mirror, &file.name));
        }
        let is_offline = setting("PURR_OFFLINE").is_some_and(|value| value != "0");
        let sources = self.sources.iter().map(|source| Place::under(source, &file.name));
        places.extend(sources.filter(|place| !is_offline || matches!(place, Place::File(_))));
        places.retain(|place| !matches!(place, Place::File(path) if !path.exists()));
        places
    }

    fn unavailable(&self, folder: &Path, failures: &[Error]) -> Error {
        let names: Vec<&str> = self.files.iter().map(|file| file.name.as_str()).collect();
        let tried: String = failures.iter().map(|failure| format!("\n  {failure}")).collect();
        Error::Unavailable(format!(
            "cannot get the {} data set.{tried}\nPut {} in {}, or set PURR_DATA_MIRROR to a folder or URL that has them. \
             MNIST needs no download: try `cargo xtask train-mnist` or `purr train mnist`.",
            self.name,
            names.join(" and "),
            folder.display()
        ))
    }
}

/// Where downloaded sets are kept: `PURR_DATASETS`, else `datasets` in the checkout that holds
/// this program, else in the cache folder.
fn store() -> Result<PathBuf> {
    let in_checkout = || {
        let program = std::env::current_exe().ok()?;
        program
            .ancestors()
            .map(|folder| folder.join("datasets"))
            .find(|store| store.join("sets.toml").is_file())
    };
    path_setting("PURR_DATASETS")
        .or_else(in_checkout)
        .map_or_else(|| Ok(cache_folder()?.join("datasets")), Ok)
}
