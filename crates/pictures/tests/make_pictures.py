"""Writes `fixtures/`: one small picture in many kinds of file, and what each should look like.

A file's `.expected.png` is what another decoder makes of it. The rest should give `plain.png`, or
`grey.png` if they are grey. Needs NumPy, Pillow, pillow-heif, tifffile and imagecodecs.
Run: python crates/pictures/tests/make_pictures.py
"""

import io
import shutil
import struct
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import pillow_heif
import tifffile
from PIL import Image, ImageCms, ImageOps

OUT = Path(__file__).parent / "fixtures"
ORIENTATION = 0x0112


def waves(width: int, height: int) -> Any:
    """Smooth colours that reach from 0 to 255, and look different whichever way they are turned."""
    y, x = np.mgrid[0 : 1 : height * 1j, 0 : 1 : width * 1j]
    light = np.sin(5 * x + 1) + np.sin(4 * y + 3 * x * y)
    colours = np.stack([light + x, light + y, light - x * y], axis=-1)
    return np.round((colours - colours.min()) / np.ptp(colours) * 255).astype("u1")


def stretched(values: Any) -> Any:
    return np.round((values - values.min()) / np.ptp(values) * 255).astype("u1")


COLOUR = waves(21, 18)
GREY = stretched(COLOUR[..., 0])
RAMP = np.broadcast_to(np.linspace(0, 255, 21).astype("u1"), GREY.shape)


def expect(path: Path, picture: Image.Image) -> None:
    white = Image.new("RGBA", picture.size, "white")
    opaque = Image.alpha_composite(white, picture.convert("RGBA")).convert("RGB")
    opaque.save(f"{path}.expected.png", optimize=True, icc_profile=None)


def expect_as_pillow(path: Path) -> None:
    expect(path, ImageOps.exif_transpose(Image.open(path)))


def tiffs(out: Path) -> None:
    def write(name: str, values: Any, photometric: str, **options: Any) -> Path:
        path = out / f"{name}.tif"
        options = {"compression": "zlib", "metadata": None} | options
        tifffile.imwrite(path, values, photometric=photometric, **options)
        return path

    def deep(values: Any, low: float, high: float, kind: str) -> Any:
        return (low + values / 255 * (high - low)).astype(kind)

    grey = "minisblack"
    write("grey-float16", deep(GREY, 0, 1, "f2"), grey)
    write("grey-float32", deep(GREY, -0.5, 41, "f4"), grey, predictor=True)
    write("grey-float64", deep(GREY, 280, 310, "f8"), grey)
    write("grey-signed", deep(GREY, -1000, 3000, "i2"), grey, byteorder=">")
    write("grey-32-bit", deep(GREY, 0, 3e6, "u4"), grey)
    write("grey-inverted", deep(255 - GREY, 0, 65535, "u2"), "miniswhite")
    write("grey-big", deep(GREY, 0, 4095, "u2"), grey, bigtiff=True, byteorder=">")
    packed: dict[str, Any] = {"compression": None}
    write("grey-packed-12", deep(GREY, 0, 4095, "u2"), grey, bitspersample=12, **packed)
    write("colour-packed-10", deep(COLOUR, 0, 1023, "u2"), "rgb", bitspersample=10, **packed)
    write("colour-big", COLOUR, "rgb", bigtiff=True, tile=(16, 16))
    write("colour-float", deep(COLOUR, 0, 1, "f4"), "rgb")
    write("colour-turned", np.rot90(COLOUR), "rgb", extratags=[(ORIENTATION, "H", 1, 6, True)])

    four = np.dstack([COLOUR, RAMP])
    infrared: dict[str, Any] = {"extrasamples": ["unspecified"]}
    write("colour-infrared", four, "rgb", predictor=True, **infrared)
    planes = np.moveaxis(four, -1, 0)
    write("colour-infrared-planes", planes, "rgb", planarconfig="separate", **infrared)
    write("colour-satellite", deep(four, 0, 10_000, "u2"), grey, planarconfig="contig")
    # The tag that describes the fourth band becomes one that means nothing.
    path = write("colour-infrared-untagged", four, "rgb", **infrared)
    tag, nothing = (struct.pack("<HH", number, 3) for number in (338, 65000))
    path.write_bytes(path.read_bytes().replace(tag, nothing))

    path = write("grey-4-bit", GREY >> 4, grey, bitspersample=4, **packed)
    expect(path, Image.fromarray((GREY >> 4) * 17))
    opacity: dict[str, Any] = {"extrasamples": ["unassalpha"]}
    expect_as_pillow(write("opacity", four, "rgb", **opacity))
    expect_as_pillow(write("grey-opacity", np.dstack([GREY, RAMP]), grey, **opacity))
    multiplied = np.dstack([np.round(COLOUR * (RAMP[..., None] / 255)).astype("u1"), RAMP])
    expect_as_pillow(write("premultiplied", multiplied, "rgb", extrasamples=["assocalpha"]))
    expect_as_pillow(write("jpeg-ycbcr", COLOUR, "rgb", compression="jpeg", tile=(16, 16)))
    picture = Image.fromarray(COLOUR)
    for name, converted, options in [
        ("palette", picture.quantize(40), {"compression": "tiff_lzw"}),
        ("jpeg-rgb", picture, {"compression": "jpeg"}),
        ("fax", picture.convert("1"), {"compression": "group4"}),
        ("inks", picture.convert("CMYK"), {"compression": "tiff_lzw"}),
    ]:
        converted.save(out / f"{name}.tif", **options)
        expect_as_pillow(out / f"{name}.tif")


def heifs(out: Path) -> None:
    def save(name: str, picture: Image.Image, **options: Any) -> None:
        picture.save(out / name, quality=70, **options)
        expect_as_pillow(out / name)

    picture = Image.fromarray(waves(40, 24))
    for suffix in ("heic", "avif"):
        for value in range(1, 9) if suffix == "heic" else (1, 7):
            exif = Image.Exif()
            exif[ORIENTATION] = value
            save(f"turn-{value}.{suffix}", picture, exif=exif.tobytes())
        save(f"odd-size.{suffix}", Image.fromarray(waves(37, 23)))
        save(f"grey.{suffix}", picture.convert("L"))
        save(f"opacity.{suffix}", Image.fromarray(np.dstack([COLOUR, RAMP])))
    save("grid.heic", Image.fromarray(waves(100, 70)), tile_size=64)
    save("444.heic", picture, chroma=444)
    save("video-range.heic", picture, matrix_coefficients=1, full_range_flag=0)
    save("video-range.avif", picture, range="limited", subsampling="4:2:2")
    save("premultiplied.avif", Image.fromarray(np.dstack([COLOUR, RAMP])), alpha_premultiplied=True)

    words = np.asarray(picture).astype("u2") * 257
    pillow_heif.from_bytes("RGB;16", picture.size, words.tobytes()).save(out / "10-bit.heic")
    (out / "10-bit.avif").write_bytes(imagecodecs.avif_encode(words >> 6, 80, bitspersample=10))
    (out / "lossless.avif").write_bytes(imagecodecs.avif_encode(COLOUR))
    for name in ("10-bit.heic", "10-bit.avif", "lossless.avif"):
        expect_as_pillow(out / name)


def icc(space: bytes, tag: bytes, data: bytes) -> bytes:
    """A version 2 colour profile with one tag."""
    kind = b"prtrCMYKLab " if space == b"CMYK" else b"mntr" + space + b"XYZ "
    white = struct.pack(">3I", 0xF6D6, 0x10000, 0xD32D)
    header = struct.pack(">I4xI12s12x4s28x12s48x", 144 + len(data), 2 << 24, kind, b"acsp", white)
    return header + struct.pack(">I4sII", 1, tag, 144, len(data)) + data


def printer() -> bytes:
    """A profile in which each ink darkens and tints the paper by an amount of its own."""
    inks = np.indices((2,) * 4).reshape(4, -1).T
    tints = np.array([[-70, -20, -25], [-80, 40, -5], [-20, -5, 45], [-85, 0, 0]])
    lab = (([255, 128, 128] + inks @ tints) * 256).astype(">u2").tobytes()
    identity, line = (np.eye(3) * 0x10000).astype(">u4").tobytes(), b"\0\0\xff\xff"
    sizes = struct.pack(">4s4x3Bx36s2H", b"mft2", 4, 3, 2, identity, 2, 2)
    return icc(b"CMYK", b"A2B0", sizes + line * 4 + lab + line * 3)


def profiles(out: Path) -> None:
    """Pictures with odd colour profiles, converted by Little CMS."""
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB"))
    swapped = srgb.tobytes().replace(b"rXYZ", b"????").replace(b"bXYZ", b"rXYZ")
    swapped = swapped.replace(b"????", b"bXYZ")
    linear = icc(b"GRAY", b"kTRC", struct.pack(">4s4xIH2x", b"curv", 1, 0x100))
    for name, mode, profile, suffixes in [
        ("swapped", "RGB", swapped, ["jpg", "png", "webp", "tif", "heic", "avif"]),
        ("linear", "L", linear, ["png"]),
        ("printed", "CMYK", printer(), ["jpg", "tif"]),
    ]:
        for path in (out / f"{name}.{suffix}" for suffix in suffixes):
            Image.fromarray(waves(40, 24)).convert(mode).save(path, icc_profile=profile)
            intent = ImageCms.Intent.RELATIVE_COLORIMETRIC
            source = Image.open(path), io.BytesIO(profile)
            converted = ImageCms.profileToProfile(*source, srgb, intent, "RGB")
            assert converted
            expect(path, converted)


if __name__ == "__main__":
    pillow_heif.register_heif_opener()
    shutil.rmtree(OUT, ignore_errors=True)
    for write_folder in (tiffs, heifs, profiles):
        (OUT / write_folder.__name__).mkdir(parents=True)
        write_folder(OUT / write_folder.__name__)
    Image.fromarray(COLOUR).save(OUT / "plain.png")
    Image.fromarray(GREY).save(OUT / "grey.png")
