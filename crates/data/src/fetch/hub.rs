//! Files from Hugging Face, kept where its own tools keep them.

use std::path::PathBuf;

use super::download::Place;
use crate::environment::{path_setting, setting};
use crate::{Error, Result, Watcher};

/// The path of `file` in a Hugging Face `repository` at the commit `revision`, downloading it
/// first unless it is cached. `HF_HOME`, `HF_HUB_CACHE`, `HF_ENDPOINT` and `HF_HUB_OFFLINE` apply.
pub fn hub_file(
    repository: &str,
    revision: &str,
    file: &str,
    sha256: &str,
    watcher: Watcher,
) -> Result<PathBuf> {
    let folder = format!("models--{}", repository.replace('/', "--"));
    let path = hub_cache()?.join(folder).join("snapshots").join(revision).join(file);
    if path.is_file() {
        return Ok(path);
    }
    let endpoint = setting("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());
    let place = Place::under(&endpoint, &format!("{repository}/resolve/{revision}/{file}"));
    let unavailable = |why: String| {
        Error::Unavailable(format!(
            "cannot get {file} of {repository} ({why}); try again when online, or download {place} elsewhere and put it at {}",
            path.display()
        ))
    };
    if setting("HF_HUB_OFFLINE")
        .is_some_and(|value| ["1", "true", "yes", "on"].contains(&value.to_lowercase().as_str()))
    {
        return Err(unavailable("it is not cached, and HF_HUB_OFFLINE is set".into()));
    }
    match place.copy_to(&path, &[sha256], watcher) {
        Err(Error::Invalid { problem, .. }) => Err(unavailable(problem)),
        outcome => outcome.map(|()| path),
    }
}

fn hub_cache() -> Result<PathBuf> {
    // The hub uses `~/.cache` on every system.
    let user_cache =
        || path_setting("XDG_CACHE_HOME").or_else(|| Some(dirs::home_dir()?.join(".cache")));
    let home = || path_setting("HF_HOME").or_else(|| Some(user_cache()?.join("huggingface")));
    path_setting("HF_HUB_CACHE").or_else(|| Some(home()?.join("hub"))).ok_or_else(|| {
        Error::Unavailable(
            "this user has no home folder; set HF_HOME to a folder for model weights".into(),
        )
    })
}
