"""Runs purr and the peers, each in a process of its own, and compares what they computed."""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from time import perf_counter
from typing import Any, Self

import numpy as np

from bench.inputs import FOLDER

Environment = Mapping[str, str | Path]

REPEAT_SECONDS = 2.0
MOST_REPEATS = 7
OLD_OPENBLAS_SETTINGS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
PEER_SETTINGS: Environment = {
    "TORCHINDUCTOR_CACHE_DIR": FOLDER / "compiled",
    "OMP_NUM_THREADS": str(os.cpu_count()),
    # OpenVINO and NNCF then send no usage statistics.
    "CI": "true",
    "NNCF_CI": "1",
    "JAX_PLATFORMS": "cpu",
    # As purr's allocator does, glibc is to keep freed memory, and spare each step its page faults.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(1 << 30),
}


class Failure(Exception):
    """A program failed, or two of them disagree."""


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_bytes: int
    results: Any

    def timed(self, seconds: float) -> Self:
        """With the program's own timing of the work in place of the whole process's."""
        return replace(self, seconds=seconds)


def run(command: list[str], environment: Environment) -> Measurement:
    """Times a whole process. Its results are the lines that it printed."""
    stopwatch = [sys.executable, "-I", "-S", str(Path(__file__).with_name("stopwatch.py"))]
    inherited = {key: os.environ[key] for key in os.environ if key not in OLD_OPENBLAS_SETTINGS}
    settings = {**inherited, **environment}
    done = subprocess.run(
        stopwatch + command, env=settings, capture_output=True, text=True, check=False
    )
    if done.returncode:
        raise Failure(f"{shlex.join(command)} failed:\n{done.stderr}")
    *output, usage = done.stdout.splitlines()
    seconds, peak_bytes = json.loads(usage)
    return Measurement(seconds, peak_bytes, [line for line in output if line])


def purr(
    *arguments: object, environment: Environment | None = None, under: Sequence[str] = ()
) -> Measurement:
    """A whole `purr` process. Its results are its JSON, which for `predict` is a list.

    `under` is a command that runs it, such as one that sets a limit.
    """
    done = run([*under, os.environ["PURR"], *map(str, arguments), "--json"], environment or {})
    if arguments[0] == "predict":
        return replace(done, results=[json.loads(line) for line in done.results])
    return replace(done, results=json.loads("".join(done.results) or "null"))


def peer(
    module: str, *, whole: bool = False, environment: Environment | None = None, **arguments: object
) -> Measurement:
    """A peer's own timing of its work or, if `whole`, that of its process."""

    def once() -> Measurement:
        job = json.dumps(arguments, default=str)
        settings = {**PEER_SETTINGS, **(environment or {})}
        done = run([sys.executable, "-m", f"bench.peers.{module}", job], settings)
        done = replace(done, results=json.loads(done.results[-1]))
        return done if whole else done.timed(done.results["seconds"])

    return typical(once)


def typical(once: Callable[[], Measurement]) -> Measurement:
    """The median run. Quick programs are repeated, by the same rule for purr and the peers."""
    start, runs = perf_counter(), [once()]
    while len(runs) < MOST_REPEATS and perf_counter() - start < REPEAT_SECONDS:
        runs.append(once())
    return median(runs)


def median(runs: Sequence[Measurement]) -> Measurement:
    return sorted(runs, key=lambda one: one.seconds)[(len(runs) - 1) // 2]


def check_agreement(
    ours: Mapping[str, Any], peers: Mapping[str, Measurement], tolerances: Mapping[str, float]
) -> None:
    """Each named result, a number or an array, must be within its relative distance of purr's."""
    for name, theirs in peers.items():
        for key, tolerance in tolerances.items():
            expected, found = np.array(theirs.results[key], float), np.array(ours[key], float)
            same_shape = expected.shape == found.shape
            allowed = tolerance * np.linalg.norm(expected)
            if not (same_shape and np.linalg.norm(found - expected) <= allowed):
                raise Failure(
                    f"{key} differs by more than {tolerance:g}, relative:\n"
                    f"purr: {found}\n{name}: {expected}"
                )
