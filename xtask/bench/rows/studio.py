"""The studio: how soon it answers, and how few labels its advice needs."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from random import Random
from statistics import mean, median
from time import perf_counter
from typing import Any
from urllib.request import Request, urlopen

from bench import inputs
from bench.measure import Failure, run
from bench.rows.suite import DRAWS, SETS, folder_of
from bench.table import Line, duration
from bench.trial import Trial

RANDOM_LABELS = 200
AT_A_TIME = 10
BROWSER_PYTHON = Path(sys.prefix).with_name("checks") / "bin" / "python"
"""The environment of the browser tests, which has Playwright."""


@dataclass
class Session:
    """A studio, used as its page uses it."""

    url: str
    truths: list[str]

    def ask(self, address: str, body: object = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        request = Request(self.url + address, data, {"Content-Type": "application/json"})
        with urlopen(request) as answer:
            return json.load(answer)

    def wait_until(self, flag: str) -> Any:
        view = self.ask("view/0")
        while view["task"] or not view[flag]:
            view = self.ask(f"view/{view['version']}")
        if view["notices"]:
            raise Failure(f"the studio says: {view['notices']}")
        return view

    def label(self, pictures: list[int], until: str = "is_assessed") -> Any:
        self.ask("edit", {"label": [(picture, self.truths[picture]) for picture in pictures]})
        return self.wait_until(until)


@contextmanager
def studio(trial: Trial, splits: dict[str, list[Path]]) -> Iterator[Session]:
    """On copies of pictures from class folders, shuffled and with no sign of their class."""
    heap, truths = trial.new_folder(), {}
    for split, paths in splits.items():
        (heap / split).mkdir()
        for index, path in enumerate(Random(0).sample(paths, len(paths))):
            name = f"{split}/{index}{path.suffix}"
            shutil.copy(path, heap / name)
            truths[name] = f"class_{path.parent.name}"
    command = [os.environ["PURR"], "studio", str(heap), "--port", "0", "--ignore-names", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            session = Session(json.loads(server.stdout.readline())["url"], [])
            session.truths = [truths[name] for name in session.ask("names/0")]
            session.ask("edit", {"add_classes": sorted(set(session.truths))})
            session.wait_until("is_assessed")
            yield session
        finally:
            server.kill()


def pictures_of(name: str, split: str) -> list[Path]:
    return sorted((folder_of(name) / split).glob("*/*"))


def answer_time(trial: Trial) -> Line:
    """From sending one label to having the suggestions that follow from it."""
    count, times = 2000, {}
    paths = [path for name in SETS for path in pictures_of(name, "train")][:count]
    with studio(trial, {"train": paths}) as session:
        for labelled in (50, 300, 1000):
            session.label(list(range(labelled)))
            seconds = []
            for picture in range(labelled, labelled + 7):
                start = perf_counter()
                session.label([picture], until="is_advised")
                seconds.append(perf_counter() - start)
            times[labelled] = median(seconds)
    line = Line(", ".join(f"{duration(time)} at {count} labels" for count, time in times.items()))
    line.judge("300 ms", max(times.values()) < 0.3)
    return line


def first_screen(trial: Trial) -> Line:
    """From starting the program, with a browser already open and no features cached."""
    heap = trial.new_folder()
    photos = sorted(inputs.distinct_photos(1000).glob("*/*"))
    for index in range(20_000):
        (heap / f"{index}.jpg").hardlink_to(photos[index % len(photos)])
    script = Path(__file__).parents[1] / "studio_screen.py"
    done = run([str(BROWSER_PYTHON), str(script), str(heap)], {"PURR_CACHE": trial.new_cache()})
    seen = json.loads(done.results[-1])
    line = Line(
        f"the first in {duration(seen['first'])}, a screenful in {duration(seen['screenful'])}; "
        f"scrolling, 95% of frames within {duration(seen['frame'])}"
    )
    line.judge("1 s", seen["first"] < 1)
    line.judge("30 frames a second", seen["frame"] < 1 / 29)
    return line


def replay(trial: Trial, name: str) -> tuple[float, list[float]]:
    """Test accuracy from random labels, and after each lot of those that the studio asks for."""
    splits = {split: pictures_of(name, split) for split in ("train", "test")}
    with studio(trial, splits) as session:
        names = list(enumerate(session.ask("names/0")))
        train, test = ([at for at, name in names if name.startswith(split)] for split in splits)

        def accuracy(view: Any) -> float:
            answers = [(view["suggestions"][at], session.truths[at]) for at in test]
            return mean(bool(one) and view["classes"][one[0]] == truth for one, truth in answers)

        at_random = []
        for seed in DRAWS:
            at_random.append(accuracy(session.label(Random(seed).sample(train, RANDOM_LABELS))))
            session.ask("undo", {})
        view, curve = session.wait_until("is_assessed"), []
        for _ in range(RANDOM_LABELS // AT_A_TIME):
            view = session.label(view["next"][:AT_A_TIME])
            curve.append(accuracy(view))
    return mean(at_random), curve


def labels_needed(trial: Trial) -> Line:
    """A set that never gets there counts as needing as many as at random."""
    replays = [replay(trial, name) for name in SETS]

    def needed(goal: float, curve: list[float]) -> int:
        enough = (AT_A_TIME * lots for lots, score in enumerate(curve, 1) if score >= goal - 1e-9)
        return next(enough, RANDOM_LABELS)

    counts = [needed(*one) for one in replays]
    goal = mean(goal for goal, _ in replays)
    curve = [mean(scores) for scores in zip(*(curve for _, curve in replays), strict=True)]
    line = Line(
        f"{mean(counts):.0f} ({', '.join(map(str, counts))}); the sets' mean accuracy is "
        f"{curve[100 // AT_A_TIME - 1]:.1%} at 100, and gets there at {needed(goal, curve)}",
        f"{RANDOM_LABELS} random labels {goal:.1%}",
    )
    line.judge("100", mean(counts) <= 100)
    return line


ROWS: dict[str, Callable[[Trial], Line]] = {
    "studio-answer": answer_time,
    "studio-screen": first_screen,
    "studio-labels": labels_needed,
}
