"""Reads a data set with the library that a Python user would choose. Imports are not timed."""

import pickle
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import h5py
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bench.peers import serve
from bench.peers.photos import list_classes, read_photos
from bench.sets import read_idx, read_mnist_pickle

Arrays = tuple[NDArray[Any], NDArray[Any]]


def hdf5(path: Path) -> Arrays:
    with h5py.File(path) as file:
        return file["images"][:], file["labels"][:]


def npz(path: Path) -> Arrays:
    with np.load(path) as file:
        return file["images"], file["labels"]


def pickled(path: Path) -> Arrays:
    with path.open("rb") as file:
        return pickle.load(file)


def idx(path: Path) -> Arrays:
    pixels, labels = map(read_idx, sorted(path.iterdir()))
    return pixels, labels


def csv_by_pandas(path: Path, engine: str) -> Arrays:
    table = pd.read_csv(path, dtype=np.uint8, engine=engine).to_numpy()
    return table[:, 1:], table[:, 0]


def csv_by_numpy(path: Path) -> Arrays:
    table = np.loadtxt(path, np.uint8, delimiter=",", skiprows=1)
    return table[:, 1:], table[:, 0]


def photos(path: Path, side: int) -> Arrays:
    paths, labels = list_classes(path)
    return read_photos(paths, side, crop=None), labels


READERS: dict[str, Callable[..., Arrays]] = {
    "hdf5": hdf5,
    "npz": npz,
    "pickle": pickled,
    "mnist": lambda path: read_mnist_pickle(path)[0],
    "idx": idx,
    "pandas": partial(csv_by_pandas, engine="c"),
    "pyarrow": partial(csv_by_pandas, engine="pyarrow"),
    "loadtxt": csv_by_numpy,
    "photos": photos,
}


def first_step(pixels: NDArray[Any], labels: NDArray[Any]) -> list[float]:
    """The direction of softmax regression's first step, which every pixel and label bears on."""
    rows = pixels.reshape(len(pixels), -1)
    sums = np.stack([rows[labels == name].sum(axis=0, dtype=float) for name in np.unique(labels)])
    step = (sums - sums.mean(axis=0)).ravel()
    return (step / np.linalg.norm(step)).tolist()


def read(reader: str, path: str, **options: int) -> dict[str, object]:
    start = perf_counter()
    pixels, labels = READERS[reader](Path(path), **options)
    seconds = perf_counter() - start
    return {"seconds": seconds, "examples": len(labels), "first step": first_step(pixels, labels)}


if __name__ == "__main__":
    serve(read)
