//! The project's tasks. Each one calls cargo or Python, so this builds in seconds.

mod bench;
mod dist;
mod tools;
mod train;

use std::env;
use std::process::ExitCode;

use anyhow::Result;

use tools::{Run, cargo, feature_flag, python};

const USAGE: &str = "\
Usage: cargo xtask TASK

Tasks:
  train-cat [FLAGS]    Train on the cat pictures. FLAGS go to `purr train`, except
                       `--features ndarray|wgpu|libhdf5`, which builds that and uses it
  train-mnist [FLAGS]  The same, on MNIST
  test [FILTER...]     Run the tests, in the build that training uses
  lint                 Run rustfmt, Clippy, Ruff and mypy (needs Python, and libhdf5's headers)
  bench [NAME...]      Time purr beside NumPy, PyTorch and JAX (needs Python; see --help)
  dist                 Put an archive of purr, and a Python wheel, in target/dist (needs Python)";

/// The optional features of the `purr` package.
const FEATURES: [&str; 3] = ["libhdf5", "ndarray", "wgpu"];

fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let outcome = match arguments[..] {
        ["train-cat", ref flags @ ..] => train::train("cat", flags),
        ["train-mnist", ref flags @ ..] => train::train("mnist", flags),
        ["test", "--", ref filters @ ..] | ["test", ref filters @ ..] => test(filters),
        ["lint"] => lint(),
        ["bench", ref names @ ..] => bench::bench(names),
        ["dist"] => dist::dist(),
        ["help" | "--help" | "-h"] => {
            println!("{USAGE}");
            Ok(())
        }
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn test(filters: &[&str]) -> Result<()> {
    // Naming no package keeps the features, and so the build, that training uses.
    cargo("test").args(["--release", "--"]).args(filters).run()?;
    cargo("test").args(["--package", "xtask", "--"]).args(filters).run()
}

/// The quick checks come first.
fn lint() -> Result<()> {
    cargo("fmt").args(["--all", "--check"]).run()?;

    let python = python("checks", "xtask/requirements.txt")?;
    python.module("ruff").arg("check").run()?;
    python.module("ruff").args(["format", "--check"]).run()?;
    python.module("mypy").run()?;

    let each_feature = FEATURES.map(|feature| Some(feature_flag(feature)));
    for feature in [None].into_iter().chain(each_feature) {
        cargo("clippy")
            .args(["--workspace", "--all-targets"])
            .args(feature)
            .args(["--", "--deny", "warnings"])
            .run()?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tools::root;

    #[test]
    fn every_feature_of_purr_is_linted() {
        let manifest = std::fs::read_to_string(root().join("crates/cli/Cargo.toml")).unwrap();
        let mut declared: Vec<&str> = manifest
            .lines()
            .skip_while(|line| *line != "[features]")
            .skip(1)
            .take_while(|line| !line.starts_with('['))
            .filter_map(|line| Some(line.split_once(" = [")?.0))
            .filter(|name| *name != "default")
            .collect();
        declared.sort_unstable();
        assert_eq!(declared, FEATURES);
    }
}
