"""These tests run from outside the checkout, in an environment that has the package."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import purrceptron

BACKBONE = Path(__file__).resolve().parents[1] / "reference/tiny-siglip"

# Ray reads these as it is imported. They keep it on loopback, and from reporting its use.
os.environ.update(RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_USAGE_STATS_ENABLED="0")


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PURR_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def purr():
    """The command that the package installed. It gives its lines of JSON."""

    def run(*arguments):
        command = [Path(sys.executable).with_name("purr"), *map(str, arguments), "--json"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    return run


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """Noisy stripes of several sizes, whose direction tells the class."""
    folder, random = tmp_path_factory.mktemp("data"), np.random.default_rng(0)
    for index in range(300):
        name, sizes = ["across", "down", "猫"][index % 3], random.integers(40, 90, 2)
        y, x = np.indices(sizes)
        wave = np.sin([y, x, x + y][index % 3] / random.uniform(1, 4))[..., None] / 2
        pixels = (128 + 60 * wave + random.uniform(-60, 60, (*sizes, 3))).astype(np.uint8)
        (folder / name).mkdir(exist_ok=True)
        Image.fromarray(pixels).save(folder / name / f"{index:03}.{'jpg' if index % 2 else 'png'}")
    return folder


@pytest.fixture(scope="session")
def settings():
    return {"model": BACKBONE, "picture_size": 224}


@pytest.fixture(scope="session")
def run(data, settings, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PURR_CACHE", str(folder / "cache"))
        purrceptron.train(data, folder / "run", **settings)
    return folder / "run"
