"""Showing how far long work has come."""

import sys
import time
import warnings
from collections.abc import Callable
from typing import Self

from purrceptron._errors import DataWarning

Progress = bool | Callable[[str, int, int], object] | None
"""Whether to show it, or a function of what is being done, the part done and the total (0 if
unknown). With `None` it is shown in a terminal and in a notebook."""

QUIET_SECONDS = 1
BAR_WIDTH = 30


class Listener:
    """Hears from the native half, on the calling thread."""

    def __init__(self, progress: Progress = False) -> None:
        if progress is None:
            progress = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
        self._progress, self._started, self._line = progress, time.monotonic(), ""

    def progress(self, what: str, done: int, total: int) -> None:
        if callable(self._progress):
            self._progress(what, done, total)
        elif self._progress and time.monotonic() - self._started > QUIET_SECONDS:
            bar = ("#" * (BAR_WIDTH * done // max(total, 1))).ljust(BAR_WIDTH, ".")
            self._show(f"{what} [{bar}] {done} of {total}" if total else f"{what}...")

    def warn(self, text: str) -> None:
        self._show("")
        warnings.warn(text, DataWarning, stacklevel=3)

    def _show(self, line: str) -> None:
        if line != self._line:
            print(f"\r{line.ljust(len(self._line))}\r{line}", end="", file=sys.stderr, flush=True)
            self._line = line

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._show("")
