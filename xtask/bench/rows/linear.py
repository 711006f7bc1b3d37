"""Logistic and softmax regression, by full-batch descent."""

from collections.abc import Callable
from pathlib import Path

from bench import inputs
from bench.measure import Measurement, check_agreement, peer, typical
from bench.rows.networks import naming_the_span, step_flops
from bench.table import MEGABYTE, Line, Speedup, race
from bench.trial import Trial

TOLERANCES = {"examples": 0, "steps": 0, "costs": 1e-3, "test accuracy": 5e-3}
MNIST_MEGABYTES = 350


def fit(trial: Trial, data: str | Path, flags: str, *targets: Speedup) -> Line:
    """The whole fit, with its set-up."""

    def once() -> Measurement:
        done = trial.train(data, *flags.split(), "--validation", 0)
        return done.timed(done.results["seconds"]["train"])

    ours = typical(once)
    job = {"data": inputs.source(data), "recipe": ours.results["recipe file"]}
    peers = trial.peers(
        lambda: {
            "NumPy": peer("numpy_linear", **job),
            "JAX": peer("jax_train", **job),
            "PyTorch": peer("torch_train", compiled=False, **job),
        }
    )
    check_agreement(ours.results, peers, TOLERANCES)
    line = race(ours, peers, targets, flops=ours.results["steps"] * step_flops(ours, data))
    return naming_the_span(line, ours)


def whole_process(trial: Trial, data: str) -> Line:
    ours = typical(lambda: trial.train(data))
    job = {"data": inputs.source(data), "recipe": ours.results["recipe file"]}
    peers = trial.peers(
        lambda: {"NumPy f64": peer("numpy_linear", whole=True, as_original=True, **job)}
    )
    check_agreement(ours.results, peers, TOLERANCES)
    line = naming_the_span(race(ours, peers, [Speedup(5)]), ours)
    if data == "mnist":
        line.judge(f"under {MNIST_MEGABYTES} MB", ours.peak_bytes < MNIST_MEGABYTES * MEGABYTE)
    return line


ROWS: dict[str, Callable[[Trial], Line]] = {
    "fit-cat": lambda trial: fit(trial, "cat", "--iterations 2000", Speedup(4)),
    "fit-cat-plain": lambda trial: fit(trial, "cat", "--iterations 2000 --span=false", Speedup(2)),
    "fit-mnist": lambda trial: fit(trial, "mnist", "--iterations 1000", Speedup(3)),
    # MNIST's rate is unstable on these brighter pictures.
    "fit-fashion": lambda trial: fit(
        trial, "fashion-mnist", "--recipe mnist-softmax --lr 0.05 --iterations 200"
    ),
    "fit-cat-10x": lambda trial: fit(
        trial, inputs.ten_times_cat(), "--recipe cat-logistic --lr 0.002 --iterations 2000"
    ),
    "process-cat": lambda trial: whole_process(trial, "cat"),
    "process-mnist": lambda trial: whole_process(trial, "mnist"),
}
