"""A browser, and the runs that the tests look at. See docs/report.md for how to run them."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Browser, Page, Playwright, sync_playwright
from support import COLOURS, FORMULA, MARKUP, Run, train, write_classes, write_picture

OWN_ADDRESS = re.compile(r"(file|data|blob):|http://127\.0\.0\.1:")


def pytest_configure() -> None:
    if not os.environ.get("PURR"):
        raise pytest.UsageError("set PURR to the path of the built purr")


@pytest.fixture(scope="session")
def playwright() -> Iterator[Playwright]:
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="session")
def browser(playwright: Playwright, request: pytest.FixtureRequest) -> Iterator[Browser]:
    """Chromium, unless the test is marked `in_both_browsers`. Each has a fake camera."""
    name = getattr(request, "param", "chromium")
    program = shutil.which(name)
    assert program, f"these tests need {name} on PATH"
    if name == "chromium":
        flags = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
        browser = playwright.chromium.launch(executable_path=program, args=flags)
    else:
        # This channel drives an ordinary Firefox, by WebDriver BiDi.
        browser = playwright.firefox.launch(
            channel="moz-firefox",
            executable_path=program,
            firefox_user_prefs={
                "media.navigator.streams.fake": True,
                "media.navigator.permission.disabled": True,
            },
        )
    with browser:
        yield browser


@pytest.fixture
def page(browser: Browser, request: pytest.FixtureRequest) -> Iterator[Page]:
    """A page that fails its test if a script throws, or it loads anything from elsewhere."""
    problems: list[str] = []
    addresses: list[str] = []
    with browser.new_context(viewport={"width": 1200, "height": 800}) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(error.message))
        page.on("request", lambda sent: addresses.append(sent.url))
        yield page
        if folder := os.environ.get("PURR_SCREENSHOTS"):
            name = f"{request.node.name}.png"
            page.screenshot(path=Path(folder, name), full_page=True)
    assert problems == []
    assert [url for url in addresses if not OWN_ADDRESS.match(url)] == []


@pytest.fixture(scope="session")
def workspace(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return tmp_path_factory.mktemp("purr")


@pytest.fixture(scope="session")
def mnist(workspace: Path) -> Run:
    return train("mnist", workspace / "mnist", "--iterations", 300)


@pytest.fixture(scope="session")
def awkward_test(workspace: Path) -> Path:
    """A test set with one wrong label, so that a good model makes exactly one mistake."""
    folder = write_classes(workspace / "test", COLOURS, each=4)
    write_picture(folder / FORMULA / "<i>stray.png", COLOURS[MARKUP])
    return folder


@pytest.fixture(scope="session")
def awkward(workspace: Path, awkward_test: Path) -> Run:
    data = write_classes(workspace / "<u>colours", COLOURS, each=20)
    flags = ["--model", "softmax", "--epochs", 30, "--test", awkward_test]
    return train(data, workspace / "awkward", *flags)
