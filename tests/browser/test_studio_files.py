"""What the studio, and `embed`, read and write, and what they leave alone. No browser is needed."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import numpy as np
import pytest
from support import COLOURS, FORMULA, TINY_BACKBONE, command, purr, running, write_picture

GREEN = COLOURS[FORMULA]


@contextmanager
def studio(folder: Path) -> Iterator[str]:
    with running("studio", folder, "--port", 0, "--model", TINY_BACKBONE) as (url, _):
        yield url


def ask(url: str, body: object = None, **headers: str) -> Any:
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    with urlopen(Request(url, data, {"Content-Type": "application/json", **headers})) as answer:
        return json.load(answer)


def refusal(url: str, body: object = None, **headers: str) -> tuple[int, str]:
    with pytest.raises(HTTPError) as raised:
        ask(url, body, **headers)
    return raised.value.code, json.load(raised.value)["error"]


def labels(url: str) -> dict[str, str | None]:
    view = ask(f"{url}view/0")
    classes = [None if label is None else view["classes"][label] for label in view["labels"]]
    return dict(zip(ask(f"{url}names/0"), classes, strict=True))


def counts(folder: Path) -> dict[str, int]:
    shown = purr("show", folder)
    return dict(zip(shown["classes"], shown["train"]["class_counts"], strict=True))


@pytest.fixture
def heap(tmp_path: Path) -> Path:
    for name in ("=a", "b", "c", "d", "e"):
        write_picture(tmp_path / "heap" / f"{name}.png", GREEN)
    return tmp_path / "heap"


def test_class_folders_are_labels_until_the_studio_changes_one(tmp_path: Path) -> None:
    for name in ("cat/1", "cat/2", "dog/1", "loose"):
        write_picture(tmp_path / f"{name}.png", GREEN)
    with studio(tmp_path) as url:
        assert list(labels(url).values()) == ["cat", "cat", "dog", None]
        assert not (tmp_path / "purr-labels.csv").exists()
        ask(f"{url}edit", {"label": [[0, "dog"], [3, "dog"]]})
    assert counts(tmp_path) == {"cat": 1, "dog": 3}


def test_a_test_split_stays_one(tmp_path: Path) -> None:
    for name in ("test/cat/1", "test/dog/1", "train/cat/1", "train/dog/1", "train/dog/2"):
        write_picture(tmp_path / f"{name}.png", GREEN)
    for label in (None, "dog"):
        with studio(tmp_path) as url:
            ask(f"{url}edit", {"label": [[0, label]]})
    assert counts(tmp_path) == {"cat": 1, "dog": 2}
    assert purr("show", tmp_path)["test"]["class_counts"] == [0, 2]


def test_the_users_own_table_is_read_and_never_written(heap: Path) -> None:
    own = "image,label\nb.png,cat\nc.png,dog\nd.png,dog\n"
    (heap / "labels.csv").write_text(own)
    with studio(heap) as url:
        assert list(labels(url).values()) == [None, "cat", "dog", "dog", None]
        ask(f"{url}edit", {"label": [[2, "cat"]]})
    assert (heap / "labels.csv").read_text() == own
    assert counts(heap) == {"cat": 2, "dog": 1}


@pytest.mark.parametrize(
    "names",
    [
        ["=1+1", "a|b", "x, y", '"quoted"', "[0, 1]"],
        ["red car", "red bike", "blue car", "blue bike", "car"],
        ["1 2", "3 4", "5", "6", "7"],
    ],
)
def test_awkward_names_come_back_as_they_were(heap: Path, names: list[str]) -> None:
    with studio(heap) as url:
        ask(f"{url}edit", {"add_classes": names})
        ask(f"{url}edit", {"label": list(enumerate(names))})
        assert "misread" in refusal(f"{url}edit", {"add_classes": ["N/A"]})[1]
    assert "\n=" not in (heap / "purr-labels.csv").read_text()
    assert counts(heap) == dict.fromkeys(names, 1)
    with studio(heap) as url:
        assert list(labels(url).values()) == names


def test_rows_of_absent_pictures_and_changes_by_others_are_kept(heap: Path) -> None:
    table = heap / "purr-labels.csv"
    table.write_text("image,label\nb.png,cat\naway.png,dog\n")
    with studio(heap) as url:
        ask(f"{url}edit", {"label": [[2, "cat"]]})
        assert table.read_text() == "image,label\nb.png,cat\nc.png,cat\naway.png,dog\n"
        table.write_text("my,own\n")
        assert "another program" in refusal(f"{url}edit", {"label": [[3, "cat"]]})[1]
        assert labels(url)["d.png"] is None
    refused = subprocess.run(
        command("studio", heap, "--port", 0), capture_output=True, text=True, check=False
    )
    assert refused.returncode == 1 and "purr-labels.csv" in refused.stderr
    assert table.read_text() == "my,own\n"


def test_it_needs_its_token_and_keeps_to_its_folder(heap: Path) -> None:
    outside = write_picture(heap.parent / "outside.png", GREEN)
    (heap / "link.png").symlink_to(outside)
    with studio(heap) as url:
        root = url.rsplit("/", 2)[0]
        for address in ("/", "/view/0", f"/{'0' * 32}/view/0"):
            assert refusal(root + address)[0] == 403
        assert refusal(f"{url}undo", {}, Origin="http://other.example")[0] == 403
        assert "link.png" not in labels(url)
        assert refusal(f"{url}original/5")[0] == refusal(f"{url}edit", {"label": [[5, None]]})[0]

        ask(f"{url}add/..%2F..%2Fnew.png", outside.read_bytes())
        assert list(labels(url))[-1] == "new.png"
        (heap / "b.png").unlink()
        (heap / "b.png").symlink_to(outside)
        assert "leads out" in refusal(f"{url}original/1")[1]
    assert sorted(path.name for path in heap.parent.iterdir()) == ["heap", "outside.png"]


def test_embed_writes_what_numpy_reads_and_replaces_only_its_own(heap: Path) -> None:
    (heap / "c.png").write_text("not a picture")
    (heap / "猫.png").write_bytes((heap / "b.png").read_bytes())
    out, theirs = heap.parent / "features.npz", heap.parent / "theirs.npz"
    for _ in range(2):
        said = purr("embed", heap, "--out", out, "--model", TINY_BACKBONE)
    arrays = np.load(out)
    assert said["unreadable"] == [str(heap / "c.png")]
    assert [Path(path).stem for path in arrays["paths"]] == ["=a", "b", "d", "e", "猫"]
    features = arrays["features"]
    assert features.shape == (5, 8) and features.dtype == np.float32
    assert (features[1] == features[4]).all() and (features[1] != features[2]).any()

    np.savez(theirs, paths=["mine"])
    assert subprocess.run(command("embed", heap, "--out", theirs), check=False).returncode == 1
    assert list(np.load(theirs)["paths"]) == ["mine"]
