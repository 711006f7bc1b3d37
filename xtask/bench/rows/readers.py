"""Reading data sets: beside Python's libraries, and at ten times the size."""

from collections.abc import Callable
from functools import partial
from math import isqrt
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from bench import containers, inputs
from bench.measure import Measurement, check_agreement, peer, purr, typical
from bench.table import Line, Speedup, duration, megabytes, race
from bench.trial import BARE, Trial

ONE_PLAIN_STEP = (
    *("--recipe", "mnist-softmax", "--optimizer", "sgd", "--batch-size", "full"),
    *("--iterations", 1, *BARE),
)
GROWTH_FACTOR = 10
MOST_GROWTH = 12.5
"""Linear, with a quarter to spare for noise."""


def show(path: Path) -> Measurement:
    done = purr("show", path)
    return done.timed(done.results["seconds"])


def contents(run: Measurement) -> dict[str, Any]:
    """What purr read, as told by the weights after softmax regression's first step."""
    step = load_file(run.results["model file"])["head.linear.weight"].ravel()
    return {"examples": run.results["examples"], "first step": step / np.linalg.norm(step)}


def read(trial: Trial, path: Path, readers: dict[str, str]) -> Line:
    """`readers` has each peer's name, and its key in the `read` program."""
    ours = typical(lambda: show(path))
    peers = trial.peers(
        lambda: {name: peer("read", reader=key, path=path) for name, key in readers.items()}
    )
    found = contents(trial.train(path, *ONE_PLAIN_STEP))
    check_agreement(found, peers, {"examples": 0, "first step": 1e-3})
    return race(ours, peers, [Speedup(1)])


def read_container(trial: Trial, name: str, readers: dict[str, str]) -> Line:
    return read(trial, containers.file(name), readers)


def read_photos(trial: Trial) -> Line:
    folder = inputs.twelve_megapixel_photos()

    def once() -> Measurement:
        done = trial.train(folder, "--model", "softmax", *ONE_PLAIN_STEP[2:])
        return done.timed(done.results["seconds"]["load"])

    ours = typical(once)
    found = contents(ours)
    side = isqrt(len(found["first step"]) // len(ours.results["classes"]) // 3)
    peers = trial.peers(lambda: {"Pillow": peer("read", reader="photos", path=folder, side=side)})
    # Each shrinks by its own filter.
    check_agreement(found, peers, {"examples": 0, "first step": 0.1})
    return race(ours, peers, [Speedup(1)])


def growth(trial: Trial, name: str) -> Line:
    """Copies of a set take the same first step as the set."""
    path = containers.file(name)
    small = typical(lambda: show(path))
    expected = contents(trial.train(path, *ONE_PLAIN_STEP))
    expected["examples"] *= GROWTH_FACTOR
    with TemporaryDirectory(dir=trial.scratch) as folder:
        copies = Path(folder) / name
        containers.WRITERS[name](copies, GROWTH_FACTOR)
        large = typical(lambda: show(copies))
        found = contents(trial.train(copies, *ONE_PLAIN_STEP))
    one_copy = {"one copy": Measurement(small.seconds, small.peak_bytes, expected)}
    check_agreement(found, one_copy, {"examples": 0, "first step": 1e-2})

    line = Line(f"{duration(small.seconds)}, then {duration(large.seconds)}")
    line.memory = f"{megabytes(small)}, then {megabytes(large)}"
    factors = {"time": large.seconds / small.seconds, "memory": large.peak_bytes / small.peak_bytes}
    for what, factor in factors.items():
        line.judge(f"{what} within {MOST_GROWTH}x ({factor:.1f}x)", factor <= MOST_GROWTH)
    return line


CONTAINERS = {
    "hdf5": ("plain.h5", {"h5py": "hdf5"}),
    "hdf5-gzip": ("gzipped.h5", {"h5py": "hdf5"}),
    "npz": ("plain.npz", {"NumPy": "npz"}),
    "npz-deflated": ("deflated.npz", {"NumPy": "npz"}),
    "pickle": ("plain.pkl", {"NumPy": "pickle"}),
    "idx": ("plain-idx", {"NumPy": "idx"}),
    "idx-gzip": ("gzipped-idx", {"NumPy": "idx"}),
    "csv": ("plain.csv", {"pandas": "pandas", "pandas on Arrow": "pyarrow", "NumPy": "loadtxt"}),
}
ROWS: dict[str, Callable[[Trial], Line]] = {
    **{
        f"read-{kind}": partial(read_container, name=name, readers=readers)
        for kind, (name, readers) in CONTAINERS.items()
    },
    "read-mnist-pickle": lambda trial: read(trial, inputs.source("mnist"), {"NumPy": "mnist"}),
    "read-jpeg": read_photos,
}
GROWTH: dict[str, Callable[[Trial], Line]] = {
    f"growth-{kind}": partial(growth, name=name)
    for kind, (name, _) in CONTAINERS.items()
    if name.startswith("plain")
}
