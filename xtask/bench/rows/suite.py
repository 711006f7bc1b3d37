"""Eight folders of real pictures, learned with no flags, beside fastai."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import mean

from bench import inputs
from bench.measure import Measurement, peer
from bench.rows.backbones import train_head
from bench.table import Line, Speedup, duration, race
from bench.trial import Peers, Trial

SETS = (
    "eurosat",
    "gtsrb",
    "coffee-leaf",
    "grocery-packages",
    "sign-digits",
    "magnetic-tile",
    "cifar10-small",
    "flowers",
)
DRAWS = range(3)
ACCURACY = "test accuracy"

finished: dict[tuple[str, ...], Measurement] = {}
"""A set's row and the mean's share their runs."""
of_fastai: dict[str, Peers] = {}


def folder_of(name: str) -> Path:
    return inputs.shared(name if name == "flowers" else f"suite/{name}")


def learned(trial: Trial, name: str, *flags: str) -> Measurement:
    """The whole process, with the weights on disk and no cached features."""
    if not finished:
        train_head(trial, "siglip2")  # A first download is not to be timed.
    if (name, *flags) not in finished:
        finished[name, *flags] = trial.train(folder_of(name), *flags)
    return finished[name, *flags]


def mean_accuracy(trial: Trial, *flags: str) -> float:
    return mean(learned(trial, name, *flags).results[ACCURACY] for name in SETS)


def one_set(trial: Trial, name: str) -> Line:
    ours = learned(trial, name)
    peers = of_fastai[name] = trial.peers(
        lambda: {"fastai": peer("fastai_folder", whole=True, folder=folder_of(name))}
    )
    line, results = race(ours, peers, [Speedup(8)]), ours.results
    held_out, features = results["validation"]["accuracy"], results["head"]["features"]
    line.purr = f"{results[ACCURACY]:.1%} (held out {held_out:.1%}, {features}), {line.purr}"
    line.peers += "".join(f", {one.results[ACCURACY]:.1%}" for one in peers.values())
    seconds = results["seconds"]["train"]
    line.judge(f"the head in 2 s ({duration(seconds)})", seconds < 2)
    return line


def whole_suite(trial: Trial) -> Line:
    accuracy = mean_accuracy(trial)
    line = Line(f"{accuracy:.1%}")
    line.judge("89%", accuracy >= 0.89)
    line.judge("the aim of 92%", accuracy >= 0.92)
    theirs = [one.results[ACCURACY] for peers in of_fastai.values() for one in peers.values()]
    if len(theirs) == len(SETS):
        line.peers = f"fastai {mean(theirs):.1%}"
        line.ratio = f"{(1 - accuracy) / (1 - mean(theirs)):.2f} of its errors"
    return line


def five_shot(trial: Trial) -> Line:
    """The mean over the sets, and over three draws from each."""
    environment = {"PURR_CACHE": trial.new_cache()}

    def accuracy(name: str, *flags: str) -> float:
        folder = folder_of(name)
        train = partial(trial.train, environment=environment)
        runs = (
            train(inputs.five_a_class(folder, seed), "--test", folder / "test", *flags)
            for seed in DRAWS
        )
        return mean(run.results[ACCURACY] for run in runs)

    chosen, pooled = (
        [accuracy(name, *flags) for name in SETS] for flags in ((), ("--features", "pooled"))
    )
    worst = min(own - other for own, other in zip(chosen, pooled, strict=True))
    line = Line(f"{mean(chosen):.1%}", f"the pooled output alone {mean(pooled):.1%}")
    line.judge("not a point below it", mean(chosen) >= mean(pooled) - 0.01)
    line.judge(f"nor in any set ({100 * worst:+.1f})", worst >= -0.01)
    return line


def wide(trial: Trial) -> Line:
    whole, crop = (
        trial.train(inputs.panoramas(), "--fit", fit).results[ACCURACY] for fit in ("whole", "crop")
    )
    line = Line(f"{whole:.1%}", f"a centre crop {crop:.1%}")
    line.judge("90%", whole >= 0.9)
    return line


def head_growth(trial: Trial) -> Line:
    """Choosing and fitting the head. Shrunken pictures give as many features, far sooner."""
    counts, flags = (10_000, 100_000), ("--model", "mobilenetv3", "--picture-size", 32)
    runs = (trial.train(inputs.many_clothes(count), *flags) for count in counts)
    few, many = (run.results["seconds"]["train"] for run in runs)
    line = Line(f"{duration(few)} for {counts[0]:,} pictures, {duration(many)} for {counts[1]:,}")
    line.judge(f"linear ({many / few:.1f}x for 10x)", many < 12 * few)
    return line


def in_f32(trial: Trial) -> Line:
    rounded, exact = mean_accuracy(trial), mean_accuracy(trial, "--precision", "f32")
    line = Line(f"{rounded:.1%}", f"in f32 {exact:.1%}")
    line.judge("within 0.3 points", rounded >= exact - 0.003)
    return line


def fine_tuned(trial: Trial, name: str) -> Line:
    run = learned(trial, name, "--fine-tune")
    kept = "tuned" if run.results["fine_tuning"]["is_kept"] else "frozen"
    line = race(run, {}, [])
    line.purr = f"{run.results[ACCURACY]:.1%} (the {kept} one was kept), {line.purr}"
    line.judge("10 minutes", run.seconds < 600)
    return line


def whole_suite_fine_tuned(trial: Trial) -> Line:
    tuned, frozen = mean_accuracy(trial, "--fine-tune"), mean_accuracy(trial)
    line = Line(f"{tuned:.1%}", f"frozen {frozen:.1%}")
    line.judge("not below frozen", tuned >= frozen)
    line.judge("the aim of 2 points above", tuned >= frozen + 0.02)
    return line


Rows = dict[str, Callable[[Trial], Line]]

ROWS: Rows = {
    **{f"suite-{name}": partial(one_set, name=name) for name in SETS},
    "suite-mean": whole_suite,
    "suite-five-shot": five_shot,
    "suite-f32": in_f32,
    "wide": wide,
    "growth-head": head_growth,
}
FINE_TUNED: Rows = {
    **{f"tuned-{name}": partial(fine_tuned, name=name) for name in SETS},
    "tuned-mean": whole_suite_fine_tuned,
}
