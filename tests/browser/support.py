"""Running the built `purr`, and making pictures for it."""

import json
import os
import random
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest
from PIL import Image

Colour = tuple[int, int, int]

TINY_BACKBONE = Path(__file__).resolve().parents[1] / "reference" / "tiny-siglip"

MARKUP = "<b>猫 & co"
FORMULA = "=1+1"
LONG = "a name so long that it fits in no column, " * 2 + "and_then_goes_on_unbroken" * 3
COLOURS: dict[str, Colour] = {
    MARKUP: (220, 40, 40),
    FORMULA: (40, 200, 40),
    LONG: (40, 40, 220),
}

in_both_browsers = pytest.mark.parametrize("browser", ["chromium", "firefox-esr"], indirect=True)


def command(*arguments: object) -> list[str]:
    return [os.environ["PURR"], *map(str, arguments)]


def purr(*arguments: object) -> Any:
    """Runs a command with `--json` and returns what it printed."""
    output = subprocess.check_output(command(*arguments, "--json"), timeout=300)
    return json.loads(output)


@contextmanager
def running(*arguments: object, folder: Path | None = None) -> Iterator[tuple[str, int]]:
    """A server's address and process id. It ends by `kill -9`."""
    with subprocess.Popen(
        command(*arguments, "--json"), stdout=subprocess.PIPE, cwd=folder
    ) as server:
        try:
            assert server.stdout
            yield json.loads(server.stdout.readline())["url"], server.pid
        finally:
            server.kill()


@dataclass
class Run:
    folder: Path
    metrics: Any

    @property
    def report(self) -> Path:
        return self.folder / "report.html"


def train(data: object, folder: Path, *flags: object) -> Run:
    return Run(folder, purr("train", data, "--out", folder, *flags))


def write_picture(path: Path, colour: Colour) -> Path:
    """A speckled square of about that colour, different for every name."""
    speckle = random.Random(f"{path.parent.name}/{path.name}")
    values = bytes(value + speckle.randint(-30, 30) for value in colour * 16 * 16)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.frombytes("RGB", (16, 16), values).save(path)
    return path


def write_classes(folder: Path, colours: dict[str, Colour], each: int) -> Path:
    for name, colour in colours.items():
        for index in range(each):
            write_picture(folder / name / f"{folder.name}-{index}.png", colour)
    return folder


def percentage(text: str) -> float:
    return float(text.strip().removesuffix("%")) / 100
