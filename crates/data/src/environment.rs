//! The environment variables that say where files are kept between runs.

use std::env;
use std::path::PathBuf;

use crate::{Error, Result};

/// The folder for downloads and cached features: `PURR_CACHE`, else `purr` in the user's cache
/// folder. It may not exist yet.
pub fn cache_folder() -> Result<PathBuf> {
    path_setting("PURR_CACHE").or_else(|| Some(dirs::cache_dir()?.join("purr"))).ok_or_else(|| {
        Error::Unavailable("this user has no cache folder; set PURR_CACHE to one".into())
    })
}

/// An environment variable, unless it is unset or empty.
pub(crate) fn setting(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// A leading `~` is the home folder: no shell expands it in quotes or in a settings file.
pub(crate) fn path_setting(name: &str) -> Option<PathBuf> {
    let path = PathBuf::from(env::var_os(name).filter(|value| !value.is_empty())?);
    match (path.strip_prefix("~"), dirs::home_dir()) {
        (Ok(rest), Some(home)) => Some(home.join(rest)),
        _ => Some(path),
    }
}
