"""A model outside the command: as ONNX, in the Python package, and on Ray."""

import os
import subprocess
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from statistics import median

import numpy as np

from bench import inputs
from bench.measure import Environment, Failure, Measurement, peer, purr
from bench.peers.photos import list_classes
from bench.rows.backbones import FLOPS, export, graphs_of, train_head
from bench.rows.suite import folder_of
from bench.table import Line, duration
from bench.trial import Trial

WITHIN = 1.1


def onnx_speed(trial: Trial, backbone: str) -> Line:
    ours = export(train_head(trial, backbone, "--precision", "f32").results["model file"])
    files, theirs = (
        list_classes(inputs.backbone_pictures())[0],
        graphs_of(backbone) / "backbone.onnx",
    )
    some = files[: 8 if backbone == "siglip2" else 24]
    times = peer("onnx_pair", whole=True, ours=ours, theirs=theirs, files=some).results
    line = Line(duration(times["ours"]), f"PyTorch's export {duration(times['theirs'])}")
    line.ratio = f"{times['theirs'] / times['ours']:.2f}x"
    line.judge("within 10%", times["ours"] <= WITHIN * times["theirs"])
    return line


def any_size(trial: Trial, precision: str) -> Line:
    """On a set's original test files."""
    folder, cached = folder_of("coffee-leaf"), {"PURR_CACHE": inputs.FOLDER}
    model = trial.train(folder, "--precision", precision, environment=cached).results["model file"]
    files, _ = list_classes(folder / "test")
    lines = purr("predict", model, *files, environment=cached).results
    ours = np.array([list(line["probabilities"].values()) for line in lines])
    run = peer("onnx_any_size", whole=True, graph=export(model, "--any-size"), files=files)
    theirs = np.array(run.results["probabilities"])
    same, gaps = np.mean(ours.argmax(1) == theirs.argmax(1)), np.abs(ours - theirs).max(1)
    close = np.mean(gaps <= 0.02)
    line = Line(
        f"{same:.1%} of {len(files)} labels; {close:.1%} within 0.02, "
        f"99% within {np.quantile(gaps, 0.99):.3f}, all within {gaps.max():.3f}"
    )
    if precision == "f32":
        line.judge("99.5%, and 99%", bool(same >= 0.995 and close >= 0.99))
    return line


@cache
def with_the_package() -> Environment:
    wheel = max(inputs.ROOT.glob("target/dist/*.whl"), key=os.path.getmtime, default=None)
    if wheel is None:
        raise Failure("there is no wheel; `cargo xtask dist` builds it")
    flags = ("--quiet", "--no-deps", "--upgrade", "--target", inputs.FOLDER / "package")
    subprocess.run([sys.executable, "-m", "pip", "install", *flags, wheel], check=True)
    return {"PYTHONPATH": f"{inputs.FOLDER / 'package'}{os.pathsep}{inputs.ROOT / 'xtask'}"}


def in_the_package(model: Path, path: Path, on_ray: bool = False) -> Measurement:
    job = {"model": model, "path": path, "on_ray": on_ray}
    return peer("package_predict", whole=False, environment=with_the_package(), **job)


def package(trial: Trial, count: int) -> Line:
    """The command's whole process, beside importing the package, loading and predicting."""
    model, folder = train_head(trial, "siglip2").results["model file"], inputs.distinct_photos(1000)
    path = folder if count > 1 else list_classes(folder)[0][0]
    turns = [
        (purr("predict", model, path), in_the_package(model, path))
        for _ in range(1 if count > 1 else 5)
    ]
    if [line["label"] for line in turns[0][0].results] != turns[0][1].results["labels"]:
        raise Failure("the package and the command differ")
    command, python = (median(turn[side].seconds for turn in turns) for side in (0, 1))
    line = Line(duration(python), f"the command {duration(command)}", f"{command / python:.2f}x")
    line.judge("within 10%", python <= WITHIN * command)
    return line


def ray_overhead(trial: Trial) -> Line:
    """A backbone that takes next to no time leaves the overhead to be seen."""
    counts, flags = (2_000, 20_000), ("--model", "mobilenetv3", "--picture-size", 32)
    model = trial.train(inputs.many_files(counts[0]), *flags).results["model file"]
    extra = []
    for folder in map(inputs.many_files, counts):
        alone, shared = (in_the_package(model, folder, on_ray) for on_ray in (False, True))
        if sorted(alone.results["labels"]) != sorted(shared.results["labels"]):
            raise Failure("the cluster and one process differ")
        extra.append(shared.seconds - alone.seconds)
    each = (extra[1] - extra[0]) / (counts[1] - counts[0])
    return Line(f"{duration(each)} a picture, and {duration(extra[0] - each * counts[0])} a job")


ROWS: dict[str, Callable[[Trial], Line]] = {
    **{f"onnx-{name}": partial(onnx_speed, backbone=name) for name in FLOPS},
    **{f"any-size-{name}": partial(any_size, precision=name) for name in ("f32", "int8")},
    "python-one": partial(package, count=1),
    "python-thousand": partial(package, count=1000),
    "ray-overhead": ray_overhead,
}
