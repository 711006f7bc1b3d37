"""Whether scores and answers are honest, and `purr check` beside cleanlab."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
from PIL import Image

from bench import inputs
from bench.measure import Measurement, peer, purr
from bench.rows.suite import SETS, folder_of
from bench.table import Line, Speedup, race
from bench.trial import Trial

CACHE = {"PURR_CACHE": inputs.FOLDER}
"""No row here times the backbone, so they all keep their features."""
WRONG_SHARE = 0.06
BINS = 10
COFFEE_LABELS = ["miner", "rust", "phoma", "cercospora"]


def trained(trial: Trial, data: str | Path, *flags: str) -> dict[str, Any]:
    return trial.train(data, *flags, environment=CACHE).results


def answers(run: dict[str, Any], *arguments: str | Path) -> list[dict[str, Any]]:
    return purr("predict", run["model file"], *arguments, environment=CACHE).results


def embedded(trial: Trial, folder: Path, *flags: str) -> Path:
    file = trial.new_folder() / "features.npz"
    purr("embed", folder, *flags, "--out", file, environment=CACHE)
    return file


def frames(trial: Trial) -> Line:
    run = trained(trial, inputs.case("frames"))
    score = run["validation"]
    line = Line(f"{score['accuracy']:.1%}, in {run['doubts']['distinct']} groups")
    line.judge("chance is in the interval", score["interval"][0] < 0.5 < score["interval"][1])
    return line


def altered_copies(trial: Trial) -> Line:
    test = trained(trial, inputs.case("altered-copies"))["test"]
    line = Line(f"{test['copies']} of {test['total']} named")
    line.judge("all", test["copies"] == test["total"])
    return line


def calibration(trial: Trial, name: str) -> Line:
    """The expected calibration error on the test pictures, and the validation score's distance."""
    run = trained(trial, folder_of(name))
    found = answers(run, folder_of(name) / "test")
    sureness = np.array([one["probability"] for one in found])
    excess = sureness - [Path(one["path"]).parent.name == one["label"] for one in found]
    bins = np.minimum((BINS * sureness).astype(int), BINS - 1)
    error = np.abs(np.bincount(bins, excess)).sum() / len(found)
    held_out, test = run["validation"]["accuracy"], run["test"]["accuracy"]
    line = Line(f"error {error:.1%}; validation {held_out:.1%}, test {test:.1%}")
    line.judge("an error under 5%", error < 0.05)
    line.judge("within 4 points", abs(held_out - test) <= 0.04)
    return line


def unfamiliar(trial: Trial) -> Line:
    def flagged(run: dict[str, Any], folder: Path) -> float:
        return mean(one["unfamiliar"] for one in answers(run, folder))

    blanks, noise = trial.new_folder(), np.random.default_rng(0).integers(0, 256, (224, 224, 3))
    for name, pixels in {"black": 0 * noise, "white": 0 * noise + 255, "noise": noise}.items():
        Image.fromarray(pixels.astype(np.uint8)).save(blanks / f"{name}.png")
    flowers, photos = trained(trial, folder_of("flowers")), inputs.shared("photos/cat")
    cats, blank, own = (
        flagged(flowers, folder) for folder in (photos, blanks, folder_of("flowers") / "test")
    )
    refused = flagged(trained(trial, "cat", "--recipe", "cat-photos"), photos)
    line = Line(
        f"cats {cats:.0%}, blanks {blank:.0%}, flowers {own:.0%}; by cat-photos {refused:.0%}"
    )
    line.judge("95% of cats, and every blank", cats >= 0.95 and blank == 1)
    line.judge("3% of flowers at most", own <= 0.03)
    line.judge("cat-photos answers cats", refused <= 0.05)
    return line


def heat(trial: Trial) -> Line:
    folder = inputs.case("wide")
    found = answers(trained(trial, folder), folder / "test", "--heat-map", trial.new_folder())

    def is_on_flower(answer: dict[str, Any]) -> bool:
        columns = np.asarray(Image.open(answer["path"]).convert("L")).std(axis=0)
        return bool(columns[int(answer["heat_map"]["peak"][0] * len(columns))] > 2)

    share = mean(map(is_on_flower, found))
    line = Line(f"{share:.0%} of peaks on the flower")
    line.judge("90%", share >= 0.9)
    return line


def wrong_labels(trial: Trial) -> Line:
    """The share of wrong labels in as many top places, and the search's time, over the suite."""
    folders = [inputs.with_wrong_labels(folder_of(name), WRONG_SHARE) for name in SETS]

    def summed(runs: list[Measurement], rankings: list[list[str]]) -> Measurement:
        counts = [len(list(folder.glob("*/wrong-*"))) for folder in folders]
        found = mean(
            sum(Path(path).name.startswith("wrong") for path in ranked[:count]) / count
            for ranked, count in zip(rankings, counts, strict=True)
        )
        peak = max(run.peak_bytes for run in runs)
        return Measurement(mean(run.seconds for run in runs), peak, found)

    def of_cleanlab(files: list[Path], inverse_penalty: float) -> Measurement:
        runs = [peer("cleanlab_check", embedded=f, inverse_penalty=inverse_penalty) for f in files]
        return summed(runs, [run.results["ranked"] for run in runs])

    def best_of_cleanlab() -> dict[str, Measurement]:
        files = [embedded(trial, folder) for folder in folders]
        return {
            "cleanlab": max((of_cleanlab(files, c) for c in (0.01, 1)), key=lambda one: one.results)
        }

    checks = [
        purr("check", folder, "--features", "pooled", environment=CACHE) for folder in folders
    ]
    ours = summed(
        [run.timed(run.results["search_seconds"]) for run in checks],
        [[one["path"] for one in run.results["suspect_labels"]] for run in checks],
    )
    peers = trial.peers(best_of_cleanlab)
    line = race(ours, peers, [Speedup(2)])
    line.purr = f"{ours.results:.1%} in {line.purr}"
    line.judge("80%", ours.results >= 0.8)
    for theirs in peers.values():
        line.peers += f", {theirs.results:.1%}"
        line.judge("as many", ours.results >= theirs.results)
    return line


def several_labels(trial: Trial) -> Line:
    folder = inputs.shared("layouts/multilabel-coffee")
    chosen, pooled = (
        trained(trial, folder, "--labels", ",".join(COFFEE_LABELS), *flags)["validation"]
        for flags in ((), ("--features", "pooled"))
    )
    features, table = embedded(trial, folder / "leaf"), folder / "dataset-full.csv"
    run = peer("sklearn_labels", whole=True, embedded=features, table=table, labels=COFFEE_LABELS)
    ours, theirs = pooled["mean_average_precision"], run.results["mean average precision"]
    line = Line(f"{ours:.1%}; {chosen['mean_average_precision']:.1%} on the features it chooses")
    line.peers = f"scikit-learn {theirs:.1%}"
    line.judge("within a point", ours >= theirs - 0.01)
    return line


def deep_and_transparent(trial: Trial) -> Line:
    depths = [inputs.case(f"bit-depths/{name}") for name in ("8-bit", "10-bit", "thermal")]
    *scores, strokes = (
        trained(trial, folder, "--model", "mobilenetv3")["test accuracy"]
        for folder in (*depths, inputs.case("white-strokes"))
    )
    line = Line(f"{', '.join(f'{score:.1%}' for score in scores)}; strokes {strokes:.0%}")
    line.judge("one accuracy at every depth", max(scores) - min(scores) < 0.02)
    line.judge("every stroke", strokes == 1)
    return line


ROWS: dict[str, Callable[[Trial], Line]] = {
    "frames": frames,
    "altered-copies": altered_copies,
    **{
        f"calibration-{name}": partial(calibration, name=name)
        for name in ("eurosat", "sign-digits", "coffee-leaf")
    },
    "unfamiliar": unfamiliar,
    "heat-map": heat,
    "wrong-labels": wrong_labels,
    "several-labels": several_labels,
    "deep-pictures": deep_and_transparent,
}
