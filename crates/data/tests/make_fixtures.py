"""Writes `fixtures/` with NumPy, h5py, pandas and Pillow, as their users would.

Everything in `grey/` holds one data set, and so does everything in `colour/`. The tests compute
both from the same formula. Run: python crates/data/tests/make_fixtures.py
"""

import gzip
import pickle
import shutil
from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image

Array = NDArray[Any]
Change = Callable[[Array], Array]

ROOT = Path(__file__).parent / "fixtures"
SIDE = 6
NAMES = np.array(["ant", "bee", "猫"])


def examples(first: int, count: int, channels: int) -> tuple[Array, Array]:
    """Smooth pictures that differ along every axis, and their labels."""
    n, y, x, c = np.ogrid[first : first + count, :SIDE, :SIDE, :channels]
    pixels = (7 * n + 13 * y + 5 * x + 40 * c).astype(np.uint8)
    labels = np.arange(first, first + count) % 3
    return (pixels[..., 0] if channels == 1 else pixels), labels


X, Y = examples(0, 8, 1)
TEST_X, TEST_Y = examples(8, 5, 1)
RGB, _ = examples(0, 8, 3)
TEST_RGB, _ = examples(8, 5, 3)


def place(name: str) -> Path:
    path = ROOT / name
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def write(name: str, content: bytes) -> None:
    packed = name.endswith(".gz")
    place(name).write_bytes(gzip.compress(content, mtime=0) if packed else content)


def npz(name: str, **arrays: Any) -> None:
    np.savez_compressed(place(f"{name}.npz"), **arrays)


def hdf5(name: str, arrays: dict[str, Any], **storage: Any) -> None:
    with h5py.File(place(name), "w") as file:
        for key, array in arrays.items():
            file.create_dataset(key, data=array, **storage)


def usual(pixels: Any = X, test: Any = TEST_X, labels: Change | None = None) -> dict[str, Any]:
    y, test_y = (Y, TEST_Y) if labels is None else (labels(Y), labels(TEST_Y))
    return {"x_train": pixels, "y_train": y, "x_test": test, "y_test": test_y}


def flat(pixels: Array) -> Array:
    return pixels.reshape(len(pixels), -1)


def one_hot(labels: Array) -> Array:
    return np.eye(3)[labels]


def idx(array: Array, code: int, dtype: str) -> bytes:
    shape = np.array(array.shape, ">u4").tobytes()
    return bytes([0, 0, code, array.ndim]) + shape + array.astype(dtype).tobytes()


def pixel_types_and_layouts() -> None:
    for dtype in ["u1", ">i2", "u4", "i8", "f2", ">f4", "f8"]:
        name = dtype.replace(">", "big-")
        npz(f"grey/type-{name}", **usual(X.astype(dtype), TEST_X.astype(dtype)))
    grey: dict[str, Change] = {
        "unit-f8": lambda x: x / 255,
        "unit-f4": lambda x: x.astype("f4") * np.float32(1 / 255),
        "16-bit": lambda x: x.astype("u2") * 257,
        "fortran": np.asfortranarray,
        "flat": flat,
        "columns": lambda x: flat(x).T,
        "nhwc": lambda x: x[..., None],
        "nchw": lambda x: x[:, None],
    }
    colour: dict[str, Change] = {
        "nhwc": lambda x: x,
        "nchw": lambda x: x.transpose(0, 3, 1, 2).copy(),
        "hwcn": lambda x: x.transpose(1, 2, 3, 0).copy(),
        "flat": flat,
        "flat-planes": lambda x: flat(x.transpose(0, 3, 1, 2)),
        "rgba": lambda x: np.concatenate([x, np.full_like(x[..., :1], 255)], 3),
    }
    for name, change in grey.items():
        npz(f"grey/{name}", **usual(change(X), change(TEST_X)))
    for name, change in colour.items():
        npz(f"colour/{name}", **usual(change(RGB), change(TEST_RGB)))


def label_forms() -> None:
    forms: dict[str, Change] = {
        "column": lambda y: y[:, None],
        "row": lambda y: y[None].astype("f4"),
        "one-hot": one_hot,
        "one-hot-columns": lambda y: one_hot(y).T.astype(bool),
    }
    for name, change in forms.items():
        npz(f"grey/labels-{name}", **usual(labels=change))
    npz("named/unicode", **usual(labels=lambda y: NAMES[y]))
    npz("named/bytes", **usual(labels=lambda y: np.char.encode(NAMES[y], "utf-8")))
    npz("named/objects", **usual(labels=lambda y: NAMES[y].astype(object)))
    npz("named/from-one", **usual(labels=lambda y: y + 1), class_names=NAMES)
    hdf5("named/text.h5", usual(labels=lambda y: NAMES[y].astype(object)))
    encoded = np.char.encode(NAMES, "utf-8")
    # The test file lists the same classes in another order.
    train = {"train_set_x": X, "train_set_y": Y, "list_classes": encoded}
    test = {
        "test_set_x": TEST_X,
        "test_set_y": 2 - TEST_Y,
        "list_classes": encoded[::-1],
    }
    hdf5("named/course/train_bugs.h5", train)
    hdf5("named/course/test_bugs.h5", test)


def containers() -> None:
    hdf5("grey/plain.h5", {"X_train": X, "Y_Train": Y, "XTest": TEST_X, "ytest": TEST_Y})
    groups = {"train/data": X / 255, "train/target": Y.astype(">i2")}
    groups |= {"test/data": TEST_X / 255, "test/target": TEST_Y}
    hdf5("grey/groups.hdf5", groups, compression="gzip", shuffle=True)
    with h5py.File(place("grey/user-block.h5"), "w", userblock_size=2048) as file:
        file.update(usual())
    hdf5("grey/half.h5", usual(X.astype("f2"), TEST_X.astype("f2")))
    np.savez(place("grey/positions.npz"), X, TEST_X, Y, TEST_Y)

    pairs = ((X / 255, Y), (np.asfortranarray(TEST_X / 255), TEST_Y))
    for protocol in range(2, 6):
        write(f"grey/protocol-{protocol}.pkl", pickle.dumps(pairs, protocol))
    numpy_1 = pickle.dumps(pairs, 3).replace(b"numpy._core", b"numpy.core")
    write("grey/numpy-1.pkl.gz", numpy_1)
    train = OrderedDict(images=list(X), labels=list(Y))
    test = {b"images": TEST_X.tolist(), b"labels": TEST_Y.tolist()}
    write("grey/lists.pickle", pickle.dumps({"train": train, "test": test}, 4))
    zipped = [list(zip(x, y.tolist(), strict=True)) for x, y in [(X, Y), (TEST_X, TEST_Y)]]
    write("grey/zipped.pkl", pickle.dumps(zipped, 4))
    dumps = [pickle.dumps(array, 4) for array in (X, Y, TEST_X, TEST_Y)]
    write("grey/four-dumps.pkl", b"".join(dumps))
    np.save(place("grey/dict.npy"), np.array(usual(), dtype=object))
    planes = [x.transpose(0, 3, 1, 2).copy().transpose(0, 2, 3, 1) for x in (RGB, TEST_RGB)]
    write("colour/transposed.pkl", pickle.dumps(usual(planes[0], planes[1]), 5))

    write("grey/idx/train-images-idx3-ubyte.gz", idx(X, 0x08, "u1"))
    write("grey/idx/train-labels-idx1-ubyte.gz", idx(Y, 0x08, "u1"))
    write("grey/idx/t10k-images-idx3-ubyte.gz", idx(TEST_X, 0x0D, ">f4"))
    write("grey/idx/t10k-labels-idx1-ubyte.gz", idx(TEST_Y, 0x0C, ">i4"))
    for name, array in usual().items():
        np.save(place(f"grey/npy/{name}.npy"), array)


def matlab(name: str, **arrays: Array) -> None:
    """As `save -v7.3` does: a line of text, then HDF5 with every array's axes reversed."""
    with h5py.File(place(f"matlab/{name}.mat"), "w", userblock_size=512) as file:
        for key, array in arrays.items():
            file[key] = np.atleast_2d(array).T
    with place(f"matlab/{name}.mat").open("r+b") as start:
        start.write(b"MATLAB 7.3 MAT-file, HDF5 schema 1.00 .".ljust(124) + b"\0\2IM")


def other_orders() -> None:
    matlab("hwn", x=X.transpose(1, 2, 0), y=Y)
    matlab("nhw", x=X, y=Y)
    matlab("flat", x=X.reshape(8, -1, order="F"), y=Y)
    matlab("hwcn", x=RGB.transpose(1, 2, 3, 0), y=Y)
    matlab("nhwc", x=RGB, y=Y)
    matlab("oblong", x=X[:, :4].transpose(1, 2, 0), y=Y)
    infrared = np.concatenate([RGB, 255 - RGB[..., :1]], 3)
    npz("fourth/infrared", x=infrared, y=Y)
    npz("fourth/infrared-planes", x=infrared.transpose(0, 3, 1, 2) / 255, y=Y)
    npz("fourth/padding", x=np.concatenate([RGB, 0 * RGB[..., :1]], 3), y=Y)
    cut_out = np.concatenate([RGB, np.full_like(RGB[..., :1], 255)], 3)
    cut_out[:, 0, :, 3] = 0
    npz("fourth/cut-out", x=cut_out, y=Y)


def tables() -> None:
    for part, x, y in [("train", X, Y), ("test", TEST_X, TEST_Y)]:
        rows = np.column_stack([y, flat(x)])
        np.savetxt(place(f"other/savetxt/{part}.txt"), rows, fmt="%.2e")
        frame = pd.DataFrame(flat(x)).assign(label=y)
        frame.to_csv(place(f"grey/pandas/{part}.csv"))
        frame = pd.DataFrame(flat(x) / 255).add_prefix("p")
        frame.insert(9, "insect", NAMES[y])
        text = frame.to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n")
        write(
            f"named/excel/{part}.csv.gz",
            f"Bugs;;\r\n\r\n{text};;\r\n".encode("utf-8-sig"),
        )


def mistakes() -> None:
    broken = X.astype("f4")
    broken[5, 1, 1] = np.nan
    npz("refused/nan", x=broken, y=Y)
    npz("refused/unequal", x=X, y=Y[:-1])
    npz("refused/no-examples", x=X[:0], y=Y[:0])
    npz("refused/two-pictures", front=X, back=255 - X, y=Y)
    npz("refused/two-labels", x=X, fine_labels=Y, coarse_labels=Y // 2)
    npz("refused/measurements", x=X, y=Y / 4)
    npz("refused/multi-hot", x=X, y=1 - one_hot(Y))
    npz("refused/complex", x=X.astype(complex), y=Y)
    npz("refused/new-class", **(usual() | {"y_test": TEST_Y + 1}))
    write("refused/protocol-0.pkl", pickle.dumps((X, Y), 0))
    with h5py.File(place("refused/huge.h5"), "w") as file:
        file.create_dataset("x", (10**9, 28, 28), "u1", chunks=(1, 28, 28))
    with h5py.File(place("refused/loop.h5"), "w") as file:
        file.create_group("inner")["outer"] = file
    with h5py.File(place("other/8-gb.h5"), "w") as file:
        file.create_dataset("x", (10**7, 28, 28), "u1", chunks=(1000, 28, 28))
    npz("other/standardized", x=((X - 70.0) / 30).astype("f4"), y=Y * 5 - 3)
    npz("other/precise", x=(X + 0.25) / 255, y=Y)
    npz("other/dark-test", **usual(test=TEST_X % 2))


def pictures() -> None:
    """One picture in every format, and what Pillow makes of each, as PNG."""
    y, x = np.mgrid[:40, :56]
    waves = [np.sin(x / 7), np.cos(y / 5), np.sin((x + y) / 9)]
    picture = Image.fromarray((127 + 100 * np.dstack(waves)).astype(np.uint8))
    translucent = picture.copy()
    translucent.putalpha(Image.fromarray((4 * x).astype(np.uint8)))
    deep = Image.fromarray(np.asarray(picture.convert("L")).astype(np.uint16) * 257)
    cases: dict[str, tuple[Image.Image, dict[str, Any]]] = {
        "baseline.jpg": (picture, {"subsampling": 0}),
        "progressive.jpg": (picture, {"progressive": True}),
        "grey.jpg": (picture.convert("L"), {}),
        "cmyk.jpg": (picture.convert("CMYK"), {}),
        "palette.png": (picture.quantize(16), {}),
        "alpha.png": (translucent, {}),
        "16-bit.png": (deep, {}),
        "lossy.webp": (picture, {}),
        "palette.gif": (picture.quantize(16), {}),
        "palette.bmp": (picture.quantize(16), {}),
        "lzw.tiff": (picture.convert("L"), {"compression": "tiff_lzw"}),
    }
    for name, (image, settings) in cases.items():
        image.save(place(f"pictures/{name}"), **settings)
        decoded = picture.convert("L") if image is deep else Image.open(ROOT / "pictures" / name)
        white = Image.new("RGBA", picture.size, "white")
        opaque = Image.alpha_composite(white, decoded.convert("RGBA")).convert("RGB")
        opaque.resize((14, 10), Image.Resampling.BICUBIC).save(place(f"pillow/{name}.png"))

    noise = np.random.default_rng(0).integers(0, 256, (30, 44, 3), np.uint8)
    source = Image.fromarray(noise)
    source.save(place("pillow/noise.png"))
    cropped = source.resize((8, 8), Image.Resampling.BICUBIC, box=(10, 3, 34, 27))
    cropped.save(place("pillow/noise-cropped.png"))
    source.convert("L").save(place("pillow/noise-grey.png"))


def main() -> None:
    shutil.rmtree(ROOT, ignore_errors=True)
    pixel_types_and_layouts()
    label_forms()
    containers()
    other_orders()
    tables()
    mistakes()
    pictures()


if __name__ == "__main__":
    main()
