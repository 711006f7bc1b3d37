"""The page of `purr serve`, used as a person would use it."""

import os
import signal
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
    in_both_browsers,
    percentage,
    purr,
    running,
    train,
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
    with running("serve", run.folder, "--port", 0) as (url, _):
        page.goto(url)
        expect(page.locator("h1")).not_to_be_empty()
        yield url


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


@in_both_browsers
def test_a_drawn_digit_is_recognized(page: Page, mnist: Run) -> None:
    with served(page, mnist):
        for digit, points in DIGITS.items():
            page.get_by_role("button", name="Clear").click()
            expect(page.locator(".card")).to_have_count(0)
            draw(page, points)
            expect(page.locator(".label")).to_have_text(digit)
        expect(page.locator(".seen img")).to_have_js_property("naturalWidth", 28)
        expect(page.locator(".ranking li")).to_have_count(10)


def test_a_phone_shows_the_drawings_answer_and_a_click_draws(page: Page, mnist: Run) -> None:
    page.set_viewport_size({"width": 390, "height": 720})
    with served(page, mnist):
        draw(page, [(0.55, 0.3)])
        centre = "pad.getContext('2d').getImageData(0.55 * 560, 0.3 * 560, 1, 1).data[0]"
        assert page.evaluate(centre) == 255
        expect(page.locator("#drawn")).to_contain_text("%")
        draw(page, DIGITS["1"])
        expect(page.locator("#drawn")).to_contain_text("1 ·")
        expect(page.locator("#drawn")).to_be_in_viewport()


def test_long_names_are_whole_and_a_new_answer_is_in_sight(
    page: Page, awkward: Run, tmp_path: Path
) -> None:
    files = [write_picture(tmp_path / f"{index}.png", COLOURS[LONG]) for index in range(8)]
    with served(page, awkward):
        page.set_input_files("#files", files)
        expect(page.locator(".label")).to_have_text([LONG] * 8)
        assert page.locator(".class").first.evaluate("name => name.scrollWidth <= name.clientWidth")
        page.locator(".card").last.scroll_into_view_if_needed()
        page.set_input_files("#files", write_picture(tmp_path / "new.png", COLOURS[FORMULA]))
        expect(page.locator(".label", has_text=FORMULA)).to_be_in_viewport()


def test_failures_are_explained_and_can_be_removed(
    page: Page, awkward: Run, tmp_path: Path
) -> None:
    notes, empty = tmp_path / "notes.png", tmp_path / "empty.png"
    notes.write_text("not a picture")
    empty.touch()
    with served(page, awkward):
        page.set_input_files("#files", [notes, empty])
        errors = page.locator(".error")
        expect(errors).to_contain_text(["The file is not a JPEG", "The file is empty"])
        expect(errors.first).not_to_contain_text("remove")
        expect(page.locator(".verdict").first).to_be_hidden()
        page.get_by_role("button", name="Remove").first.click()
        expect(page.locator(".name")).to_have_text(["empty.png"])


def test_a_stalled_lost_or_replaced_server_is_noticed(
    page: Page, awkward: Run, mnist: Run, tmp_path: Path
) -> None:
    picture = write_picture(tmp_path / "green.png", COLOURS[FORMULA])
    with running("serve", awkward.folder, "--port", 0) as (url, process):
        page.goto(url)
        page.set_input_files("#files", picture)
        expect(page.locator(".label")).to_have_text(FORMULA)
        os.kill(process, signal.SIGSTOP)
        expect(page.locator("#lost")).to_be_visible(timeout=15_000)
    page.set_input_files("#files", picture)
    expect(page.locator(".error").first).to_contain_text("still running?")

    port = url.rsplit(":", 1)[1]
    with running("serve", mnist.folder, "--port", port):
        expect(page.locator("h1")).to_have_text(str(mnist.folder))
        expect(page.locator("#lost")).to_be_hidden()
        expect(page.locator("#pad")).to_be_visible()
        expect(page.locator(".class", has_text=FORMULA)).to_have_count(0)


def test_a_failed_card_can_be_tried_again(page: Page, awkward: Run, tmp_path: Path) -> None:
    with served(page, awkward):
        page.route("**/inspect", lambda route: route.abort(), times=1)
        page.set_input_files("#files", write_picture(tmp_path / "green.png", COLOURS[FORMULA]))
        page.get_by_role("button", name="Try again").click()
        expect(page.locator(".label")).to_have_text(FORMULA)


def test_several_labels_or_none_are_shown(page: Page, tmp_path: Path) -> None:
    colours = {"red": (220, 40, 40), "green": (40, 220, 40), "green|red": (220, 220, 40)}
    colours[""] = (40, 40, 40)
    rows = ["image,tags"]
    for index, (tags, colour) in enumerate([*colours.items()] * 20):
        rows.append(f"{write_picture(tmp_path / 'data' / f'{index}.png', colour).name},{tags}")
    (tmp_path / "data" / "labels.csv").write_text("\n".join(rows))
    run = train(tmp_path / "data", tmp_path / "run", "--model", "softmax", "--epochs", 100)
    with served(page, run):
        page.set_input_files("#files", [tmp_path / "data" / f"{index}.png" for index in (2, 3)])
        expect(page.locator(".label")).to_have_text(["green, red", "No label"])
