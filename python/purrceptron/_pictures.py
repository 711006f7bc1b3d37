"""Paths, bytes, Pillow images and NumPy arrays, as the native half takes them."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from typing import TYPE_CHECKING, Any, TypeAlias

from purrceptron._errors import DataError
from purrceptron._native import Pictures, find_pictures
from purrceptron._progress import Listener

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from PIL.Image import Image

Picture: TypeAlias = "str | os.PathLike[str] | bytes | bytearray | Image | NDArray[Any]"

HELD_AT_ONCE = 64
"""Pictures in memory are copied, so only so many are taken from an iterator at a time."""
CHANNELS = (1, 3, 4)


def in_groups(pictures: Picture | Iterable[Picture], listener: Listener) -> Iterator[Pictures]:
    """Neighbours of one kind go together, so that they are classified in batches."""
    items: Any = [pictures] if _kind(pictures) else pictures
    if not isinstance(items, Iterable):
        raise TypeError(_no_picture(items))
    for kind, run in groupby(enumerate(items), lambda item: _kind(item[1])):
        if kind == "path":
            yield from _of_paths((os.fspath(path) for _, path in run), listener)
            continue
        while some := list(islice(run, HELD_AT_ONCE)):
            if kind is None:
                raise TypeError(_no_picture(some[0][1]))
            if kind == "array":
                yield from _of_arrays([array for _, array in some], listener)
            else:
                encode: Any = bytes if kind == "bytes" else _encoded
                yield Pictures.of_encoded([(f"{kind}#{at}", encode(one)) for at, one in some])


def _kind(item: object) -> str | None:
    if isinstance(item, str | os.PathLike):
        return "path"
    if isinstance(item, bytes | bytearray):
        return "bytes"
    # Neither library is imported for a caller who does not use it.
    for kind, module, name in ("image", "PIL.Image", "Image"), ("array", "numpy", "ndarray"):
        if isinstance(item, getattr(sys.modules.get(module), name, ())):
            return None if kind == "array" and _holds_objects(item) else kind
    return None


def _holds_objects(array: Any) -> bool:
    """A column of paths or of images, rather than pixels."""
    return array.dtype.kind in "OUT"


def _no_picture(item: object) -> str:
    return f"{type(item).__name__} is no picture. Give paths, bytes, Pillow images or NumPy arrays"


def _of_paths(paths: Iterable[str], listener: Listener) -> Iterator[Pictures]:
    for are_pictures, run in groupby(paths, Pictures.is_one):
        if are_pictures:
            yield Pictures.of_files(list(run))
            continue
        for path in run:
            files = find_pictures(path, listener)
            yield Pictures.of_files(files) if files else Pictures.of_data(path, listener)


def _encoded(image: Any) -> bytes:
    """Its own file while Pillow has not decoded that, and else an uncompressed one."""
    from PIL import ImageOps

    is_untouched = getattr(image, "tile", None) and not getattr(image, "decoderconfig", None)
    if is_untouched and image.fp and image.tell() == 0 and image.format in ("JPEG", "MPO", "PNG"):
        image.fp.seek(0)
        return image.fp.read()
    profile, file = image.info.get("icc_profile"), io.BytesIO()
    image = ImageOps.exif_transpose(image)
    if image.has_transparency_data:
        image = image.convert("RGBA")
    elif image.mode not in ("L", "RGB", "CMYK", "I;16", "F"):
        image = image.convert("F" if image.mode.startswith("I") else "RGB")
    image.save(file, "TIFF", compression="raw", icc_profile=profile)
    return file.getvalue()


def _of_arrays(arrays: list[NDArray[Any]], listener: Listener) -> Iterator[Pictures]:
    import numpy as np

    batches = (array[None] if _is_one_picture(array.shape) else array for array in arrays)
    for _, run in groupby(batches, lambda batch: (batch.shape[1:], batch.dtype)):
        alike = list(run)
        batch = alike[0] if len(alike) == 1 else np.concatenate(alike)
        if batch.ndim not in (3, 4) or 0 in batch.shape[1:]:
            raise DataError(f"an array of {batch.shape} is no picture. Give it a height and width")
        height, width, channels = (*batch.shape[1:], 1)[:3]
        if batch.dtype == np.uint8 and channels in (1, 3):
            yield Pictures.of_levels("array", batch.tobytes(), (height, width, channels))
        elif len(batch):
            yield _as_a_file(batch, listener)


def _is_one_picture(shape: tuple[int, ...]) -> bool:
    has_channels = len(shape) == 3 and (shape[2] in CHANNELS or shape[0] in CHANNELS)
    return len(shape) == 2 or has_channels


def _as_a_file(batch: NDArray[Any], listener: Listener) -> Pictures:
    """The command's reader works out the scale and the layout."""
    from pathlib import Path
    from tempfile import TemporaryDirectory

    import numpy as np

    with TemporaryDirectory() as folder:
        path = Path(folder) / "array.npy"
        np.save(path, batch)
        return Pictures.of_data(str(path), listener)
