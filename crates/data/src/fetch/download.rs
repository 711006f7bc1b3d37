//! Copying a file from a folder or an address, and keeping it only if its SHA-256 is right.

use std::fmt;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use ureq::http::HeaderMap;

use super::retry::Retries;
use super::transfer::{Address, Transfer};
use crate::{Error, Result, Watcher, limits};
use purr_pictures::flaw::impostor;
use purr_pictures::paths::file_name;
use purr_pictures::storage::Draft;

/// Somewhere that a file may be had.
pub(super) enum Place {
    File(PathBuf),
    Address(Address),
}

impl Place {
    /// `name` under a folder or a URL.
    pub fn under(base: &str, name: &str) -> Self {
        match base.starts_with("http://") || base.starts_with("https://") {
            true => Self::Address(Address {
                url: format!("{}/{name}", base.trim_end_matches('/')),
                token: None,
            }),
            false => Self::File(Path::new(base.strip_prefix("file://").unwrap_or(base)).join(name)),
        }
    }

    /// Copies the file to `target`. A failure of this place is [`Error::Invalid`]; any other error
    /// is the target's, and would be the same from any place.
    pub fn copy_to(
        &self,
        target: &Path,
        sha256: &[impl AsRef<str>],
        watcher: Watcher,
    ) -> Result<()> {
        self.copy_part_to(target, &[], None, sha256, watcher)
    }

    /// The same for `prefix` followed by some `bytes` of the file, which alone have the checksum.
    pub fn copy_part_to(
        &self,
        target: &Path,
        prefix: &[u8],
        bytes: Option<Range<u64>>,
        sha256: &[impl AsRef<str>],
        watcher: Watcher,
    ) -> Result<()> {
        // A wait that was stopped is no failure of this place.
        let or_stopped = |failure| watcher.check().map_or_else(Error::from, |()| failure);
        let (stream, length) = self.open(bytes, Retries::new(watcher)).map_err(or_stopped)?;
        let mut draft = Draft::of(target)?;
        draft.write(prefix)?;
        let what = format!("Fetching {}", file_name(target));
        let mut done = 0;
        self.verify(stream, sha256, |block| {
            done += block.len() as u64;
            (watcher.progress)(&what, done, length);
            watcher.check()?;
            Ok(draft.write(block)?)
        })
        .map_err(or_stopped)?;
        Ok(draft.publish()?)
    }

    pub fn read_part(&self, bytes: Range<u64>, sha256: &str) -> Result<Vec<u8>> {
        let mut part = Vec::new();
        self.verify(self.open(Some(bytes), Retries::brief())?.0, &[sha256], |block| {
            part.extend_from_slice(block);
            Ok(())
        })?;
        Ok(part)
    }

    /// Checks the file where it is.
    pub fn check(&self, sha256: &[impl AsRef<str>]) -> Result<()> {
        self.verify(self.open(None, Retries::brief())?.0, sha256, |_| Ok(()))
    }

    /// What the server itself says of the file, rather than one that it redirects to.
    pub fn headers(&self, may_retry: bool) -> Result<HeaderMap> {
        match self {
            Self::File(_) => Err(self.failure("it is not on a server")),
            Self::Address(address) => {
                address.headers(may_retry).map_err(|cause| self.failure(cause))
            }
        }
    }

    fn failure(&self, cause: impl fmt::Display) -> Error {
        Error::invalid(self, cause.to_string())
    }

    /// The file's bytes, or some of them, and their number or 0.
    fn open<'a>(
        &'a self,
        bytes: Option<Range<u64>>,
        retries: Retries<'a>,
    ) -> Result<(Box<dyn Read + 'a>, u64)> {
        let failed = |cause: std::io::Error| self.failure(cause);
        let Range { start, end } = bytes.clone().unwrap_or(0..limits::ARRAY_BYTES);
        let (length, stream): (_, Box<dyn Read>) = match self {
            Self::File(path) => {
                let mut file = File::open(path).map_err(failed)?;
                file.seek(SeekFrom::Start(start)).map_err(failed)?;
                (file.metadata().map_or(0, |metadata| metadata.len()), Box::new(file))
            }
            Self::Address(address) => {
                let transfer = Transfer::start(address, bytes, retries).map_err(failed)?;
                (transfer.remaining().unwrap_or(0), Box::new(transfer))
            }
        };
        Ok((Box::new(stream.take(end - start)), length.min(end - start)))
    }

    /// Passes every block of `stream` to `keep`, then compares the digest with those allowed, if
    /// there are any.
    fn verify(
        &self,
        mut stream: impl Read,
        sha256: &[impl AsRef<str>],
        mut keep: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        const BLOCK: u64 = 1 << 16;
        let mut hasher = Sha256::new();
        let mut block = Vec::with_capacity(BLOCK as usize);
        let mut head = None;
        while (&mut stream)
            .take(BLOCK)
            .read_to_end(&mut block)
            .map_err(|cause| self.failure(cause))?
            > 0
        {
            head.get_or_insert_with(|| block[..block.len().min(256)].to_vec());
            hasher.update(&block);
            keep(&block)?;
            block.clear();
        }
        let digest: String = hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
        if sha256.is_empty()
            || sha256.iter().any(|allowed| allowed.as_ref().eq_ignore_ascii_case(&digest))
        {
            return Ok(());
        }
        let cause = impostor(&head.unwrap_or_default())
            .map_or("is truncated, damaged or another file".into(), |flaw| flaw.0);
        Err(self.failure(format_args!("has the wrong SHA-256 checksum ({digest}): it {cause}")))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Address(address) => address.url.fmt(f),
        }
    }
}
