"""Steps and whole processes on an NVIDIA card. The launcher knows these rows by their `gpu-`."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from bench import inputs
from bench.card import Card
from bench.measure import Environment, Failure, Measurement, check_agreement, peer, purr, typical
from bench.peers.photos import list_classes
from bench.recipe import Recipe
from bench.rows.backbones import AS_PUBLISHED, check_predictions
from bench.rows.networks import SMALL_CNN, adam, job_from_start
from bench.table import Line, Speedup, duration, race
from bench.trial import BARE, Peers, Trial

MNIST_EPOCH = 391
PHOTOS = 1000
FIRST_RUN_SECONDS = 10
REHEARSED_STEPS = (3, 9)
REHEARSED_PHOTOS = 12
SHADER_CACHES = ("XDG_CACHE_HOME", "__GL_SHADER_DISK_CACHE_PATH", "MESA_SHADER_CACHE_DIR")

SAME_WORK = {"examples": 0, "steps": 0}
# The peers' TF32 products keep ten bits of each factor.
FULL_BATCH_TOLERANCES = SAME_WORK | {"costs": 1e-2}
# After many epochs the cost is near zero, and mostly the shuffle's noise.
MINI_BATCH_TOLERANCES = SAME_WORK | {"first epoch's cost": 0.15}
ACCURACY_TOLERANCE = {"test accuracy": 5e-3}


def card_of(trial: Trial) -> Card:
    assert trial.card, "a gpu row is given a card"
    return trial.card


def data_for(trial: Trial, name: str) -> str | Path:
    """A software adapter would take minutes to score all of MNIST."""
    return inputs.few_digits() if name == "mnist" and card_of(trial).is_rehearsal else name


def empty_shader_cache(trial: Trial) -> Environment:
    return dict.fromkeys(SHADER_CACHES, trial.new_folder())


def race_each(ours: Measurement, peers: Peers, target: Speedup, per: int = 1) -> Line:
    """A race that also gives the ratio to every peer."""
    line = race(ours, peers, [target], per=per)
    ratios = (f"{name} {one.seconds / ours.seconds:.2f}x" for name, one in peers.items())
    line.ratio += f" ({', '.join(ratios)})"
    return line


def step(trial: Trial, name: str, flags: str, short: int, long: int) -> Line:
    """purr's first step compiles its kernels, so a short run's time is taken off a long one's."""
    card, data, shaders = card_of(trial), data_for(trial, name), empty_shader_cache(trial)
    if card.is_rehearsal:
        short, long = REHEARSED_STEPS

    def train(steps: int) -> Measurement:
        done = trial.train(data, *BARE, *flags.split(), "--iterations", steps, environment=shaders)
        return done.timed(done.results["seconds"]["steps"])

    def measure_peers() -> Peers:
        job = job_from_start(trial, data, ours, shaders)
        return card.pytorch(**job) | {"JAX": card.peer("jax_train", **job)}

    train(short)  # So that both timed runs find their shaders compiled.
    brief, ours = (typical(partial(train, steps)) for steps in (short, long))
    if ours.seconds <= brief.seconds and not card.is_rehearsal:
        raise Failure(f"{long} steps took no longer than {short}, so a step cannot be timed")
    ours = ours.timed((ours.seconds - brief.seconds) * long / (long - short))

    peers = trial.peers(measure_peers)
    is_full = Recipe.read(ours.results["recipe file"]).batch_size == "full"
    tolerances = FULL_BATCH_TOLERANCES if is_full else MINI_BATCH_TOLERANCES
    check_agreement(ours.results, peers, tolerances)
    return race_each(ours, peers, Speedup(2, "PyTorch eager"), per=long)


class Runs(NamedTuple):
    """A whole process with no compiled shaders, and then with those that it left."""

    first: Measurement
    later: Measurement


finished: dict[tuple[object, ...], Runs] = {}
"""The row on first runs shares its runs with the other rows."""


def first_and_later(trial: Trial, data: str | Path, *flags: object) -> Runs:
    if (data, *flags) not in finished:
        train = partial(trial.train, data, *flags, environment=empty_shader_cache(trial))
        finished[data, *flags] = Runs(train(), typical(train))
    return finished[data, *flags]


def on_mnist(trial: Trial, recipe: str) -> Runs:
    few_steps = ("--iterations", REHEARSED_STEPS[0]) if card_of(trial).is_rehearsal else ()
    return first_and_later(trial, data_for(trial, "mnist"), "--recipe", recipe, *few_steps)


def mnist_job(trial: Trial, ours: Measurement) -> dict[str, object]:
    data = inputs.source(data_for(trial, "mnist"))
    return {"data": data, "recipe": ours.results["recipe file"], "whole": True, "mode": "whole"}


def softmax_process(trial: Trial) -> Line:
    """The peers do not validate, which they would do at every step. Their caches are warm."""
    card, ours = card_of(trial), on_mnist(trial, "mnist-softmax").later
    job = mnist_job(trial, ours)

    def measure_peers() -> Peers:
        card.peer("torch_train", **job | {"mode": "rehearsal"})
        card.peer("jax_train", **job)
        return card.pytorch(validate=False, **job) | {"JAX": card.peer("jax_train", **job)}

    peers = trial.peers(measure_peers)
    check_agreement(ours.results, peers, FULL_BATCH_TOLERANCES | ACCURACY_TOLERANCE)
    return race_each(ours, peers, Speedup(2))


def cnn_process(trial: Trial) -> Line:
    card, ours = card_of(trial), on_mnist(trial, "mnist-cnn").later
    job = mnist_job(trial, ours)

    def measure_peers() -> Peers:
        card.peer("torch_train", **job | {"mode": "rehearsal"})
        return card.pytorch(**job)

    peers = trial.peers(measure_peers)
    # A few steps from different weights end anywhere.
    tolerances = SAME_WORK | ({} if card.is_rehearsal else ACCURACY_TOLERANCE)
    check_agreement(ours.results, peers, tolerances)
    return race_each(ours, peers, Speedup(2))


@cache
def dinov2_weights() -> tuple[Path, bool]:
    """Their folder, and whether they are the published ones."""
    spare = inputs.FOLDER / "random-dinov2"
    found = peer("dinov2_weights", whole=True, spare_folder=spare).results
    return Path(found["folder"]), found["published"]


def photos(trial: Trial) -> Path:
    return inputs.distinct_photos(REHEARSED_PHOTOS if card_of(trial).is_rehearsal else PHOTOS)


def on_photos(trial: Trial) -> Runs:
    """The weights are named, because Hugging Face's cache would move with the shaders'."""
    folder, _ = dinov2_weights()
    flags = ("--model", "dinov2", *AS_PUBLISHED, "--weights", folder / "model.safetensors", *BARE)
    # Enough for the head's answers to depend on the features, so that they can be compared.
    return first_and_later(trial, photos(trial), *flags, "--iterations", 5)


def features_process(trial: Trial) -> Line:
    """With no cached features. purr also fits a brief head, and writes its model and report."""
    card, ours, folder = card_of(trial), on_photos(trial).later, photos(trial)
    (weights, are_published), model = dinov2_weights(), ours.results["model file"]
    job = {"folder": folder, "weights": weights, "model": model, "whole": True}

    def measure_peers() -> Peers:
        card.peer("torch_features", **job)  # Warms its caches.
        return {"PyTorch": card.peer("torch_features", **job)}

    peers = trial.peers(measure_peers)
    # Each decodes and resizes the photos in its own way.
    check_predictions(purr("predict", model, *list_classes(folder)[0], *card.flags), peers, 0.05)
    line = race(ours, peers, [Speedup(1)])
    if not are_published:
        line.purr += " (random weights: the published ones could not be had)"
    return line


def first_run(trial: Trial) -> Line:
    works = {name: on_mnist(trial, name) for name in ("mnist-softmax", "mnist-cnn")}
    works["dinov2"] = on_photos(trial)
    times = (
        f"{name} {duration(first.seconds)}, then {duration(later.seconds)}"
        for name, (first, later) in works.items()
    )
    most = max(first.seconds - later.seconds for first, later in works.values())
    line = Line("; ".join(times))
    line.judge(f"under {FIRST_RUN_SECONDS} s more ({most:.1f} s)", most < FIRST_RUN_SECONDS)
    return line


ROWS: dict[str, Callable[[Trial], Line]] = {
    "gpu-step-cat": lambda trial: step(trial, "cat", "--recipe cat-logistic", 1000, 11000),
    "gpu-step-softmax": lambda trial: step(trial, "mnist", "--recipe mnist-softmax", 200, 3200),
    "gpu-step-mlp": lambda trial: step(
        trial, "mnist", adam("dense:256"), MNIST_EPOCH, 16 * MNIST_EPOCH
    ),
    "gpu-step-cnn": lambda trial: step(
        trial, "mnist", adam(SMALL_CNN), MNIST_EPOCH, 6 * MNIST_EPOCH
    ),
    "gpu-process-mnist": softmax_process,
    "gpu-process-mnist-cnn": cnn_process,
    "gpu-features-dinov2": features_process,
    "gpu-first-run": first_run,
}
