//! Files from Hugging Face, kept where its own tools keep them.

use std::ops::Range;
use std::path::{Path, PathBuf};

use ureq::http::StatusCode;

use super::download::Place;
use crate::environment::{path_setting, setting};
use crate::{Error, Result, Watcher, write_atomically};

/// A file in a repository. `HF_HOME`, `HF_HUB_CACHE`, `HF_ENDPOINT`, `HF_TOKEN` and
/// `HF_HUB_OFFLINE` apply.
#[derive(Clone, Copy)]
pub struct HubFile<'a> {
    pub repository: &'a str,
    /// A commit, but for [`Self::resolve`].
    pub revision: &'a str,
    pub name: &'a str,
}

impl HubFile<'_> {
    /// Where it is in the cache, or would be.
    pub fn path(&self) -> Result<PathBuf> {
        Ok(self.folder()?.join("snapshots").join(self.revision).join(self.name))
    }

    /// Its path, after downloading it unless it is cached.
    pub fn fetch(&self, sha256: Option<&str>, watcher: Watcher) -> Result<PathBuf> {
        let path = self.path()?;
        if !path.is_file() {
            self.online(|place| place.copy_to(&path, sha256.as_slice(), watcher))?;
        }
        Ok(path)
    }

    pub fn read_part(&self, bytes: Range<u64>, sha256: &str) -> Result<Vec<u8>> {
        self.online(|place| place.read_part(bytes, sha256))
    }

    /// Writes `prefix` and then some of its `bytes` to `target`.
    pub fn fetch_part(
        &self,
        target: &Path,
        prefix: &[u8],
        bytes: Range<u64>,
        sha256: &str,
        watcher: Watcher,
    ) -> Result<()> {
        self.online(|place| place.copy_part_to(target, prefix, Some(bytes), &[sha256], watcher))
    }

    /// The commit that its revision now stands for, and the SHA-256 that the hub gives the file
    /// there. With no network, the commit that it last stood for.
    pub fn resolve(&self) -> Result<(String, Option<String>)> {
        let is_hex = |text: &str, len| {
            text.len() == len && text.bytes().all(|byte| byte.is_ascii_hexdigit())
        };
        if is_hex(self.revision, 40) && self.path()?.is_file() {
            return Ok((self.revision.into(), None));
        }
        let reference = self.folder()?.join("refs").join(self.revision);
        let is_cached = |commit: &String| {
            is_hex(commit, 40)
                && (HubFile { revision: commit, ..*self }).path().is_ok_and(|path| path.is_file())
        };
        let last_commit = std::fs::read_to_string(&reference).ok().filter(is_cached);
        let asked = self.online(|place| {
            // A busy hub is not worth waiting for, if the file is here.
            let headers = place.headers(last_commit.is_none())?;
            let hex = |name, len| {
                Some(headers.get(name)?.to_str().ok()?.trim_matches('"'))
                    .filter(|text| is_hex(text, len))
            };
            let commit = hex("x-repo-commit", 40).ok_or_else(|| {
                Error::invalid(
                    place,
                    "it names no commit, as a repository that has been renamed does",
                )
            })?;
            Ok((commit.to_owned(), hex("x-linked-etag", 64).or(hex("etag", 64)).map(Into::into)))
        });
        match &asked {
            Ok((commit, _)) if commit != self.revision => {
                write_atomically(&reference, commit.as_bytes())?
            }
            Err(_) if let Some(commit) = last_commit => return Ok((commit, None)),
            _ => (),
        }
        asked
    }

    fn folder(&self) -> Result<PathBuf> {
        Ok(hub_cache()?.join(format!("models--{}", self.repository.replace('/', "--"))))
    }

    fn online<T>(&self, ask: impl FnOnce(&Place) -> Result<T>) -> Result<T> {
        let (Self { repository, revision, name }, path) = (self, self.path()?);
        let endpoint = setting("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());
        let mut place = Place::under(&endpoint, &format!("{repository}/resolve/{revision}/{name}"));
        if let Place::Address(address) = &mut place {
            address.token = setting("HF_TOKEN").map(|token| token.trim().to_owned());
        }
        let unavailable = |why: &str| {
            Error::Unavailable(format!(
                "cannot get {name} of {repository} ({why}); try again when online, or download {place} elsewhere and put it at {}",
                path.display()
            ))
        };
        if setting("HF_HUB_OFFLINE").is_some_and(|value| {
            ["1", "true", "yes", "on"].contains(&value.to_lowercase().as_str())
        }) {
            return Err(unavailable("it is not cached, and HF_HUB_OFFLINE is set"));
        }
        match ask(&place) {
            Err(Error::Invalid { problem, .. }) if is_denial(&problem) => {
                Err(unavailable(&format!(
                    "{problem}: check the name, and for a private or gated repository that HF_TOKEN has access"
                )))
            }
            Err(Error::Invalid { problem, .. }) => Err(unavailable(&problem)),
            outcome => outcome,
        }
    }
}

fn is_denial(problem: &str) -> bool {
    [StatusCode::UNAUTHORIZED, StatusCode::FORBIDDEN]
        .iter()
        .any(|status| problem.ends_with(&status.to_string()))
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
