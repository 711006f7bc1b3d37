"""Labelled pictures in memory, read from the files that purr reads."""

import gzip
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Split(NamedTuple):
    pixels: NDArray[np.uint8]
    """`[examples, height, width, channels]`"""
    labels: NDArray[np.int64]


@dataclass(frozen=True)
class Dataset:
    train: Split
    test: Split
    validation: Split | None = None
    divisor: float = 255.0

    @property
    def classes(self) -> int:
        return int(self.train.labels.max()) + 1

    @property
    def shape(self) -> tuple[int, int, int]:
        _, height, width, channels = self.train.pixels.shape
        return height, width, channels

    def save(self, path: Path) -> None:
        train, test = self.train, self.test
        np.savez(
            path, x_train=train.pixels, y_train=train.labels, x_test=test.pixels, y_test=test.labels
        )


def read_idx(path: Path) -> NDArray[np.uint8]:
    """An IDX file of bytes, gzipped or not."""
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    rank = data[3]
    shape = np.frombuffer(data, ">u4", rank, offset=4)
    return np.frombuffer(data, np.uint8, offset=4 + 4 * rank).reshape(shape)


def read_mnist_pickle(path: Path) -> list[tuple[NDArray[np.float32], NDArray[np.int64]]]:
    with gzip.open(path) as file:
        return pickle.load(file, encoding="latin1")


def split(pixels: Any, labels: Any) -> Split:
    pictures = np.asarray(pixels, np.uint8)
    return Split(pictures.reshape(*pictures.shape[:3], -1), np.asarray(labels, np.int64))


def load(source: str | Path) -> Dataset:
    """MNIST's pickle, the cat's training file, a folder of IDX files, or a saved `Dataset`."""
    path = Path(source)
    match path.suffix:
        case ".gz":
            train, validation, test = (
                split(np.multiply(pixels, 256, out=pixels).reshape(-1, 28, 28), labels)
                for pixels, labels in read_mnist_pickle(path)
            )
            return Dataset(train, test, validation, divisor=256.0)
        case ".h5":
            import h5py

            def read(part: str) -> Split:
                with h5py.File(path.with_name(path.name.replace("train", part))) as file:
                    return split(file[f"{part}_set_x"][:], file[f"{part}_set_y"][:])

            return Dataset(read("train"), read("test"))
        case ".npz":
            arrays = np.load(path)
            train, test = (split(arrays[f"x_{p}"], arrays[f"y_{p}"]) for p in ("train", "test"))
            return Dataset(train, test)
        case _:
            train, test = (
                split(*map(read_idx, sorted(path.glob(f"{part}-*-ubyte.gz"))))
                for part in ("train", "t10k")
            )
            return Dataset(train, test)
