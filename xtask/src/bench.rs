//! `bench`: build `purr`, install its peers, and start the Python that times them.

use std::env;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};

use crate::tools::{Run, build_purr, python, root};

pub fn bench(arguments: &[&str]) -> Result<()> {
    let on_gpu = names_gpu_rows(arguments);
    let needs_card = on_gpu && !arguments.contains(&"--rehearse");
    if needs_card {
        // Before minutes of building and gigabytes of packages.
        Command::new("nvidia-smi").arg("--list-gpus").stdout(Stdio::null()).run().context(
            "the gpu rows need an NVIDIA card and its driver; --rehearse tries them without one",
        )?;
    }
    let purr = match env::var_os("PURR") {
        Some(given) => std::path::absolute(given)?,
        None => build_purr(on_gpu.then_some("wgpu"))?,
    };
    // JAX loads every plugin that it finds, which would add to its time and memory on the CPU.
    let python = if needs_card {
        python("bench-gpu", "xtask/bench/requirements-gpu.txt")?
    } else {
        python("bench", "xtask/bench/requirements.txt")?
    };
    python
        .module("bench")
        .args(arguments)
        .env("PURR", purr)
        .env("PYTHONPATH", root().join("xtask"))
        .run()
}

/// Whether they ask to run the group `gpu`, or any of its rows.
fn names_gpu_rows(arguments: &[&str]) -> bool {
    let asks_for_help = arguments.iter().any(|word| ["--help", "-h"].contains(word));
    !asks_for_help && arguments.iter().any(|word| *word == "gpu" || word.starts_with("gpu-"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gpu_is_used_only_when_named() {
        assert!(names_gpu_rows(&["gpu"]));
        assert!(names_gpu_rows(&["--rehearse", "gpu-step-cnn"]));
        assert!(!names_gpu_rows(&[]));
        assert!(!names_gpu_rows(&["speed", "step-cnn"]));
        assert!(!names_gpu_rows(&["gpu", "--help"]));
    }
}
