"""Every runtime must answer as `purr predict` does, for every kind of model. PURR names purr."""

import json
import os
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image
from runtimes import RUNTIMES

TOLERANCE = 1e-4
CLASSES = ["<b>猫 & co", "dog", "ümlaut"]
PICTURES_PER_CLASS = 4
REFERENCE = Path(__file__).resolve().parents[1] / "reference"
EXACT = ("--precision", "f32")
AT_224 = ("--picture-size", "224")
EVERY_LAYER = "conv:5,convbn:6,pool,res:6,res:9,dropout:0.25,gap,dense:7"


class Case(NamedTuple):
    model: str
    classes: int = 3
    shape: tuple[int, int, int] = (10, 14, 3)
    flags: tuple[str, ...] = ()
    is_backbone: bool = False
    is_rounded: bool = False


def backbone(name, classes=3, *flags):
    return Case(name, classes, (224, 224, 3), flags, is_backbone=True)


# Pictures are oblong, and some sides odd, so that swapped axes and rounded pools show.
CASES = {
    "logistic": Case("logistic", classes=2),
    "logistic-grey": Case("logistic", classes=2, shape=(10, 14, 1)),
    "softmax": Case("softmax"),
    "softmax-of-two": Case("softmax", classes=2),
    "softmax-no-intercept": Case("softmax", shape=(10, 14, 1), flags=("--no-intercept",)),
    "dense": Case("dense:9,dropout:0.25,dense:6", classes=2),
    "conv-then-dense": Case("conv:5,pool,conv:6,pool,dense:8", shape=(11, 15, 3)),
    "conv-then-head": Case("conv:5,pool", shape=(11, 15, 1)),
    "every-layer": Case(EVERY_LAYER),
    "every-layer-grey": Case(EVERY_LAYER, classes=2, shape=(11, 15, 1)),
    "resnet18": backbone("resnet18", 3, *EXACT, "--fit", "crop"),
    "resnet18-int8": backbone("resnet18", 3)._replace(is_rounded=True),
    "mobilenetv3": backbone("mobilenetv3", 2),
    "mobilenetv3-fine-tuned": backbone("mobilenetv3", 3, "--fine-tune"),
    "dinov2": backbone("dinov2", 3, *EXACT),
    "siglip": backbone(
        str(REFERENCE / "tiny-siglip"), 3, *EXACT, "--features", "pooled+2", *AT_224
    ),
    "siglip-int8": backbone(str(REFERENCE / "tiny-siglip"), 3, *AT_224)._replace(is_rounded=True),
    "convnext": backbone(
        str(REFERENCE / "tiny-convnext"), 3, *EXACT, "--features", "pooled+1+3", *AT_224
    ),
}


class Exported(NamedTuple):
    case: Case
    run: Path
    file: Path
    graph: onnxruntime.InferenceSession
    classes: list[str]
    inputs: np.ndarray
    probabilities: np.ndarray


def purr(*arguments, cache):
    command = [os.environ["PURR"], *map(str, arguments), "--json"]
    environment = os.environ | {"PURR_CACHE": str(cache)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def draw(label, shape, random):
    """Noise over a wave whose direction and colour tell the class."""
    y, x, channel = np.meshgrid(*(np.linspace(0, 1, size) for size in shape), indexing="ij")
    wave = np.sin(9 * (x * np.cos(label) + y * np.sin(label)) + (label + 1) * channel)
    return (128 + 70 * wave + random.uniform(-50, 50, shape)).astype(np.uint8)


def save(pixels, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels.squeeze()).save(path)
    return path


def write_training_set(case, folder, random):
    labels = np.repeat(np.arange(case.classes), PICTURES_PER_CLASS)
    pixels = np.stack([draw(label, case.shape, random) for label in labels])
    np.savez(folder / "set.npz", images=pixels, labels=np.array(CLASSES)[labels])
    return folder / "set.npz"


def as_input(path):
    pixels = np.atleast_3d(np.asarray(Image.open(path)))
    return pixels.transpose(2, 0, 1).astype(np.float32) / 255


@pytest.fixture(scope="module", params=CASES.values(), ids=CASES.keys())
def exported(request, tmp_path_factory):
    case, folder, random = request.param, tmp_path_factory.mktemp("run"), np.random.default_rng(0)
    run, graph, seen, cache = (folder / name for name in ("run", "model.onnx", "seen", "cache"))
    data = write_training_set(case, folder, random)
    # So few steps leave the probabilities short of 0 and 1, where errors would hide.
    steps = [
        "--iterations",
        3 if case.is_backbone and "tiny" not in case.model else 30,
        "--lr",
        0.001,
    ]
    flags = ["--model", case.model, "--optimizer", "adam", "--validation", 0, *steps, *case.flags]
    metrics = json.loads(purr("train", data, *flags, "--out", run, cache=cache))
    purr("export", run, "--onnx", graph, cache=cache)

    files = [save(draw(label, case.shape, random), folder / f"{label}.png") for label in range(3)]
    lines = purr("predict", run, *files, "--save-input", seen, cache=cache).splitlines()
    answers = [json.loads(line)["probabilities"] for line in lines]
    # A backbone may crop its pictures. The other models must see the files as they are.
    inputs = [as_input(seen / file.name if case.is_backbone else file) for file in files]
    return Exported(
        case,
        run,
        graph,
        onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"]),
        metrics["classes"],
        np.stack(inputs),
        np.array([[answer[name] for name in metrics["classes"]] for answer in answers]),
    )


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_probabilities_match_predict(exported, runtime):
    expected = exported.probabilities
    spread = np.ptp(expected, axis=0).max()
    # The graph has the rounded weights, but does not round its activations.
    tolerance = spread / 10 if exported.case.is_rounded else TOLERANCE
    assert spread > 10 * TOLERANCE, "the pictures should get other answers"
    for batch in [3] if runtime == "onnxruntime-web" else [1, 3]:
        found = RUNTIMES[runtime](exported.file, exported.inputs[:batch])
        np.testing.assert_allclose(found, expected[:batch], rtol=0, atol=tolerance)


def test_the_graph_is_valid_and_has_the_standard_operators(exported):
    onnx.checker.check_model(exported.file, full_check=True)
    operators = [node.op_type for node in onnx.load(exported.file).graph.node]
    if exported.case.model in ("resnet18", "mobilenetv3"):
        assert not {"Transpose", "Div", "Sqrt"} & set(operators)
        assert ("HardSwish" in operators) == (exported.case.model == "mobilenetv3")


def test_any_size_prepares_a_picture_as_predict_does(exported, tmp_path):
    graph, cache, random = tmp_path / "any.onnx", tmp_path / "cache", np.random.default_rng(1)
    purr("export", exported.run, "--onnx", graph, "--any-size", cache=cache)
    onnx.checker.check_model(graph, full_check=True)
    sizes = [(301, 517), (9, 7), exported.case.shape[:2]]
    pictures = [draw(label, (*size, 3), random) for label, size in enumerate(sizes)]
    files = [save(pixels, tmp_path / f"{label}.png") for label, pixels in enumerate(pictures)]
    lines = purr("predict", exported.run, *files, cache=cache).splitlines()
    answers = [json.loads(line) for line in lines]
    expected = np.array([list(answer["probabilities"].values()) for answer in answers])
    tolerance = np.ptp(expected, axis=0).max() / (8 if exported.case.is_rounded else 50)

    session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    assert names == ["probabilities", *["unfamiliar"] * exported.case.is_backbone, "features"]
    for pixels, answer, shares in zip(pictures, answers, expected, strict=True):
        found = dict(zip(names, session.run(None, {"picture": pixels}), strict=True))
        np.testing.assert_allclose(found["probabilities"], [shares], rtol=0, atol=tolerance)
        assert found.get("unfamiliar", [False])[0] == answer["unfamiliar"]
    if exported.case in (CASES["every-layer-grey"], CASES["resnet18"], CASES["siglip"]):
        for runtime in "OpenVINO", "onnxruntime-web":
            found = RUNTIMES[runtime](graph, pictures[0])
            np.testing.assert_allclose(found, expected[:1], rtol=0, atol=tolerance)


@pytest.mark.parametrize("size", [(256, 512), (301, 517), (64, 64), (9, 7)])
def test_any_size_resizes_to_the_very_bytes_that_predict_sees(size, tmp_path):
    random, cache, graph = np.random.default_rng(0), tmp_path / "cache", tmp_path / "any.onnx"
    data = write_training_set(CASES["siglip"], tmp_path, random)
    flags = ["--model", "softmax", "--picture-size", "224", "--fit", "whole", "--iterations", "1"]
    purr("train", data, *flags, "--out", tmp_path / "run", cache=cache)
    purr("export", tmp_path / "run", "--onnx", graph, "--any-size", cache=cache)
    pixels = random.integers(0, 256, (*size, 3), np.uint8)
    file = save(pixels, tmp_path / "one.png")
    purr("predict", tmp_path / "run", file, "--save-input", tmp_path / "seen", cache=cache)

    model = onnx.load(graph)
    [prepared] = next(node.output for node in model.graph.node if node.op_type == "Unsqueeze")
    model.graph.output.add().name = prepared
    session = onnxruntime.InferenceSession(model.SerializeToString())
    [[found]] = session.run([prepared], {"picture": pixels})
    expected = np.array(Image.open(tmp_path / "seen/one.png")).transpose(2, 0, 1)
    assert np.mean(np.round(255 * found) != expected) < 0.001


def test_any_size_gives_the_features_of_embed(tmp_path):
    random, cache, graph = np.random.default_rng(0), tmp_path / "cache", tmp_path / "any.onnx"
    data = write_training_set(CASES["mobilenetv3"], tmp_path, random)
    purr("train", data, "--model", "mobilenetv3", "--out", tmp_path / "run", cache=cache)
    purr("export", tmp_path / "run", "--onnx", graph, "--any-size", cache=cache)
    pixels = draw(0, (300, 200, 3), random)
    flags = ["--model", "mobilenetv3", "--out", tmp_path / "e.npz"]
    purr("embed", save(pixels, tmp_path / "one.png"), *flags, cache=cache)
    [found] = onnxruntime.InferenceSession(graph).run(["features"], {"picture": pixels})
    expected = np.load(tmp_path / "e.npz")["features"]
    assert np.linalg.norm(found - expected) < 0.01 * np.linalg.norm(expected)


def test_a_model_that_redraws_digits_is_refused_any_size(tmp_path):
    digits, flags = REFERENCE.parent / "fixtures/v1/finished", ["--onnx", tmp_path / "m.onnx"]
    with pytest.raises(AssertionError, match="redraws a digit"):
        purr("export", digits, *flags, "--any-size", cache=tmp_path)


def test_one_nchw_input_and_one_output_of_any_batch_size(exported):
    [source], [result] = exported.graph.get_inputs(), exported.graph.get_outputs()
    height, width, channels = exported.case.shape
    assert (source.type, source.shape[1:]) == ("tensor(float)", [channels, height, width])
    assert (result.type, result.shape[1:]) == ("tensor(float)", [exported.case.classes])
    assert not isinstance(source.shape[0], int)
    assert not isinstance(result.shape[0], int)


def test_metadata_names_the_classes_and_the_resize_rule(exported):
    metadata = exported.graph.get_modelmeta().custom_metadata_map
    assert json.loads(metadata["classes"]) == exported.classes
    assert sorted(exported.classes) == sorted(CLASSES[: exported.case.classes])

    preparation = json.loads(metadata["preparation"])
    height, width, channels = exported.case.shape
    assert preparation["shape"] == {"height": height, "width": width, "channels": channels}
    is_cropped = "crop" in exported.case.flags
    assert preparation["fit"] == ({"crop": {"kept": 0.875}} if is_cropped else "stretch")
    assert ("weights" in metadata) == exported.case.is_backbone
    if exported.case.model == "dinov2":
        weights = json.loads(metadata["weights"])
        assert ("dinov2-small" in weights["source"], weights["licence"]) == (True, "apache-2.0")


@pytest.mark.parametrize("labels", ["odd", "odd,large"])
def test_a_recall_and_several_labels_hold_in_the_graph(tmp_path, labels):
    random, rows, cache = np.random.default_rng(0), ["file,odd,large"], tmp_path / "cache"
    for index in range(200):
        odd, large = index % 2, index // 2 % 2
        pixels = random.uniform(0, 200, (4, 4, 3)) + 25 * np.array([odd, large, 0])
        save(pixels.astype(np.uint8), tmp_path / f"data/{index:03}.png")
        rows.append(f"{index:03}.png,{odd},{large}")
    (tmp_path / "data/labels.csv").write_text("\n".join(rows))
    run, graph, files = tmp_path / "run", tmp_path / "m.onnx", sorted(tmp_path.glob("data/*.png"))
    recall = "1=0.95" if labels == "odd" else "odd=0.95"
    flags = ["--model", "logistic", "--validation", 0.5, "--labels", labels, "--recall", recall]
    metrics = json.loads(purr("train", tmp_path / "data", *flags, "--out", run, cache=cache))
    assert metrics["recall"]["found"] > metrics["recall"]["found_before"]
    purr("export", run, "--onnx", graph, cache=cache)

    session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
    [shares] = session.run(None, {"pictures": np.stack([as_input(file) for file in files])})
    metadata, classes = session.get_modelmeta().custom_metadata_map, np.array(metrics["classes"])
    answers = [json.loads(line) for line in purr("predict", run, *files, cache=cache).splitlines()]
    assert classes[shares.argmax(axis=1)].tolist() == [answer["label"] for answer in answers]
    if labels != "odd":
        given = [classes[row >= json.loads(metadata["thresholds"])].tolist() for row in shares]
        assert given == [answer["labels"] for answer in answers]
        purr("export", run, "--onnx", graph, "--any-size", cache=cache)
        session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
        marks = [session.run(["labels"], {"picture": np.array(Image.open(one))}) for one in files]
        assert [classes[row].tolist() for [[row]] in marks] == given
