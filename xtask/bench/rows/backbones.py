"""Pretrained backbones: features, one prediction, and learning a photo folder."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from bench import inputs
from bench.measure import Measurement, check_agreement, peer, purr, typical
from bench.peers.photos import list_classes
from bench.table import Line, Speedup, race
from bench.trial import BARE, Peers, Trial

FLOPS = {"mobilenetv3": 0.431e9, "resnet18": 3.63e9, "dinov2": 12.2e9}
"""In the products and convolutions of one 224 x 224 picture."""


def train_head(trial: Trial, backbone: str) -> Measurement:
    """Timed by its features. A head of few steps has no probability too small for f32."""
    flags = ("--model", backbone, "--iterations", 5, "--lr", 0.001, *BARE)
    done = trial.train(inputs.backbone_pictures(), *flags)
    return done.timed(done.results["seconds"]["features"])


def export(model: Path) -> Path:
    graph = model.with_suffix(".onnx")
    purr("export", model, "--onnx", graph)
    return graph


def check_predictions(ours: Measurement, peers: Peers, tolerance: float) -> None:
    by_class = (sorted(picture["probabilities"].items()) for picture in ours.results)
    probabilities = [[probability for _, probability in pairs] for pairs in by_class]
    key = "log probabilities"

    def centred(rows: ArrayLike) -> dict[str, object]:
        """A brief head's answers are all near even, so only their differences say anything."""
        values = np.asarray(rows)
        return {key: values - values.mean(axis=1, keepdims=True)}

    theirs = {name: replace(one, results=centred(one.results[key])) for name, one in peers.items()}
    check_agreement(centred(np.log(probabilities)), theirs, {key: tolerance})


def features(trial: Trial, backbone: str) -> Line:
    files, _ = list_classes(inputs.backbone_pictures())
    ours = typical(lambda: train_head(trial, backbone))
    model = ours.results["model file"]

    def measure_peers() -> Peers:
        run = partial(peer, files=files, warm_up=True)
        pytorch = {
            name: run("torch_classify", backbone=backbone, model=model, compiled=compiled)
            for name, compiled in trial.pytorch_modes.items()
        }
        graph = export(model)
        batchings = [run("onnx_classify", model=graph, batch=batch) for batch in (1, 8)]
        return pytorch | {"ONNX Runtime": min(batchings, key=lambda one: one.seconds)}

    peers = trial.peers(measure_peers)
    check_predictions(purr("predict", model, *files), peers, 1e-3)
    targets = [Speedup(1.5, "PyTorch"), Speedup(1, "ONNX Runtime")]
    return race(ours, peers, targets, per=len(files), flops=FLOPS[backbone], half_the_memory=True)


def predict(trial: Trial, backbone: str) -> Line:
    """The whole process, for one photo."""
    photo = list_classes(inputs.shared("flowers") / "test")[0][0]
    model = train_head(trial, backbone).results["model file"]
    ours = typical(lambda: purr("predict", model, photo))
    run = partial(peer, whole=True, files=[photo], warm_up=False)
    peers = trial.peers(
        lambda: {
            "ONNX Runtime": run("onnx_classify", model=export(model), batch=1),
            "PyTorch": run("torch_classify", backbone=backbone, model=model, compiled=False),
        }
    )
    # Each decodes and resizes the photo in its own way.
    check_predictions(ours, peers, 0.05)
    return race(ours, peers, [Speedup(3)], half_the_memory=True)


def learn_flowers(trial: Trial) -> Line:
    """The whole process, with weights on disk but no cached features."""
    folder = inputs.shared("flowers")
    train_head(trial, "dinov2")  # A first download is not to be timed.
    ours = trial.train(folder)
    job = {"folder": folder, "backbone": ours.results["model"]}
    peers = trial.peers(
        lambda: {"PyTorch with scikit-learn": peer("torch_folder", whole=True, **job)}
    )
    check_agreement(ours.results, peers, {"test accuracy": 0.05})
    return race(ours, peers, [Speedup(2)], half_the_memory=True)


ROWS: dict[str, Callable[[Trial], Line]] = {
    **{f"features-{name}": partial(features, backbone=name) for name in FLOPS},
    **{f"predict-{name}": partial(predict, backbone=name) for name in ("mobilenetv3", "dinov2")},
    "process-flowers": learn_flowers,
}
