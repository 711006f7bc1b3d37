"""Time and memory on very many picture files."""

from collections.abc import Callable

from bench import inputs
from bench.measure import Failure, Measurement, purr
from bench.table import MEGABYTE, Line, duration, megabytes
from bench.trial import Trial

BACKBONE = ("--model", "mobilenetv3", "--picture-size", 32)
"""Shrunken pictures give as many features, far sooner."""
NETWORK = ("--model", "convbn:16,pool,convbn:32,pool,gap", "--picture-size", 64)
MEMORY_CAP = 1100 * 10**6


def on_a_backbone(trial: Trial, count: int, most_megabytes: int) -> Line:
    run = trial.train(inputs.many_files(count), *BACKBONE)
    line = Line(duration(run.seconds), memory=megabytes(run))
    line.judge(f"{most_megabytes} MB", run.peak_bytes < most_megabytes * MEGABYTE)
    return line


def check_growth(trial: Trial) -> Line:
    few, many = (
        purr(
            "check",
            inputs.many_files(count),
            *BACKBONE,
            environment={"PURR_CACHE": trial.new_cache()},
        )
        for count in (10_000, 100_000)
    )
    short, long = (run.results["search_seconds"] for run in (few, many))
    line = Line(f"{duration(short)}, then {duration(long)}")
    line.memory = f"{megabytes(few)}, then {megabytes(many)}"
    line.judge(f"near linear ({long / short:.1f}x for 10x)", long < 15 * short)
    return line


def beyond_memory(trial: Trial) -> Line:
    """100,000 pictures of 64x64 are 1.2 GB, and the address space is capped below that."""

    def train(*under: str) -> Measurement:
        flags = (*NETWORK, "--iterations", 1000, "--validation", 0, "--near-copies=false")
        out = trial.new_folder() / "run"
        run = purr("train", inputs.many_files(100_000), *flags, "--out", out, under=under)
        return run.timed(run.results["seconds"]["steps"])

    free, capped = train(), train("prlimit", f"--as={MEMORY_CAP}")
    if free.results["costs"] != capped.results["costs"]:
        raise Failure("the costs differ under the cap")
    line = Line(duration(capped.seconds), f"in memory {duration(free.seconds)}")
    line.memory = f"{megabytes(capped)}, in memory {megabytes(free)}"
    share = free.seconds / capped.seconds
    line.judge(f"80% of the speed ({share:.0%})", share >= 0.8)
    return line


ROWS: dict[str, Callable[[Trial], Line]] = {
    "many-100k": lambda trial: on_a_backbone(trial, 100_000, 500),
    "many-million": lambda trial: on_a_backbone(trial, 1_000_000, 1000),
    "growth-check": check_growth,
    "beyond-memory": beyond_memory,
}
