"""The page of `purr serve`, used as a person would use it."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import Page, expect
from support import (
    COLOURS,
    FORMULA,
    LONG,
    MARKUP,
    Run,
    command,
    percentage,
    purr,
    write_picture,
)

# Sends the document an event that carries a file, as the browser does on a drop or a paste.
HAND_OVER = """([kind, bytes]) => {
    const data = new DataTransfer();
    data.items.add(new File([new Uint8Array(bytes)], "given.png", {type: "image/png"}));
    document.body.dispatchEvent(kind === "drop"
        ? new DragEvent(kind, {dataTransfer: data, bubbles: true})
        : new ClipboardEvent(kind, {clipboardData: data, bubbles: true}));
}"""

# Strokes through points given as shares of the pad's width and height.
DIGITS = {
    "0": [
        (0.5, 0.2),
        (0.35, 0.3),
        (0.27, 0.55),
        (0.33, 0.76),
        (0.5, 0.8),
        (0.68, 0.66),
        (0.73, 0.4),
        (0.65, 0.23),
        (0.5, 0.2),
    ],
    "1": [(0.55, 0.18), (0.47, 0.85)],
}


@contextmanager
def served(page: Page, run: Run) -> Iterator[str]:
    arguments = command("serve", run.folder, "--port", 0, "--json")
    with subprocess.Popen(arguments, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            url = json.loads(server.stdout.readline())["url"]
            page.goto(url)
            expect(page.locator("h1")).not_to_be_empty()
            yield url
        finally:
            server.kill()


def draw(page: Page, points: list[tuple[float, float]]) -> None:
    pad = page.locator("#pad").bounding_box()
    assert pad
    first, *rest = [(pad["x"] + x * pad["width"], pad["y"] + y * pad["height"]) for x, y in points]
    page.mouse.move(*first)
    page.mouse.down()
    for point in rest:
        page.mouse.move(*point)
    page.mouse.up()


def test_chosen_files_get_the_answers_of_predict(page: Page, awkward: Run, tmp_path: Path) -> None:
    files = [
        write_picture(tmp_path / f"<i>{index}.png", colour)
        for index, colour in enumerate(COLOURS.values())
    ]
    expected = purr("predict", awkward.folder, files[0])
    with served(page, awkward) as url:
        expect(page.locator("#pad")).to_be_hidden()
        page.set_input_files("#files", files)
        expect(page.locator(".label")).to_have_text([MARKUP, FORMULA, LONG])
        expect(page.locator(".name")).to_have_text([file.name for file in files])
        shown = percentage(page.locator(".probability").first.inner_text())
        assert shown == pytest.approx(expected["probability"], abs=0.0011)

        posted = page.request.post(f"{url}/predict", data=files[0].read_bytes()).json()
        assert posted.keys() == expected.keys()
        assert posted["probabilities"] == pytest.approx(expected["probabilities"], abs=1e-5)

        page.set_viewport_size({"width": 360, "height": 740})
        assert page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.parametrize("kind", ["drop", "paste"])
def test_a_picture_can_be_handed_over(page: Page, awkward: Run, tmp_path: Path, kind: str) -> None:
    picture = write_picture(tmp_path / "given.png", COLOURS[FORMULA])
    with served(page, awkward):
        page.evaluate(HAND_OVER, [kind, list(picture.read_bytes())])
        expect(page.locator(".label")).to_have_text(FORMULA)


def test_a_drawn_digit_is_recognized(page: Page, mnist: Run) -> None:
    with served(page, mnist):
        for digit, points in DIGITS.items():
            page.get_by_role("button", name="Clear").click()
            expect(page.locator(".card")).to_have_count(0)
            draw(page, points)
            expect(page.locator(".label")).to_have_text(digit)
        expect(page.locator(".seen img")).to_have_js_property("naturalWidth", 28)
        expect(page.locator(".ranking li")).to_have_count(10)


def test_failures_are_explained(page: Page, awkward: Run, tmp_path: Path) -> None:
    notes = tmp_path / "notes.png"
    notes.write_text("not a picture")
    with served(page, awkward):
        page.set_input_files("#files", notes)
        expect(page.locator(".error")).to_be_visible()
        expect(page.locator(".verdict")).to_be_hidden()
    page.set_input_files("#files", notes)
    expect(page.locator(".error").first).to_contain_text("still running?")
