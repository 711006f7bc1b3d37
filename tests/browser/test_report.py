"""The reports of train, sweep and eval, as Chromium shows them."""

from pathlib import Path
from typing import Literal

import pytest
from playwright.sync_api import Page, expect
from support import (
    COLOURS,
    FORMULA,
    MARKUP,
    Run,
    percentage,
    purr,
    train,
    write_classes,
)

# Percentages are shown to one decimal.
ROUNDING = 0.00051
# The number of each digit in MNIST's test set.
MNIST_TEST = [980, 1135, 1032, 1010, 982, 892, 958, 1028, 974, 1009]


def cells(page: Page, section: str) -> list[list[str]]:
    rows = page.locator(f"{section} tbody tr").all()
    return [row.locator("td").all_text_contents() for row in rows]


def assert_headline(page: Page, accuracy: float) -> None:
    shown = percentage(page.locator(".headline strong").inner_text())
    assert shown == pytest.approx(accuracy, abs=ROUNDING)


def assert_fits_a_phone(page: Page) -> None:
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_numbers_agree_with_the_run_and_each_other(page: Page, mnist: Run) -> None:
    page.goto(mnist.report.as_uri())
    assert_headline(page, mnist.metrics["test"]["accuracy"])
    expect(page.locator("#result")).to_contain_text("The model beats guessing")
    expect(page.locator("#repeat pre")).to_have_text(mnist.metrics["command"])

    matrix = [[int(count) for count in row] for row in cells(page, "#confusion")]
    right = [matrix[digit][digit] for digit in range(10)]
    assert [sum(row) for row in matrix] == MNIST_TEST
    assert sum(right) == mnist.metrics["test"]["correct"]
    for digit, (_, precision, recall) in enumerate(cells(page, "#classes")):
        answered = sum(row[digit] for row in matrix)
        expected = [right[digit] / answered, right[digit] / MNIST_TEST[digit]]
        shown = [percentage(precision), percentage(recall)]
        assert shown == pytest.approx(expected, abs=ROUNDING)


def test_the_file_alone_holds_every_picture(page: Page, mnist: Run, tmp_path: Path) -> None:
    alone = tmp_path / "alone.html"
    alone.write_bytes(mnist.report.read_bytes())
    page.goto(alone.as_uri())
    widths = "images => images.map(image => image.naturalWidth)"
    assert page.locator("#mistakes img").evaluate_all(widths) == [28] * 96
    assert page.locator("#weights img").evaluate_all(widths) == [28] * 10
    expect(page.locator("#cost svg")).to_be_visible()
    confidences = [*map(percentage, page.locator(".confidence").all_text_contents())]
    assert confidences == sorted(confidences, reverse=True)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_stands_out_on_a_phone(
    page: Page, mnist: Run, scheme: Literal["light", "dark"]
) -> None:
    def is_bright(selector: str, style: str) -> bool:
        script = f"node => getComputedStyle(node).{style}.match(/\\d+/g).map(Number)"
        return bool(sum(page.locator(selector).first.evaluate(script)) > 3 * 128)

    page.emulate_media(color_scheme=scheme)
    page.goto(mnist.report.as_uri())
    assert_fits_a_phone(page)
    assert is_bright("section", "backgroundColor") == (scheme == "light")
    assert is_bright("h2", "color") == (scheme == "dark")
    assert is_bright(".chart text", "fill") == (scheme == "dark")


def test_awkward_names_show_as_themselves(page: Page, awkward: Run) -> None:
    page.goto(awkward.report.as_uri())
    expect(page.locator("h1")).to_contain_text("<u>colours")
    assert set(page.locator("#classes tbody th").all_inner_texts()) == set(COLOURS)
    mistake = page.locator("#mistakes figure")
    expect(mistake.locator(".wrong")).to_have_text(MARKUP)
    expect(mistake.locator(".right")).to_have_text(FORMULA)
    expect(mistake).to_contain_text("<i>stray.png")
    assert_fits_a_phone(page)


def test_eval_writes_a_report(page: Page, awkward: Run, awkward_test: Path, tmp_path: Path) -> None:
    report = tmp_path / "eval.html"
    purr("eval", awkward.folder, awkward_test, "--report", report)
    page.goto(report.as_uri())
    assert_headline(page, 12 / 13)
    expect(page.locator("#mistakes figure")).to_have_count(1)


def test_a_sweep_picks_its_best_on_validation(page: Page, tmp_path: Path) -> None:
    out = tmp_path / "sweep"
    runs = purr("sweep", "mnist", "--lr", "0.00001,0.01", "--iterations", 300, "--out", out)
    best = max(runs, key=lambda run: run["validation"]["accuracy"])
    page.goto((out / "report.html").as_uri())
    assert_headline(page, best["test"]["accuracy"])
    expect(page.locator("#runs tbody tr")).to_have_count(2)
    expect(page.locator("#runs .best th")).to_have_text("0.01 best")
    expect(page.locator("#cost svg")).to_contain_text("learning rate 1e-5")
    assert_fits_a_phone(page)


def test_a_hundred_classes_stay_small_and_readable(page: Page, tmp_path: Path) -> None:
    colours = {
        f"shade {n}": (30 + n % 5 * 48, 30 + n // 5 % 5 * 48, 30 + n // 25 * 64) for n in range(100)
    }
    data = write_classes(tmp_path / "shades", colours, each=6)
    run = train(data, tmp_path / "run", "--model", "softmax", "--epochs", 2)
    assert run.report.stat().st_size < 5_000_000
    page.goto(run.report.as_uri())
    expect(page.locator(".overview")).to_have_js_property("naturalWidth", 100)
    expect(page.locator("#classes tbody tr")).to_have_count(100)
    page.get_by_text("Every count").click()
    expect(page.locator(".matrix tbody td")).to_have_count(100 * 100)
    assert_fits_a_phone(page)


def test_the_cost_plot_opens_by_itself(page: Page, mnist: Run) -> None:
    page.goto(mnist.report.as_uri())
    width = """async svg => {
        const image = new Image();
        image.src = `data:image/svg+xml,${encodeURIComponent(svg)}`;
        await image.decode();
        return image.naturalWidth;
    }"""
    assert page.evaluate(width, (mnist.folder / "cost.svg").read_text()) == 720


def test_long_names_wrap_and_a_printed_matrix_keeps_every_column(
    page: Page, tmp_path: Path
) -> None:
    colours = {f"Potato___Late_blight_of_kind_{n}": (100 + n, 100, 100) for n in range(37)}
    data = write_classes(tmp_path / "leaves", colours, each=3)
    page.goto(train(data, tmp_path / "run", "--model", "softmax", "--epochs", 1).report.as_uri())
    page.get_by_text("Every count").click()
    is_cut = "nodes => nodes.some(node => node.scrollWidth > node.clientWidth + 1)"
    assert_fits_a_phone(page)
    assert not page.locator("figcaption span, .matrix bdi").evaluate_all(is_cut)

    page.set_viewport_size({"width": 718, "height": 1000})
    page.emulate_media(media="print")
    box = page.locator(".matrix").bounding_box()
    assert box is not None
    assert box["x"] + box["width"] <= 718


def test_mistakes_past_the_first_unfold(page: Page, mnist: Run) -> None:
    page.goto(mnist.report.as_uri())
    page.locator("#mistakes summary").click()
    test = mnist.metrics["test"]
    shown = page.locator("#mistakes figure:visible, #mistakes tbody tr:visible")
    expect(shown).to_have_count(min(test["total"] - test["correct"], 1000))
