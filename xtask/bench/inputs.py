"""Finds the real data sets, and makes the others from them, once."""

import gzip
import os
import pickle
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image, ImageOps

from bench import sets
from bench.peers.photos import BACKBONE_CROP, BACKBONE_SIDE, list_classes, read_photos

ROOT = Path(__file__).resolve().parents[2]
FOLDER = ROOT / "target" / "bench"
SHARED = ROOT.parent / "shared"
NAMED_SETS = {
    "cat": "train_catvnoncat.h5",
    "mnist": "mnist.pkl.gz",
    "fashion-mnist": "train-images-idx3-ubyte.gz",
}
DEBIAN_FASHION_MNIST = "/usr/share/datasets/fashion-mnist"


def named_file(name: str) -> Path:
    """A named set's first file."""
    folders = [ROOT / "datasets", os.environ.get("PURR_DATA_MIRROR"), DEBIAN_FASHION_MNIST]
    for folder in filter(None, folders):
        for path in Path(folder).rglob(NAMED_SETS[name]):
            return path
    raise FileNotFoundError(f"no {NAMED_SETS[name]} in datasets/; `purr show {name}` fetches it")


def source(data: str | Path) -> Path:
    """What a peer opens where purr is given `data`."""
    if data not in NAMED_SETS:
        return Path(data)
    path = named_file(str(data))
    return path.parent if data == "fashion-mnist" else path


def shared(name: str) -> Path:
    """A folder of real pictures, which may not be kept in the repository."""
    return (SHARED / name).resolve(strict=True)


def made(name: str, make: Callable[[Path], object]) -> Path:
    """The file or folder that `make` writes. A later call finds it there, whole."""
    path = FOLDER / "inputs" / name
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        with TemporaryDirectory(dir=FOLDER) as temporary:
            make(Path(temporary) / name)
            shutil.move(Path(temporary) / name, path)
    return path


def ten_times_cat() -> Path:
    """Each training picture in ten positions, so that no two are the same."""

    def make(path: Path) -> None:
        cat = sets.load(source("cat"))
        moves = [(down, right) for down in (0, 3) for right in (-4, -2, 0, 2, 4)]
        pixels = np.concatenate([np.roll(cat.train.pixels, move, axis=(1, 2)) for move in moves])
        sets.Dataset(sets.Split(pixels, np.tile(cat.train.labels, 10)), cat.test).save(path)

    return made("cat-10x.npz", make)


def few_digits() -> Path:
    """The start of each of MNIST's splits, in MNIST's own format."""

    def make(path: Path) -> None:
        splits = zip(sets.read_mnist_pickle(source("mnist")), (300, 50, 50), strict=True)
        few = tuple((pixels[:count], labels[:count]) for (pixels, labels), count in splits)
        path.write_bytes(gzip.compress(pickle.dumps(few)))

    return made("few-digits.pkl.gz", make)


def clothes(side: int, channels: int, examples: int) -> Path:
    """Fashion-MNIST at another size. In colour, each picture gets a random tint."""

    def make(path: Path) -> None:
        fashion, random = sets.load(source("fashion-mnist")), np.random.default_rng(0)
        nearest = np.arange(side) * 28 // side

        def redraw(split: sets.Split, count: int) -> sets.Split:
            resized = split.pixels[:count, nearest][:, :, nearest]
            tints = random.uniform(0.6, 1, (count, 1, 1, channels)).astype(np.float32)
            return sets.split((resized * tints).astype(np.uint8, order="C"), split.labels[:count])

        sets.Dataset(redraw(fashion.train, examples), redraw(fashion.test, 100)).save(path)

    return made(f"clothes-{side}x{side}x{channels}-{examples}.npz", make)


def many_clothes(examples: int) -> Path:
    """Fashion-MNIST, and its mirror images where that is not enough."""

    def make(path: Path) -> None:
        fashion = sets.load(source("fashion-mnist")).train
        pixels = np.concatenate([fashion.pixels, fashion.pixels[:, :, ::-1]])
        np.savez(path, images=pixels[:examples], labels=np.tile(fashion.labels, 2)[:examples])

    return made(f"clothes-{examples}.npz", make)


def flowers(name: str, count: int, save: Callable[[Path, Path], None]) -> Path:
    """A folder of class folders, for which `save` remakes `count` of the flower photos."""

    def make(folder: Path) -> None:
        paths, _ = list_classes(shared("flowers") / "train")
        for path in paths[:: len(paths) // count][:count]:
            (folder / path.parent.name).mkdir(parents=True, exist_ok=True)
            save(path, folder / path.parent.name / path.name)

    return made(name, make)


def backbone_pictures() -> Path:
    """Their centre crop needs no resizing, so every program gets the same pixels."""

    def save(photo: Path, path: Path) -> None:
        [pixels] = read_photos([photo], round(BACKBONE_SIDE / BACKBONE_CROP), crop=1)
        Image.fromarray(pixels).save(path.with_suffix(".png"))

    return flowers("flowers-256", 40, save)


def backbone_array(passes: int) -> Path:
    """The same pictures, so many times over, with nothing left to decode or to resize."""

    def make(path: Path) -> None:
        files, labels = list_classes(backbone_pictures())
        images = np.concatenate([read_photos(files)] * passes)
        np.savez(path, images=images, labels=np.tile(labels, passes))

    return made(f"flowers-224-{passes}.npz", make)


def distinct_photos(count: int) -> Path:
    """Four of each photo: as it is, mirrored, and both less a border. No two have equal pixels."""

    def save(photo: Path, path: Path) -> None:
        whole = Image.open(photo).convert("RGB")
        trimmed = ImageOps.crop(whole, 8)
        for number, view in enumerate([whole, trimmed, *map(ImageOps.mirror, (whole, trimmed))]):
            view.save(path.with_name(f"{path.stem}-{number}.jpg"), quality=90)

    return flowers(f"flowers-{count}-distinct", count // 4, save)


def twelve_megapixel_photos() -> Path:
    """Enlarged, with a sensor's noise, so that the files are as large as a phone's."""
    random = np.random.default_rng(0)

    def save(photo: Path, path: Path) -> None:
        pixels = np.asarray(Image.open(photo).convert("RGB").resize((4000, 3000)))
        noise = random.integers(-6, 7, (3000, 4000, 1), np.int16)
        Image.fromarray((pixels + noise).clip(0, 255).astype(np.uint8)).save(path, quality=92)

    return flowers("flowers-12mp", 25, save)


def five_a_class(folder: Path, seed: int) -> Path:
    """Five of each class's training pictures, drawn at random."""

    def make(target: Path) -> None:
        random = np.random.default_rng(seed)
        for source in sorted((folder / "train").iterdir()):
            (target / source.name).mkdir(parents=True)
            files = sorted(source.iterdir())
            for index in random.permutation(len(files))[:5]:
                shutil.copyfile(files[index], target / source.name / files[index].name)

    return made(f"{folder.name}-five-{seed}", make)


def panoramas() -> Path:
    """Grey pictures five times as wide as high, with a daisy or a tulip at one end."""

    def make(folder: Path) -> None:
        for name in ("daisy", "tulips"):
            for index, photo in enumerate(sorted((shared("flowers") / "train" / name).iterdir())):
                panorama = Image.new("RGB", (1000, 200), "grey")
                panorama.paste(Image.open(photo).resize((200, 200)), (index % 2 * 800, 0))
                path = folder / ("train" if index < 30 else "test") / name / photo.name
                path.parent.mkdir(parents=True, exist_ok=True)
                panorama.save(path)

    return made("panoramas", make)


def case(name: str) -> Path:
    """One of the small folders that the shared script writes."""

    def make(folder: Path) -> None:
        subprocess.run([sys.executable, SHARED / "make_cases.py", folder], check=True)

    return made("cases", make) / name


def with_wrong_labels(folder: Path, share: float) -> Path:
    """The training pictures, with that share in another class's folder and named `wrong-…`."""

    def make(target: Path) -> None:
        random, (paths, _) = np.random.default_rng(0), list_classes(folder / "train")
        classes = sorted({path.parent.name for path in paths})
        wrong = set(random.permutation(len(paths))[: round(share * len(paths))])
        for index, path in enumerate(paths):
            shift = random.integers(1, len(classes)) if index in wrong else 0
            label = classes[(classes.index(path.parent.name) + shift) % len(classes)]
            (target / label).mkdir(parents=True, exist_ok=True)
            name = f"{'wrong' if shift else 'right'}-{index}{path.suffix}"
            shutil.copyfile(path, target / label / name)

    return made(f"{folder.name}-wrong-{share}", make)


def many_files(count: int) -> Path:
    """Class folders of 32x32 Fashion-MNIST pictures, each on a random backdrop of its own."""

    def make(folder: Path) -> None:
        fashion, random = sets.load(source("fashion-mnist")).train, np.random.default_rng(0)
        for label in np.unique(fashion.labels):
            (folder / str(label)).mkdir(parents=True)
        for index in range(count):
            pixels = random.integers(0, 90, (8, 8, 3), np.uint8).repeat(4, 0).repeat(4, 1)
            pixels[2:30, 2:30] += fashion.pixels[index % 60_000].reshape(28, 28, 1) // 2
            path = folder / str(fashion.labels[index % 60_000]) / f"{index}.bmp"
            Image.fromarray(pixels).save(path)

    return made(f"files-{count}", make)
