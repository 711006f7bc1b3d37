"""Training a model, and using one."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from purrceptron import _native
from purrceptron._pictures import Picture, in_groups
from purrceptron._progress import Listener, Progress
from purrceptron._settings import Setting, StrPath, as_text

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


@dataclass(frozen=True)
class Prediction:
    """A line of `purr predict --json`."""

    path: str
    label: str
    """The likeliest class."""
    probability: float
    probabilities: dict[str, float]
    unfamiliar: bool
    """Whether the picture is unlike all the training pictures, so that no class may be right."""
    labels: list[str] | None = None
    """All that it has, where a picture may have several classes."""
    near_tie: str | None = None
    """A class that is nearly as likely as the label."""


class Model:
    """A trained classifier, from `train` or `load`. Threads may share one."""

    def __init__(self, classifier: _native.Classifier, metrics: dict[str, Any] | None) -> None:
        self._classifier = classifier
        self.metrics = metrics
        """What `purr train --json` prints, if it comes from `train`."""

    @property
    def classes(self) -> list[str]:
        return self._classifier.classes

    def predict(
        self, pictures: Picture | Iterable[Picture], *, progress: Progress = None
    ) -> list[Prediction]:
        """One for each picture, in order. A folder stands for all the pictures in it."""
        predictions = []
        for _, outcome in self._outcomes(pictures, progress):
            if isinstance(outcome, Exception):
                raise outcome
            predictions.append(outcome)
        return predictions

    def _outcomes(
        self, pictures: Picture | Iterable[Picture], progress: Progress
    ) -> Iterator[tuple[str, Prediction | Exception]]:
        with Listener(progress) as listener:
            for group in in_groups(pictures, listener):
                for name, line, error in self._classifier.predict(group, listener):
                    yield name, error or Prediction(**json.loads(line or ""))

    def embed(
        self, pictures: Picture | Iterable[Picture], *, progress: Progress = None
    ) -> NDArray[np.float32]:
        """A row for each picture: the backbone's pooled output, or else what the head sees."""
        import numpy as np

        rows = bytearray()
        with Listener(progress) as listener:
            for group in in_groups(pictures, listener):
                rows += self._classifier.embed(group, listener)
        return np.frombuffer(rows, np.float32).reshape(-1, self._classifier.embedding_width)

    def to_onnx(self, *, any_size: bool = False) -> bytes:
        """The file that `purr export` writes."""
        return self._classifier.to_onnx(any_size, Listener())

    def __reduce__(self) -> tuple[object, ...]:
        """A pickle holds the whole model file, so it opens on any machine."""
        with _temporary_file() as path:
            self._classifier.save(path, Listener())
            return _unpickle, (path.read_bytes(), self.metrics)

    def __repr__(self) -> str:
        return f"<purrceptron.Model of {len(self.classes)} classes>"


def train(
    data: StrPath, out: StrPath | None = None, *, progress: Progress = None, **settings: Setting
) -> Model:
    """Does what `purr train` does, and writes a run folder.

    The `settings` are a recipe's, such as `model` and `epochs`, or `recipe`, `test`, `labels`,
    `pixels`, `device`, `fine_tune` and `resume`.
    """
    with Listener(progress) as listener:
        options = as_text({"out": out, **settings})
        classifier, metrics = _native.train(os.fspath(data), options, listener)
    return Model(classifier, json.loads(metrics))


def load(run: StrPath, *, device: str = "cpu") -> Model:
    """From a run folder, or its `model.safetensors`."""
    return Model(_native.Classifier(run, device, Listener()), None)


def _unpickle(model_file: bytes, metrics: dict[str, Any] | None) -> Model:
    """Stored pickles call this by its name."""
    with _temporary_file() as path:
        path.write_bytes(model_file)
        return Model(_native.Classifier(path, "cpu", Listener()), metrics)


@contextmanager
def _temporary_file() -> Iterator[Path]:
    from tempfile import TemporaryDirectory

    with TemporaryDirectory() as folder:
        yield Path(folder) / "model.safetensors"
