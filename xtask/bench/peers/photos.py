"""Picture files to arrays, by Pillow at its fastest: draft mode, and a thread for each core."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from math import ceil
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

BACKBONE_SIDE = 224
BACKBONE_CROP = 0.875


def read_photo(path: str | Path, side: int, crop: float | None) -> NDArray[np.uint8]:
    """All of the picture, or the centre square that is `crop` times its shorter side."""
    with Image.open(path) as image:
        least = ceil(side / (crop or 1))
        image.draft("RGB", (least, least))
        ImageOps.exif_transpose(image, in_place=True)
        box = None
        if crop:
            kept = crop * min(image.size)
            left, top = (image.width - kept) / 2, (image.height - kept) / 2
            box = (left, top, left + kept, top + kept)
        colour = image if image.mode == "RGB" else image.convert("RGB")
        return np.asarray(colour.resize((side, side), Image.Resampling.BICUBIC, box))


def read_photos(
    paths: Sequence[str | Path], side: int = BACKBONE_SIDE, crop: float | None = BACKBONE_CROP
) -> NDArray[np.uint8]:
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        return np.stack(list(threads.map(partial(read_photo, side=side, crop=crop), paths)))


def list_classes(folder: str | Path) -> tuple[list[Path], NDArray[np.int64]]:
    """The files in a folder of class folders, and their labels."""
    paths = sorted(Path(folder).glob("*/*"))
    return paths, np.unique([path.parent.name for path in paths], return_inverse=True)[1]
