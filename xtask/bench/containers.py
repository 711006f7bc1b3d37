"""MNIST's 70,000 pictures, written in each kind of file that purr reads."""

import gzip
import pickle
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from bench import inputs, sets


@cache
def mnist() -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    dataset = sets.load(inputs.source("mnist"))
    splits = [split for split in (dataset.train, dataset.validation, dataset.test) if split]
    pixels = np.concatenate([split.pixels[..., 0] for split in splits])
    return pixels, np.concatenate([split.labels for split in splits]).astype(np.uint8)


def arrays(copies: int) -> dict[str, Any]:
    pixels, labels = mnist()
    return {"images": np.tile(pixels, (copies, 1, 1)), "labels": np.tile(labels, copies)}


def hdf5(path: Path, copies: int, compression: str | None = None) -> None:
    with h5py.File(path, "w") as file:
        for name, array in arrays(copies).items():
            file.create_dataset(name, data=array, compression=compression)


def pickled(path: Path, copies: int) -> None:
    with path.open("wb") as file:
        pickle.dump(tuple(arrays(copies).values()), file)


def idx(folder: Path, copies: int, gzipped: bool = False) -> None:
    folder.mkdir()
    for name, array in arrays(copies).items():
        header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
        path, data = folder / f"train-{name}-idx{array.ndim}-ubyte", header + array.tobytes()
        if gzipped:
            path, data = path.with_suffix(".gz"), gzip.compress(data, compresslevel=6)
        path.write_bytes(data)


def csv(path: Path, copies: int) -> None:
    pixels, labels = mnist()
    table = np.column_stack([labels, pixels.reshape(len(pixels), -1)])
    digits = [str(value) for value in range(256)]
    body = "".join(",".join([digits[value] for value in row.tobytes()]) + "\n" for row in table)
    with path.open("w") as file:
        file.write(",".join(["label", *(f"pixel{index}" for index in range(784))]) + "\n")
        file.writelines([body] * copies)


WRITERS: dict[str, Callable[[Path, int], None]] = {
    "plain.h5": hdf5,
    "gzipped.h5": partial(hdf5, compression="gzip"),
    "plain.npz": lambda path, copies: np.savez(path, **arrays(copies)),
    "deflated.npz": lambda path, copies: np.savez_compressed(path, **arrays(copies)),
    "plain.pkl": pickled,
    "plain-idx": idx,
    "gzipped-idx": partial(idx, gzipped=True),
    "plain.csv": csv,
}


def file(name: str) -> Path:
    return inputs.made(name, lambda path: WRITERS[name](path, 1))
