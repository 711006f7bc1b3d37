"""The page of `purr studio`, used as a person would use it."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from math import isqrt
from pathlib import Path

import pytest
from PIL import Image, ImageDraw
from playwright.sync_api import Locator, Page, expect
from support import (
    COLOURS,
    FORMULA,
    MARKUP,
    TINY_BACKBONE,
    in_both_browsers,
    purr,
    running,
    write_picture,
)

EACH = 6
RED, GREEN = COLOURS[MARKUP], COLOURS[FORMULA]

expect.set_options(timeout=20_000)


@pytest.fixture
def heap(tmp_path: Path) -> Path:
    """Red pictures and then green ones, with nothing to say which is which."""
    for index, colour in enumerate([RED] * EACH + [GREEN] * EACH):
        write_picture(tmp_path / "heap" / f"{index:02}.png", colour)
    return tmp_path / "heap"


@contextmanager
def studio(page: Page, folder: Path, model: object = TINY_BACKBONE) -> Iterator[str]:
    with running("studio", folder, "--port", 0, "--model", model, folder=folder.parent) as (url, _):
        page.goto(url)
        expect(page.locator("h1")).to_have_text(folder.name)
        yield url


def tile(page: Page, index: int) -> Locator:
    return page.locator(f"#picture-{index}")


def press(page: Page, button: str) -> None:
    page.get_by_role("button", name=button, exact=True).click()


def add_classes(page: Page, *names: str) -> None:
    page.get_by_label("New classes").fill(", ".join(names))
    page.keyboard.press("Enter")
    expect(page.locator("#classes bdi")).to_have_text(list(names))


def label(page: Page, first: int, last: int, key: str) -> None:
    tile(page, first).click()
    tile(page, last).click(modifiers=["Shift"])
    page.keyboard.press(key)
    expect(page.locator("#selection")).to_be_hidden()


def teach(page: Page, red: str = "red", green: str = "green") -> None:
    add_classes(page, red, green)
    label(page, 0, 3, "1")
    label(page, EACH, EACH + 3, "2")
    expect(page.locator("#score")).to_contain_text("8 labels")


def table(folder: Path) -> dict[str, str]:
    with (folder / "purr-labels.csv").open() as file:
        return {row["image"]: row["label"] for row in csv.DictReader(file)}


@in_both_browsers
def test_from_a_heap_to_a_run_that_the_command_repeats(page: Page, heap: Path) -> None:
    originals = {path: path.read_bytes() for path in heap.iterdir()}
    with studio(page, heap):
        teach(page, MARKUP, FORMULA)
        expect(page.locator(".suggested bdi")).to_have_text([MARKUP] * 2 + [FORMULA] * 2)
        assert len(table(heap)) == 8, "a suggestion is no label"
        assert not any(cell.startswith("=") for cell in table(heap).values())

        label(page, 4, 5, "Enter")
        expect(page.locator(".own")).to_have_count(10)
        expect(page.locator("#score")).to_contain_text("10 labels")
        shown = page.locator("#score b").inner_text()
        press(page, "Save")
        for count, button in enumerate(["Save model", "Export ONNX", "Copy pictures"], 1):
            press(page, button)
            expect(page.locator(".path")).to_have_count(count)
        run, onnx, copies = map(Path, page.locator(".path").all_inner_texts())

    again = purr("train", heap, "--model", TINY_BACKBONE, "--out", heap.parent / "again")
    assert again["classes"] == [MARKUP, FORMULA]
    assert f"{again['validation']['accuracy']:.0%}" == shown
    answers = [purr("predict", model, heap / "11.png") for model in (run, again["folder"])]
    assert answers[0] == answers[1]
    assert onnx.parent == run and onnx.stat().st_size > 0
    assert sorted(path.name for path in copies.glob("suggested/*/*")) == ["10.png", "11.png"]
    assert len(list(copies.glob("labelled/*/*"))) == 10
    assert all(path.read_bytes() == contents for path, contents in originals.items())


@in_both_browsers
def test_the_keyboard_labels_and_classes_change_with_undo(page: Page, heap: Path) -> None:
    with studio(page, heap):
        add_classes(page, "a", "b", "c")
        for key in ["ArrowRight", "Space", "Shift+ArrowRight", "2"]:
            page.keyboard.press(key)
        expect(page.locator(".own")).to_have_text(["b", "b"])
        label(page, 2, 3, "3")

        def edit(name: str) -> None:
            page.locator("#classes bdi").get_by_text(name, exact=True).click()
            press(page, "Edit class")

        for old, new, left in [("c", "sea", ["a", "b", "sea"]), ("b", "sea", ["a", "sea"])]:
            edit(old)
            page.get_by_label("Class name").fill(new)
            press(page, "Rename")
            expect(page.locator("#classes bdi")).to_have_text(left)
        assert list(table(heap).values()) == ["sea"] * 4
        edit("sea")
        press(page, "Delete class")
        expect(page.locator("#classes bdi")).to_have_text(["a"])
        assert table(heap) == {}

        press(page, "Undo")
        page.keyboard.press("Control+z")
        expect(page.locator("#classes bdi")).to_have_text(["a", "b", "sea"])
        assert table(heap) == {"00.png": "b", "01.png": "b", "02.png": "sea", "03.png": "sea"}


def test_labels_survive_two_tabs_a_reload_and_a_kill(page: Page, heap: Path) -> None:
    with studio(page, heap) as url:
        add_classes(page, "red", "green", "unused")
        other = page.context.new_page()
        other.goto(url)
        label(page, 0, 1, "1")
        label(other, 6, 7, "2")
        expect(page.locator(".own")).to_have_count(4)
        page.reload()
        expect(page.locator(".own")).to_have_count(4)
    expect(page.locator("#lost")).to_be_visible()
    tile(page, 2).click()
    page.keyboard.press("1")
    expect(page.locator("#toast")).to_contain_text("still running?")
    expect(page.locator(".own")).to_have_count(4)

    with studio(page, heap):
        expect(page.locator(".own")).to_have_text(["red", "red", "green", "green"])
        expect(page.locator("#classes bdi")).to_have_text(["red", "green", "unused"])


def test_groups_start_the_work_and_a_wrong_label_is_found(page: Page, heap: Path) -> None:
    for index in range(12, 40):
        write_picture(heap / f"{index}.png", GREEN if index % 2 else RED)
    with studio(page, heap):
        add_classes(page, "red", "green")
        page.get_by_role("button", name="Similar pictures").click()
        expect(page.locator("#groups button")).to_have_count(isqrt(40))
        for _ in range(isqrt(40)):
            name = page.locator(".tile").first.get_attribute("title")
            is_red = Image.open(heap / str(name)).getpixel((0, 0))[0] > 128
            press(page, "Select all")
            page.keyboard.press("1" if is_red else "2")
            expect(page.locator("#selection")).to_be_hidden()
        expect(page.locator("#score")).to_contain_text("100% right on your 40 labels")

        page.get_by_role("button", name="All pictures").click()
        tile(page, 0).click()
        page.keyboard.press("2")
        page.get_by_role("button", name="Check labels").click()
        expect(page.locator(".tile")).to_have_count(1)
        expect(tile(page, 0).locator("bdi")).to_have_text(["red", "green"])


@in_both_browsers
def test_files_and_the_camera_add_pictures_and_try_the_model(page: Page, heap: Path) -> None:
    namesake, notes = write_picture(heap.parent / "00.png", GREEN), heap.parent / "notes.png"
    notes.write_text("not a picture")
    with studio(page, heap):
        teach(page)
        page.set_input_files("#files", [namesake, notes])
        expect(page.locator("#toast")).to_contain_text("Added 1 picture. Left out 1 file")
        expect(tile(page, 12).locator(".suggested bdi")).to_have_text("green")
        assert (heap / "00-2.png").read_bytes() == namesake.read_bytes()

        press(page, "Try it")
        page.set_input_files("#files", namesake)
        expect(page.locator("#tried .class").first).to_have_text("green")
        expect(page.locator("#tried .heat")).to_be_visible()
        press(page, "Live camera")
        expect(page.locator("#tried .name")).to_have_text("Live camera")
        expect(page.locator("#tried .heat")).to_be_visible()
        press(page, "Close")
        expect(page.locator("#trying video")).to_have_js_property("srcObject", None)

        press(page, "Camera")
        page.get_by_label("Label for new pictures").select_option("green")
        press(page, "Take picture")
        expect(page.locator("#camera output")).to_have_text("1 picture taken")
    [taken] = heap.glob("capture-*.jpg")
    assert Image.open(taken).width > 100 and table(heap)[taken.name] == "green"
    assert len(list(heap.glob("*.png"))) == 2 * EACH + 1


def test_names_alone_give_a_first_sorting_on_a_phone(page: Page, tmp_path: Path) -> None:
    (tmp_path / "shapes").mkdir()
    for index in range(4):
        picture = Image.new("RGB", (200, 200), "white")
        shape = ImageDraw.Draw(picture).ellipse if index % 2 else ImageDraw.Draw(picture).rectangle
        shape((40 - 9 * index, 40 - 9 * index, 160, 160), "navy")
        picture.save(tmp_path / "shapes" / f"{index}.png")
    page.set_viewport_size({"width": 390, "height": 720})
    with studio(page, tmp_path / "shapes", "siglip2"):
        add_classes(page, "square", "circle")
        suggested = page.locator(".suggested bdi")
        expect(suggested).to_have_text(["square", "circle"] * 2, timeout=300_000)
        assert table(tmp_path / "shapes") == {}
        tile(page, 1).click()
        expect(page.locator("#accept")).to_be_in_viewport()
        assert page.evaluate("document.documentElement.scrollWidth") == 390
