"""The package must give exactly the command's answers."""

import io
import multiprocessing
import os
import pickle
import signal
import threading
import time
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
from jupyter_client.manager import start_new_kernel
from PIL import Image

import purrceptron

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
ENDLESS = {"model": "conv:8", "iterations": 10**7, "validation": 0}


def shares(predictions):
    return [prediction.probabilities for prediction in predictions]


def test_it_is_installed_with_its_types():
    folder = Path(purrceptron.__file__).parent
    assert "site-packages" in folder.parts
    assert (folder / "py.typed").exists() and (folder / "_native.pyi").exists()


def test_training_writes_the_commands_model(purr, data, settings, run):
    [metrics] = purr("train", data, "--model", settings["model"], "--picture-size", 224)
    theirs = Path(metrics["folder"])
    for file in "model.safetensors", "recipe.toml":
        assert (theirs / file).read_bytes() == (run / file).read_bytes()
    model = purrceptron.train(data, **settings)
    assert model.classes == ["across", "down", "猫"]
    assert model.metrics["validation"] == metrics["validation"]


def test_a_prediction_is_the_commands_line(purr, data, run):
    found = map(asdict, purrceptron.load(run).predict(data))
    present = [{key: value for key, value in one.items() if value is not None} for one in found]
    assert present == purr("predict", run, data)


def test_every_form_of_a_picture_gets_the_same_answer(purr, data, run):
    model, files = purrceptron.load(run), sorted(data.glob("*/00*"))
    expected = [line["probabilities"] for line in purr("predict", run, *files)]
    assert len({str(one) for one in expected}) > 3
    for form in str, Path.read_bytes, Image.open:
        assert shares(model.predict(map(form, files))) == expected
        assert shares(model.predict(form(files[0]))) == expected[:1]

    # Pillow decodes a JPEG in its own way, so decoded pictures are compared on the PNGs.
    kept = [(file, one) for file, one in zip(files, expected, strict=True) if file.suffix == ".png"]
    for file, one in kept:
        image = Image.open(file).copy()
        pixels = np.asarray(image)
        forms = [image, image.convert("RGBA"), pixels, pixels / 255, np.stack([pixels] * 2), file]
        assert shares(model.predict([*forms, pixels.transpose(2, 0, 1)])) == [one] * 8


def test_a_decoded_image_keeps_its_orientation_transparency_and_depth(run):
    model, random = purrceptron.load(run), np.random.default_rng(0)
    turned = Image.Exif()
    turned[0x0112] = 6
    for pixels, options in [
        (random.integers(0, 256, (30, 50, 3), np.uint8), {"exif": turned}),
        (random.integers(0, 256, (30, 50, 4), np.uint8), {}),
        (random.integers(0, 1000, (30, 50), np.uint16), {}),
    ]:
        file = io.BytesIO()
        Image.fromarray(pixels).save(file, "PNG", **options)
        (image := Image.open(file)).load()
        assert shares(model.predict(image)) == shares(model.predict(file.getvalue()))


def test_embed_gives_the_commands_features(purr, data):
    files = sorted(data.glob("*/00*"))
    model = purrceptron.train(data, model="mobilenetv3")
    purr("embed", *files, "--model", "mobilenetv3", "--out", "features.npz")
    np.testing.assert_array_equal(model.embed(files), np.load("features.npz")["features"])
    assert model.embed([]).shape == (0, 1280)


def test_a_stored_model_opens_and_exports(purr):
    model = purrceptron.load(FIXTURES / "v1/finished")
    assert model.predict(FIXTURES / "v1/seven.png")[0].label == "7"
    purr("export", FIXTURES / "v1/finished", "--onnx", "model.onnx")
    assert model.to_onnx() == Path("model.onnx").read_bytes()


def test_errors_are_exceptions_that_name_the_cause(data, run):
    model = purrceptron.load(run)
    Path("bad.safetensors").write_bytes(b"nothing")
    for exception, words, call in [
        (FileNotFoundError, "gone.jpg", lambda: model.predict("gone.jpg")),
        (FileNotFoundError, "nowhere", lambda: purrceptron.load("nowhere")),
        (purrceptron.ModelError, "bad.safetensors", lambda: purrceptron.load("bad.safetensors")),
        (purrceptron.DataError, "bytes#1", lambda: model.embed([data / "down/004.png", b"text"])),
        (purrceptron.DataError, "no picture", lambda: model.predict(np.zeros(5))),
        (TypeError, "int is no picture", lambda: model.predict([7])),
        (purrceptron.SettingError, "epoch", lambda: purrceptron.train(data, epoch=3)),
        (ValueError, "1 or more", lambda: purrceptron.train(data, epochs=0)),
        (purrceptron.FileError, "never overwritten", lambda: purrceptron.train(data, run)),
    ]:
        with pytest.raises(exception, match=words):
            call()


def test_an_unreadable_training_picture_is_a_warning(data):
    for name in "across", "down":
        Path("few", name).mkdir(parents=True)
        for file in sorted((data / name).iterdir())[:4]:
            Path("few", name, file.name).write_bytes(file.read_bytes())
    Path("few/down/torn.jpg").write_bytes(b"")
    with pytest.warns(purrceptron.DataWarning) as caught:
        purrceptron.train("few", model="logistic")
    assert any("torn.jpg" in str(warning.message) for warning in caught)


def test_a_pickle_is_whole_and_works_after_a_fork(data, run):
    model, files = purrceptron.load(run), sorted(data.glob("*/00*"))
    expected = model.predict(files)
    assert str(run).encode() not in pickle.dumps(model)
    assert pickle.loads(pickle.dumps(model)).predict(files) == expected
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(model.predict, [files]).get(60) == expected


def test_ctrl_c_stops_training_which_then_resumes_and_other_threads_run_meanwhile(data):
    steps, seen = [0], threading.Event()

    def hear(what, done, total):
        if what == "Training" and done:
            steps.append(done)
            seen.set()

    def interrupt():
        seen.wait(60)
        # With the GIL held between reports, these turns would take a tenth of a second each.
        reports = len(steps)
        for _ in range(200):
            time.sleep(0.0001)
        turns.append(len(steps) - reports)
        os.kill(os.getpid(), signal.SIGINT)

    turns = []
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        purrceptron.train(data, "run", progress=hear, **ENDLESS)
    assert turns[0] < 100

    def stop(what, done, total):
        if what == "Training":
            raise LookupError(done)

    with pytest.raises(LookupError) as raised:
        purrceptron.train(data, "run", resume=True, progress=stop)
    assert raised.value.args[0] >= steps[-1]


def test_a_notebook_shows_progress_and_can_interrupt(data):
    manager, kernel = start_new_kernel()
    try:
        kernel.execute(f"import purrceptron; purrceptron.train({str(data)!r}, **{ENDLESS})")
        shown = ""
        while "Training [" not in shown:
            message = kernel.get_iopub_msg(timeout=60)
            assert message["msg_type"] != "error", message["content"]
            shown += message["content"].get("text", "")
        manager.interrupt_kernel()
        assert kernel.get_shell_msg(timeout=60)["content"]["ename"] == "KeyboardInterrupt"
    finally:
        kernel.stop_channels()
        manager.shutdown_kernel(now=True)
