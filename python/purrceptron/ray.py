"""Predicting, and finding features, on a Ray cluster. Ray Data shares out and retries the work.

Every machine needs this package, and must see the pictures under the same paths.
"""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow
import ray.data

from purrceptron import _native
from purrceptron._errors import DataError, FileError
from purrceptron._model import Model, Prediction, load
from purrceptron._progress import Listener, Progress
from purrceptron._settings import Setting, StrPath, as_text

FILES_A_BLOCK = 64
"""What a worker is given at a time, and so the most that is done again when one dies."""
MOST_BLOCKS = 10_000
"""Ray keeps a record of each, so blocks grow past so many."""


def predict(
    model: Model | StrPath, folder: StrPath, *, workers: int | None = None, cores: int = 1
) -> ray.data.Dataset:
    """A table with a row for each picture under `folder`, in any order.

    Its columns are the fields of a `Prediction`, with `probabilities` as a list in the order of the
    model's classes, and `error`, which says why a file could not be read.
    """
    files = _native.find_pictures(Path(folder).absolute(), Listener())
    if not files:
        raise DataError(f"{folder} holds no pictures. Check the path")
    shared = ray.put(model if isinstance(model, Model) else load(model))
    return _shared_out(files, _Predictor, shared, workers, cores)


def find_features(
    data: StrPath,
    *,
    workers: int | None = None,
    cores: int = 1,
    progress: Progress = None,
    **settings: Setting,
) -> int:
    """Fills this machine's cache for training on `data` with these `settings`, as `train` takes
    them. Returns the number of pictures that it added."""
    with Listener(progress) as listener:
        source = str(Path(data).absolute())
        finder, missing = _native.FeatureFinder.for_run(source, as_text(settings), listener)
        if not missing:
            return 0
        found, added = _shared_out(missing, _Finder, finder.plan, workers, cores), 0
        for row in found.iter_rows():
            kept = finder.keep(row["entries"])
            if row["entries"] and not kept:
                raise FileError("the cache cannot be written. Free some space, or set PURR_CACHE")
            added += kept
            listener.progress("Finding features", added, len(missing))
        return added


def _shared_out(
    files: Sequence[str], worker: type, argument: object, workers: int | None, cores: int
) -> ray.data.Dataset:
    paths, size = pyarrow.table({"path": files}), max(FILES_A_BLOCK, len(files) // MOST_BLOCKS)
    blocks = [paths.slice(start, size) for start in range(0, len(files), size)]
    dataset = ray.data.from_arrow(blocks)
    most = workers or max(1, int(ray.cluster_resources().get("CPU", 1)) // cores)
    return dataset.map_batches(
        worker,
        fn_constructor_args=(argument, cores),
        batch_size=None,
        batch_format="pyarrow",
        compute=ray.data.ActorPoolStrategy(size=min(most, len(blocks))),
        num_cpus=cores,
    )


def _keep_to(cores: int) -> None:
    os.environ["RAYON_NUM_THREADS"] = str(cores)


class _Predictor:
    def __init__(self, model: Any, cores: int) -> None:
        _keep_to(cores)
        self.model: Model = ray.get(model) if isinstance(model, ray.ObjectRef) else model

    def __call__(self, block: pyarrow.Table) -> pyarrow.Table:
        def row(path: str, outcome: Prediction | Exception) -> dict[str, object]:
            if isinstance(outcome, Exception):
                return {"path": path, "error": str(outcome)}
            return vars(outcome) | {"probabilities": list(outcome.probabilities.values())}

        text, number = pyarrow.string(), pyarrow.float64()
        columns = {
            "path": text,
            "label": text,
            "probability": number,
            "probabilities": pyarrow.list_(number),
            "unfamiliar": pyarrow.bool_(),
            "labels": pyarrow.list_(text),
            "near_tie": text,
            "error": text,
        }
        outcomes = self.model._outcomes(block["path"].to_pylist(), progress=False)
        return pyarrow.Table.from_pylist([row(*one) for one in outcomes], pyarrow.schema(columns))


class _Finder:
    def __init__(self, plan: str, cores: int) -> None:
        _keep_to(cores)
        self.finder = _native.FeatureFinder(plan, Listener())

    def __call__(self, block: pyarrow.Table) -> Iterator[pyarrow.Table]:
        files = block["path"].to_pylist()
        for start in range(0, len(files), FILES_A_BLOCK):
            entries = self.finder.find(files[start : start + FILES_A_BLOCK], Listener())
            yield pyarrow.table({"entries": [entries]})
