"""What a row is given to work with."""

import json
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from tempfile import mkdtemp

from bench import inputs
from bench.card import Card
from bench.measure import Environment, Failure, Measurement, purr

Peers = dict[str, Measurement]

BARE = (
    *("--schedule", "constant", "--warmup", 0, "--weight-decay", 0),
    *("--label-smoothing", 0, "--validation", 0, "--no-augment"),
)
"""Flags that leave nothing in a step but forward, backward and update."""


@dataclass(frozen=True)
class Trial:
    name: str
    scratch: Path
    """Deleted when the benchmark ends."""
    purr_only: bool
    eager: bool
    seed: int | None
    card: Card | None
    """Where the `gpu` rows compute."""

    @property
    def pytorch_modes(self) -> dict[str, bool]:
        """The name of each way to run PyTorch, and whether it compiles."""
        return {"PyTorch": False} | ({} if self.eager else {"PyTorch compiled": True})

    def new_folder(self) -> Path:
        return Path(mkdtemp(dir=self.scratch))

    def new_cache(self) -> Path:
        """With no features, but with any weights that an earlier run has fetched."""
        cache, weights = self.new_folder(), inputs.FOLDER / "weights"
        weights.mkdir(exist_ok=True)
        (cache / "weights").symlink_to(weights)
        return cache

    def train(
        self, data: str | Path, *flags: object, environment: Environment | None = None
    ) -> Measurement:
        """A whole `purr train`, with no cached features.

        Its results are its metrics, its files, and what the peers report, under their names.
        """
        out = self.new_folder() / "run"
        settings = {"PURR_CACHE": self.new_cache(), **(environment or {})}
        device = self.card.flags if self.card else ()
        done = purr("train", data, *flags, *device, "--out", out, environment=settings)
        metrics = done.results
        if self.card and metrics["device"] == "cpu":
            raise Failure(f"purr trained on the CPU, not on {self.card.name}")
        results = metrics | {
            "recipe file": out / "recipe.toml",
            "model file": out / "model.safetensors",
            "examples": metrics["train"]["total"],
            "costs": [cost["cost"] for cost in metrics["costs"]],
            "first epoch's cost": metrics["history"][0]["train_cost"],
            "last epoch's cost": metrics["history"][-1]["train_cost"],
            "test accuracy": metrics["test"] and metrics["test"]["accuracy"],
        }
        return replace(done, results=results)

    def peers(self, measure: Callable[[], Peers]) -> Peers:
        """Measures the peers and saves that or, for `--purr-only`, loads any that was saved."""
        # One card's times, or a rehearsal's, must not pass for another's.
        place = re.sub(r"\W+", "-", f" on {self.card.name}") if self.card else ""
        saved = inputs.FOLDER / "peers" / f"{self.name}{place}.json"
        if not self.purr_only:
            peers = measure()
            saved.parent.mkdir(exist_ok=True)
            saved.write_text(json.dumps({name: asdict(one) for name, one in peers.items()}))
            return peers
        if not saved.exists():
            return {}
        return {name: Measurement(**one) for name, one in json.loads(saved.read_text()).items()}
