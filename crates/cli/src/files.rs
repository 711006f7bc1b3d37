//! Writing the files that the user names. One that purr did not write is never replaced.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, ensure};

/// A kind of file that a command writes, and may write again.
#[derive(Clone, Copy)]
pub enum Kind {
    Grid,
    EvalPage,
    CheckPage,
    Onnx,
}

impl Kind {
    /// Its extension, and the bytes near its start by which purr knows one of its own.
    fn signs(self) -> (&'static str, &'static [u8]) {
        match self {
            Self::Grid => ("png", purr_report::GRID_MARK),
            Self::EvalPage => ("html", purr_report::EVAL_PAGE_MARK.as_bytes()),
            Self::CheckPage => ("html", purr_report::CHECK_PAGE_MARK.as_bytes()),
            Self::Onnx => ("onnx", purr_models::ONNX_MARK),
        }
    }
}

pub fn write(path: &Path, kind: Kind, contents: impl AsRef<[u8]>) -> Result<()> {
    check_free(path, kind)?;
    Ok(purr_data::write_atomically(path, contents.as_ref())?)
}

/// Refuses a `path` that holds anything but an earlier file of this `kind`.
pub fn check_free(path: &Path, kind: Kind) -> Result<()> {
    const HEAD: u64 = 512;
    let (extension, mark) = kind.signs();
    if path.symlink_metadata().is_ok() {
        let mut head = Vec::new();
        let is_read = path.is_file()
            && File::open(path).and_then(|file| file.take(HEAD).read_to_end(&mut head)).is_ok();
        ensure!(
            is_read && head.windows(mark.len()).any(|bytes| bytes == mark),
            "{} exists and will not be overwritten, since this command did not write it. Name a new .{extension} file",
            path.display()
        );
    }
    Ok(())
}
