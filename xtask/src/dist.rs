//! `dist`: one archive that holds all a user needs, and the Python package.

use std::env::consts::{ARCH, OS};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::tools::{Run, build_purr, python, root};

/// The last one credits MNIST's makers, as its licence asks.
const DOCUMENTS: [&str; 4] = ["README.md", "LICENSE-MIT", "LICENSE-APACHE", "datasets/README.md"];

pub fn dist() -> Result<()> {
    let archive = pack(&build_purr(None)?, root())?;
    println!("{}", archive.display());
    let maturin = python("dist", "xtask/requirements-dist.txt")?;
    maturin.module("maturin").args(["build", "--release", "--out", "target/dist"]).run()
}

fn pack(purr: &Path, workspace: &Path) -> Result<PathBuf> {
    let name = format!("purr-{}-{ARCH}-{OS}", env!("CARGO_PKG_VERSION"));
    let dist = workspace.join("target/dist");
    let contents = dist.join(&name);
    fs::create_dir_all(contents.join("datasets"))?;

    let program = (purr.to_owned(), contents.join(purr.file_name().unwrap_or_default()));
    let documents = DOCUMENTS.map(|path| (workspace.join(path), contents.join(path)));
    for (from, to) in [program].into_iter().chain(documents) {
        fs::copy(&from, to).with_context(|| format!("cannot copy {}", from.display()))?;
    }

    let archive = dist.join(format!("{name}.tar.gz"));
    Command::new("tar").arg("-czf").arg(&archive).arg("-C").arg(&dist).arg(&name).run()?;
    fs::remove_dir_all(contents)?;
    Ok(archive)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_archive_is_one_folder_with_the_program_and_its_documents() {
        let workspace = tempfile::tempdir().unwrap();
        let workspace = workspace.path();
        fs::create_dir(workspace.join("datasets")).unwrap();
        for path in DOCUMENTS.iter().chain(&["purr", "datasets/train_catvnoncat.h5"]) {
            fs::write(workspace.join(path), path).unwrap();
        }

        let archive = pack(&workspace.join("purr"), workspace).unwrap();

        let listing = Command::new("tar").arg("-tzf").arg(archive).output().unwrap().stdout;
        let listing = String::from_utf8(listing).unwrap();
        let mut files: Vec<&str> = listing
            .lines()
            .filter(|line| !line.ends_with('/'))
            .map(|line| line.split_once('/').unwrap().1)
            .collect();
        files.sort_unstable();
        let expected = ["LICENSE-APACHE", "LICENSE-MIT", "README.md", "datasets/README.md", "purr"];
        assert_eq!(files, expected);
    }
}
