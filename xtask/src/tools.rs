//! Calling cargo and Python.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// The workspace's folder.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies inside the workspace")
}

pub trait Run {
    /// Runs the command to its end. Anything but success is an error.
    fn run(&mut self) -> Result<()>;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        let words = [self.get_program()].into_iter().chain(self.get_args());
        let line = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
        let status = self.status().with_context(|| format!("cannot start `{line}`"))?;
        ensure!(status.success(), "`{line}` failed ({status})");
        Ok(())
    }
}

/// A cargo command on the workspace, run from the user's own folder.
pub fn cargo(subcommand: &str) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.arg(subcommand).arg("--manifest-path").arg(root().join("Cargo.toml"));
    without_xtasks_variables(command)
}

/// Build scripts that watch these would run again at each change between `cargo xtask` and plain `cargo`.
fn without_xtasks_variables(mut command: Command) -> Command {
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            command.env_remove(&name);
        }
    }
    command
}

/// The flag that turns on one of the `purr` package's features.
pub fn feature_flag(feature: &str) -> String {
    format!("--features=purr/{feature}")
}

/// Builds the optimized `purr`, and returns its path.
pub fn build_purr(feature: Option<&str>) -> Result<PathBuf> {
    cargo("build").arg("--release").args(feature.map(feature_flag)).run()?;
    let xtask = env::current_exe()?;
    let target = xtask.ancestors().nth(2).context("xtask is not in cargo's target folder")?;
    Ok(target.join("release/purr").with_extension(env::consts::EXE_EXTENSION))
}

/// A virtual environment, as the folder of its programs.
pub struct Python(PathBuf);

/// The environment `target/python/<name>`, made if it is missing, with `requirements` installed.
pub fn python(name: &str, requirements: &str) -> Result<Python> {
    let folder = root().join("target/python").join(name);
    let python = match Python::of(&folder) {
        made if made.program("pip").exists() => made,
        _ => Python::create(&folder)?,
    };
    eprintln!("Checking the Python packages of {requirements}");
    python.module("pip").args(["install", "--quiet", "--requirement", requirements]).run()?;
    Ok(python)
}

impl Python {
    fn of(environment: &Path) -> Self {
        Self(environment.join(if cfg!(windows) { "Scripts" } else { "bin" }))
    }

    fn create(environment: &Path) -> Result<Self> {
        let system = if cfg!(windows) { "python" } else { "python3" };
        Command::new(system).args(["-m", "venv"]).arg(environment).run()?;
        Ok(Self::of(environment))
    }

    fn program(&self, name: &str) -> PathBuf {
        self.0.join(name).with_extension(env::consts::EXE_EXTENSION)
    }

    /// `python -m <name>`, in the workspace's folder.
    pub fn module(&self, name: &str) -> Command {
        let mut command = Command::new(self.program("python"));
        command.current_dir(root()).args(["-m", name]);
        without_xtasks_variables(command)
    }
}

#[cfg(test)]
mod tests {
    use std::process::Stdio;

    use super::*;

    #[test]
    fn a_failed_command_is_an_error_that_quotes_it() {
        let mut command = Command::new(env!("CARGO"));
        let error = command.arg("--no-such-flag").stderr(Stdio::null()).run().unwrap_err();
        assert!(error.to_string().contains("--no-such-flag` failed"), "{error}");
    }
}
