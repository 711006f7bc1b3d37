//! Copying a file from a folder or an address, and keeping it only if its SHA-256 is right.

use std::fmt;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use sha2::{Digest, Sha256};
use ureq::Agent;
use ureq::http::{HeaderMap, StatusCode};
use ureq::tls::{RootCerts, TlsConfig};

use crate::{Error, Result, Watcher, limits};
use purr_pictures::flaw::impostor;
use purr_pictures::paths::file_name;
use purr_pictures::storage::Draft;

/// Somewhere that a file may be had.
pub(super) enum Place {
    File(PathBuf),
    Address(String),
}

impl Place {
    /// `name` under a folder or a URL.
    pub fn under(base: &str, name: &str) -> Self {
        match base.starts_with("http://") || base.starts_with("https://") {
            true => Self::Address(format!("{}/{name}", base.trim_end_matches('/'))),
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
        let (stream, length) = self.open(bytes)?;
        let mut draft = Draft::of(target)?;
        draft.write(prefix)?;
        let what = format!("Fetching {}", file_name(target));
        let mut done = 0;
        self.verify(stream, sha256, |block| {
            done += block.len() as u64;
            (watcher.progress)(&what, done, length);
            watcher.check()?;
            Ok(draft.write(block)?)
        })?;
        Ok(draft.publish()?)
    }

    pub fn read_part(&self, bytes: Range<u64>, sha256: &str) -> Result<Vec<u8>> {
        let mut part = Vec::new();
        self.verify(self.open(Some(bytes))?.0, &[sha256], |block| {
            part.extend_from_slice(block);
            Ok(())
        })?;
        Ok(part)
    }

    /// Checks the file where it is.
    pub fn check(&self, sha256: &[impl AsRef<str>]) -> Result<()> {
        self.verify(self.open(None)?.0, sha256, |_| Ok(()))
    }

    /// What the server itself says of the file, rather than one that it redirects to.
    pub fn headers(&self) -> Result<HeaderMap> {
        let request = agent().head(self.to_string()).config().max_redirects(0).build();
        Ok(request.call().map_err(|cause| self.failure(cause))?.into_parts().0.headers)
    }

    fn failure(&self, cause: impl fmt::Display) -> Error {
        Error::invalid(self, cause.to_string())
    }

    /// The file's bytes, or some of them, and their number or 0.
    fn open(&self, bytes: Option<Range<u64>>) -> Result<(Box<dyn Read>, u64)> {
        let failed = |cause: std::io::Error| self.failure(cause);
        let Range { start, end } = bytes.clone().unwrap_or(0..limits::ARRAY_BYTES);
        let (stream, length): (Box<dyn Read>, _) = match self {
            Self::File(path) => {
                let mut file = File::open(path).map_err(failed)?;
                let length = file.metadata().map_or(0, |metadata| metadata.len());
                file.seek(SeekFrom::Start(start)).map_err(failed)?;
                (Box::new(file), length)
            }
            Self::Address(address) => {
                let mut request = agent().get(address);
                if bytes.is_some() {
                    request = request.header("Range", format!("bytes={start}-{}", end - 1));
                }
                let (head, body) =
                    request.call().map_err(|cause| self.failure(cause))?.into_parts();
                let (length, mut stream) = (body.content_length().unwrap_or(0), body.into_reader());
                // A server may ignore the range, and send everything.
                if head.status != StatusCode::PARTIAL_CONTENT {
                    std::io::copy(&mut (&mut stream).take(start), &mut std::io::sink())
                        .map_err(failed)?;
                }
                (Box::new(stream), length)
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
            Self::Address(address) => address.fmt(f),
        }
    }
}

/// A client that trusts the system's certificates and follows its proxy settings.
fn agent() -> Agent {
    let [brief, patient] = [10, 60].map(|seconds| Some(Duration::from_secs(seconds)));
    Agent::config_builder()
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
        .user_agent(concat!("purr/", env!("CARGO_PKG_VERSION")))
        // A server that inflated a `.gz` file on the way would change its checksum.
        .accept_encoding("identity")
        .timeout_resolve(brief)
        .timeout_connect(brief)
        .timeout_per_read(patient)
        .build()
        .new_agent()
}
