"""Full runs of the built-in recipes, scored on pictures that they never saw."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from bench import inputs
from bench.measure import Measurement, purr
from bench.table import Line, duration, megabytes
from bench.trial import Trial

COURSE_SEEDS = range(5)
finished: dict[tuple[str | Path, str | None], Measurement] = {}
"""Two rows may score one model, which is then trained once."""


def trained(trial: Trial, data: str | Path, recipe: str | None) -> Measurement:
    if (data, recipe) not in finished:
        named = [] if recipe is None else ["--recipe", recipe]
        seeded = [] if trial.seed is None else ["--seed", trial.seed]
        finished[data, recipe] = trial.train(data, *named, *seeded)
    return finished[data, recipe]


def scored(score: dict[str, Any], run: Measurement, percent: float) -> Line:
    correct, total = score["correct"], score["total"]
    text = f"{correct / total:.2%} ({correct} of {total}), in {duration(run.seconds)}"
    line = Line(text, memory=megabytes(run))
    line.judge(f"{percent:g}%", round(100 * correct / total, 6) >= percent)
    return line


def on_test_split(trial: Trial, data: str | Path, recipe: str | None, percent: float) -> Line:
    run = trained(trial, data, recipe)
    return scored(run.results["test"], run, percent)


def on_folder(trial: Trial, data: str, recipe: str, folder: str, percent: float) -> Line:
    pictures = inputs.shared(folder)
    run = purr("eval", trained(trial, data, recipe).results["model file"], pictures)
    return scored(run.results, run, percent)


def beside_the_course(trial: Trial, recipe: str, course: str) -> Line:
    runs = [trial.train("cat", "--recipe", recipe, "--seed", seed) for seed in COURSE_SEEDS]
    scores = [run.results["test accuracy"] for run in runs]
    spread = f"{min(scores):.0%} to {max(scores):.0%} over {len(runs)} seeds"
    seconds = duration(median(run.seconds for run in runs))
    text = f"median {median(scores):.0%}, {spread}, in {seconds}"
    return Line(text, f"the course publishes {course}", memory=megabytes(runs[0]))


ROWS: dict[str, Callable[[Trial], Line]] = {
    "cat-2-layer": partial(beside_the_course, recipe="cat-2-layer", course="72%"),
    "cat-4-layer": partial(beside_the_course, recipe="cat-4-layer", course="80%"),
    "cat-photos": lambda trial: on_test_split(trial, "cat", "cat-photos", 98),
    "photos": lambda trial: on_folder(trial, "cat", "cat-photos", "photos", 98),
    "mnist-mlp": lambda trial: on_test_split(trial, "mnist", "mnist-mlp", 98.2),
    "mnist-cnn": lambda trial: on_test_split(trial, "mnist", "mnist-cnn", 99.4),
    "digits": lambda trial: on_folder(trial, "mnist", "mnist-cnn", "digits", 90),
    "fashion-cnn": lambda trial: on_test_split(trial, "fashion-mnist", "fashion-cnn", 93.5),
}
