//! Writing the files that the user names. One that purr did not write is never replaced.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Result, ensure};

/// A kind of file that a command writes, and may write again.
#[derive(Clone, Copy)]
pub enum Kind {
    Grid,
    EvalPage,
    CheckPage,
    Onnx,
    Embedding,
}

impl Kind {
    /// Its extension, and the bytes near its start or its end by which purr knows one of its own.
    fn signs(self) -> (&'static str, &'static [u8]) {
        match self {
            Self::Grid => ("png", purr_report::GRID_MARK),
            Self::EvalPage => ("html", purr_report::EVAL_PAGE_MARK.as_bytes()),
            Self::CheckPage => ("html", purr_report::CHECK_PAGE_MARK.as_bytes()),
            Self::Onnx => ("onnx", purr_models::ONNX_MARK),
            Self::Embedding => ("npz", purr_train::EMBEDDING_MARK.as_bytes()),
        }
    }
}

pub fn write(path: &Path, kind: Kind, contents: impl AsRef<[u8]>) -> Result<()> {
    check_free(path, kind)?;
    Ok(purr_data::write_atomically(path, contents.as_ref())?)
}

/// Refuses a `path` that holds anything but an earlier file of this `kind`.
pub fn check_free(path: &Path, kind: Kind) -> Result<()> {
    let (extension, mark) = kind.signs();
    if path.symlink_metadata().is_ok() {
        let has_mark = |ends: Vec<u8>| ends.windows(mark.len()).any(|bytes| bytes == mark);
        ensure!(
            path.is_file() && ends_of(path).is_ok_and(has_mark),
            "{} exists and will not be overwritten, since this command did not write it. Name a new .{extension} file",
            path.display()
        );
    }
    Ok(())
}

fn ends_of(path: &Path) -> io::Result<Vec<u8>> {
    const END: u64 = 512;
    let (mut file, mut ends) = (File::open(path)?, Vec::new());
    for start in [0, file.metadata()?.len().saturating_sub(END)] {
        file.seek(SeekFrom::Start(start))?;
        (&file).take(END).read_to_end(&mut ends)?;
    }
    Ok(ends)
}
