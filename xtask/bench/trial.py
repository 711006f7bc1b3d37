"""What a row is given to work with."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from tempfile import mkdtemp

from bench import inputs
from bench.measure import Environment, Failure, Measurement, purr
from bench.recipe import COST_INTERVAL

Peers = dict[str, Measurement]

BARE = ("--schedule", "constant", "--weight-decay", "0", "--validation", "0", "--no-augment")
"""Flags that leave nothing in a step but forward, backward and update."""


@dataclass(frozen=True)
class Trial:
    name: str
    scratch: Path
    """Deleted when the benchmark ends."""
    purr_only: bool
    eager: bool
    seed: int | None

    @property
    def pytorch_modes(self) -> dict[str, bool]:
        """The name of each way to run PyTorch, and whether it compiles."""
        return {"PyTorch": False} | ({} if self.eager else {"PyTorch compiled": True})

    def new_folder(self) -> Path:
        return Path(mkdtemp(dir=self.scratch))

    def train(
        self, data: str | Path, *flags: object, environment: Environment | None = None
    ) -> Measurement:
        """A whole `purr train`, with no cached features.

        Its results are its metrics, its files, and what the peers report, under their names.
        """
        out = self.new_folder() / "run"
        settings = {"PURR_CACHE": self.new_folder(), **(environment or {})}
        if data in inputs.NAMED_SETS:
            settings["PURR_DATA_MIRROR"] = inputs.named_file(str(data)).parent
        done = purr("train", data, *flags, "--out", out, environment=settings)
        metrics = done.results
        logged = [cost for cost in metrics["costs"] if cost["step"] % COST_INTERVAL == 0]
        results = metrics | {
            "recipe file": out / "recipe.toml",
            "model file": out / "model.safetensors",
            "examples": metrics["train"]["total"],
            "costs": [cost["cost"] for cost in logged if cost["step"] < metrics["steps"]],
            "last epoch's cost": metrics["history"][-1]["train_cost"],
            "test accuracy": metrics["test"] and metrics["test"]["accuracy"],
        }
        return replace(done, results=results)

    def peers(self, measure: Callable[[], Peers]) -> Peers:
        """Measures the peers and saves that or, for `--purr-only`, loads what was saved."""
        saved = inputs.FOLDER / "peers" / f"{self.name}.json"
        if not self.purr_only:
            peers = measure()
            saved.parent.mkdir(exist_ok=True)
            saved.write_text(json.dumps({name: asdict(one) for name, one in peers.items()}))
            return peers
        if not saved.exists():
            raise Failure("no peer times are saved; run this row once without --purr-only")
        return {name: Measurement(**one) for name, one in json.loads(saved.read_text()).items()}
