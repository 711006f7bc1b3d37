"""Train a classifier of your own pictures, and use it. The answers are the `purr` command's."""

from purrceptron._errors import (
    DataError,
    DataWarning,
    Error,
    FileError,
    MissingFileError,
    ModelError,
    SettingError,
)
from purrceptron._model import Model, Prediction, load, train
from purrceptron._native import VERSION

__version__ = VERSION
__all__ = [
    "DataError",
    "DataWarning",
    "Error",
    "FileError",
    "MissingFileError",
    "Model",
    "ModelError",
    "Prediction",
    "SettingError",
    "load",
    "train",
]
