//! `train-cat` and `train-mnist`: build `purr`, then become it.

use anyhow::{Context, Result, ensure};

use crate::FEATURES;
use crate::tools::{cargo, feature_flag};

/// The features that are also values of `--backend`.
const BACKENDS: [&str; 2] = ["ndarray", "wgpu"];

pub fn train(data: &str, flags: &[&str]) -> Result<()> {
    let (features, flags) = split_features(flags)?;
    let mut command = cargo("run");
    command.args(["--release", "--bin", "purr"]);
    command.args(features.into_iter().map(feature_flag));
    command.args(["--", "train", data]).args(flags);

    // With no parent in between, Ctrl-C waits for purr's checkpoint and the exit code is purr's.
    #[cfg(unix)]
    return Err(std::os::unix::process::CommandExt::exec(&mut command).into());
    #[cfg(not(unix))]
    std::process::exit(command.status()?.code().unwrap_or(1))
}

/// The features to build, and the flags for `purr`. These select the first backend among the
/// features, unless they name one themselves.
fn split_features<'a>(arguments: &[&'a str]) -> Result<(Vec<&'a str>, Vec<&'a str>)> {
    let choices = FEATURES.join(", ");
    let (mut features, mut flags) = (Vec::new(), Vec::new());
    let mut arguments = arguments.iter().copied();
    while let Some(argument) = arguments.next() {
        let list = match argument {
            "--features" => {
                Some(arguments.next().with_context(|| format!("--features takes {choices}"))?)
            }
            _ => argument.strip_prefix("--features="),
        };
        match list {
            Some(list) => features.extend(list.split([',', ' ']).filter(|name| !name.is_empty())),
            None => flags.push(argument),
        }
    }
    for feature in &features {
        ensure!(FEATURES.contains(feature), "no feature is named {feature}; there are {choices}");
    }

    let names_backend = flags.iter().any(|flag| flag.split('=').next() == Some("--backend"));
    if !names_backend && let Some(backend) = features.iter().find(|name| BACKENDS.contains(name)) {
        flags.extend(["--backend", backend]);
    }
    Ok((features, flags))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(line: &str) -> Result<[String; 2]> {
        let (features, flags) = split_features(&line.split(' ').collect::<Vec<_>>())?;
        Ok([features.join(" "), flags.join(" ")])
    }

    #[test]
    fn a_backend_feature_selects_its_backend() {
        assert_eq!(split("--features wgpu --lr 1").unwrap(), ["wgpu", "--lr 1 --backend wgpu"]);
        assert_eq!(
            split("--features=libhdf5,ndarray").unwrap(),
            ["libhdf5 ndarray", "--backend ndarray"]
        );
    }

    #[test]
    fn a_named_backend_wins() {
        assert_eq!(split("--backend cpu --features wgpu").unwrap(), ["wgpu", "--backend cpu"]);
        assert_eq!(split("--features wgpu --backend=cpu").unwrap(), ["wgpu", "--backend=cpu"]);
    }

    #[test]
    fn other_flags_pass_unchanged() {
        assert_eq!(split("--json --seed 3").unwrap(), ["", "--json --seed 3"]);
        assert_eq!(split("--features libhdf5").unwrap(), ["libhdf5", ""]);
    }

    #[test]
    fn a_wrong_feature_gets_the_list_of_right_ones() {
        for line in ["--features cuda", "--json --features"] {
            assert!(split(line).unwrap_err().to_string().contains("libhdf5, ndarray, wgpu"));
        }
    }
}
