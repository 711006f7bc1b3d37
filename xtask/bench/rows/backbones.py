"""Pretrained backbones: features, and one prediction."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bench import inputs
from bench.measure import Environment, Measurement, check_agreement, median, peer, purr, typical
from bench.peers.photos import list_classes
from bench.rows.networks import ONLY_AVX2
from bench.table import MEGABYTE, Line, Speedup, duration, race
from bench.trial import BARE, Peers, Trial

FLOPS = {
    "mobilenetv3": 0.431e9,
    "resnet18": 3.63e9,
    "convnext": 8.9e9,
    "dinov2": 12.2e9,
    "siglip2": 35.4e9,
}
"""In the products and convolutions of one 224 x 224 picture."""
AS_PUBLISHED = ("--fit", "crop")
"""The peers read the centre of a picture."""
LEAST_MEAN_COSINE = 0.99
"""A peer whose features stray further from f32 is listed, but not raced."""
ROUNDS = 5
"""In which purr and the quickest peers take turns."""


def train_head(
    trial: Trial,
    backbone: str,
    *flags: str,
    pictures: Path | None = None,
    environment: Environment | None = None,
) -> Measurement:
    """Timed by its features. A head of few steps has no probability too small for f32."""
    brief = ("--model", backbone, *AS_PUBLISHED, "--iterations", 5, "--lr", 0.001, *BARE)
    done = trial.train(
        pictures or inputs.backbone_pictures(), *brief, *flags, environment=environment
    )
    return done.timed(done.results["seconds"]["features"])


def own_features(trial: Trial, backbone: str, *flags: str) -> NDArray[np.float32]:
    file, cache = trial.new_folder() / "features.npz", {"PURR_CACHE": trial.new_cache()}
    words = ("embed", inputs.backbone_pictures(), "--model", backbone, "--out", file, *flags)
    purr(*words, environment=cache)
    return np.load(file)["features"]


def graphs_of(backbone: str) -> Path:
    """A folder with PyTorch's export, and NNCF's int8 version of that."""
    files, _ = list_classes(inputs.backbone_pictures())
    make = partial(peer, "torch_export", whole=True, backbone=backbone, files=files)
    return inputs.made(f"graphs-{backbone}", lambda folder: make(folder=folder))


def cosines(one: ArrayLike, other: ArrayLike) -> NDArray[np.float64]:
    a, b = np.asarray(one, float), np.asarray(other, float)
    return (a * b).sum(1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)


def export(model: Path, *flags: str) -> Path:
    graph = model.with_suffix(".onnx")
    purr("export", model, "--onnx", graph, *flags)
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


def features(
    trial: Trial,
    backbone: str,
    *targets: Speedup,
    in_avx2: bool = False,
    flags: tuple[str, ...] = (),
) -> Line:
    """Every side is given prepared pixels. Taking turns spreads the machine's changes of state."""
    files, _ = list_classes(inputs.backbone_pictures())
    model = train_head(trial, backbone, "--precision", "f32").results["model file"]
    environment = ONLY_AVX2 if in_avx2 else {}
    # Enough for a second or so, since purr has no warm-up.
    passes = min(round(FLOPS["siglip2"] / FLOPS[backbone]), 10)
    from_files = train_head(trial, backbone, *flags, environment=environment)
    ours: list[Measurement] = []

    def time_purr() -> None:
        pictures = inputs.backbone_array(passes)
        done = train_head(trial, backbone, *flags, pictures=pictures, environment=environment)
        ours.append(from_files.timed(done.seconds / passes))

    def measure_peers() -> Peers:
        graphs = graphs_of(backbone)
        torch = partial(peer, "torch_classify", backbone=backbone, model=model, warm_up=True)
        runtime = partial(peer, "runtime_features", graph=graphs / "backbone.onnx", passes=passes)
        programs = {
            "PyTorch": partial(torch, bf16=False),
            "PyTorch bf16": partial(torch, bf16=True),
            "ONNX Runtime": partial(runtime, runtime="ONNX Runtime"),
            "OpenVINO default": partial(runtime, runtime="OpenVINO"),
            "OpenVINO int8": partial(runtime, runtime="OpenVINO", graph=graphs / "int8.xml"),
        }
        if in_avx2:
            # AVX2 has no bf16, and nothing holds ONNX Runtime to it.
            del programs["PyTorch bf16"], programs["ONNX Runtime"]
        runs: dict[str, list[Measurement]] = {name: [] for name in programs}
        for turn in range(ROUNDS):
            for name, program in programs.items():
                if turn == 0 or name.startswith("OpenVINO"):
                    runs[name].append(program(files=files, environment=environment))
                if name.startswith("OpenVINO"):
                    time_purr()
        return {name: median(some) for name, some in runs.items()}

    time_purr()
    peers = trial.peers(measure_peers)
    exact = {name: one for name, one in peers.items() if name == "PyTorch"}
    check_predictions(purr("predict", model, *files), exact, 1e-3)
    fidelity = {
        name: cosines(one.results["features"], exact["PyTorch"].results["features"]).mean()
        for name, one in peers.items()
    }
    is_named = {target.over for target in targets}
    raced = {
        name: one
        for name, one in peers.items()
        if fidelity[name] >= LEAST_MEAN_COSINE or name in is_named
    }
    line = race(median(ours), raced, targets, per=len(files), flops=FLOPS[backbone])
    line.peers = ", ".join(
        f"{name} {duration(one.seconds / len(files))} ({fidelity[name]:.3f})"
        for name, one in peers.items()
    )
    own = cosines(
        own_features(trial, backbone, *flags), own_features(trial, backbone, "--precision", "f32")
    )
    line.judge(
        f"cosine 0.997, least 0.98 ({own.mean():.4f}, {own.min():.4f})",
        own.mean() >= 0.997 and own.min() >= 0.98,
    )
    return line


def features_in_avx2(trial: Trial, backbone: str) -> Line:
    return features(trial, backbone, Speedup(1.5), in_avx2=True)


def predict(trial: Trial, backbone: str) -> Line:
    """The whole process, for one photo."""
    photo = list_classes(inputs.shared("flowers") / "test")[0][0]
    model = train_head(trial, backbone).results["model file"]
    ours = typical(lambda: purr("predict", model, photo))
    run = partial(peer, whole=True, files=[photo])

    def measure_peers() -> Peers:
        runtime = partial(run, "onnx_classify", model=export(model))
        # This run fills its cache of compiled models.
        runtime(runtime="OpenVINO")
        return {name: runtime(runtime=name) for name in ("ONNX Runtime", "OpenVINO")} | {
            "PyTorch": run(
                "torch_classify", backbone=backbone, model=model, bf16=False, warm_up=False
            )
        }

    peers = trial.peers(measure_peers)
    # Each decodes and resizes the photo in its own way, and purr may round to 8 bits.
    check_predictions(ours, peers, 0.15)
    line = race(ours, peers, [Speedup(5)])
    line.judge("under 300 MB", ours.peak_bytes < 300 * MEGABYTE)
    return line


OVER_OPENVINO = (Speedup(2, "OpenVINO default"), Speedup(1.1, "OpenVINO int8"))
ROWS: dict[str, Callable[[Trial], Line]] = {
    "features-siglip2": lambda trial: features(trial, "siglip2", *OVER_OPENVINO),
    "features-dinov2": lambda trial: features(trial, "dinov2", *OVER_OPENVINO),
    "features-resnet18": lambda trial: features(trial, "resnet18", *OVER_OPENVINO),
    "features-convnext": lambda trial: features(trial, "convnext", Speedup(1.5)),
    "features-mobilenetv3": lambda trial: features(trial, "mobilenetv3", Speedup(1.5)),
    "features-mobilenetv3-bf16": lambda trial: features(
        trial, "mobilenetv3", Speedup(1.5), flags=("--precision", "bf16")
    ),
    **{f"avx2-{name}": partial(features_in_avx2, backbone=name) for name in FLOPS},
    **{f"predict-{name}": partial(predict, backbone=name) for name in ("siglip2", "mobilenetv3")},
}
