"""The `recipe.toml` that purr wrote, so that a peer trains by the very same settings."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from itertools import count, islice
from math import ceil, cos, pi
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

COST_INTERVAL = 100
"""purr reports the cost of every hundredth step."""
FIRST_STEPS = 20


@dataclass(frozen=True)
class Augment:
    shift: float = 0.0
    flip: bool = False
    rotate: float = 0.0
    scale: float = 0.0


@dataclass(frozen=True)
class Recipe:
    model: str
    optimizer: str
    learning_rate: float
    batch_size: int | str
    epochs: int | None = None
    iterations: int | None = None
    momentum: float = 0.0
    weight_decay: float = 0.0
    schedule: str = "constant"
    warmup: float = 0.0
    label_smoothing: float = 0.0
    validation: float | None = None
    seed: int = 0
    augment: Augment = field(default_factory=Augment)

    @classmethod
    def read(cls, path: str | Path) -> Self:
        table = tomllib.loads(Path(path).read_text())
        table["augment"] = Augment(**table.get("augment", {}))
        return cls(**{key.name: table[key.name] for key in fields(cls) if key.name in table})

    def batch(self, examples: int) -> int:
        return examples if self.batch_size == "full" else min(int(self.batch_size), examples)

    def steps_per_epoch(self, examples: int) -> int:
        return ceil(examples / self.batch(examples))

    def steps(self, examples: int) -> int:
        return self.iterations or (self.epochs or 0) * self.steps_per_epoch(examples)

    def rates(self, examples: int) -> list[float]:
        """The learning rate of each step."""
        steps = self.steps(examples)
        warm = int(self.warmup * steps)
        rising = [(step + 1) / warm for step in range(warm)]
        rest = [
            (1 + cos(pi * step / (steps - warm))) / 2 if self.schedule == "cosine" else 1.0
            for step in range(steps - warm)
        ]
        return [self.learning_rate * share for share in rising + rest]

    def orders(self, examples: int) -> Iterator[NDArray[np.int64]]:
        """The examples, shuffled anew for each epoch."""
        random = np.random.default_rng(self.seed)
        return (random.permutation(examples) for _ in count())

    def batches(self, examples: int) -> Iterator[NDArray[np.int64]]:
        """The examples of each step."""
        orders, size = self.orders(examples), self.batch(examples)
        every = (order[at : at + size] for order in orders for at in range(0, examples, size))
        return islice(every, self.steps(examples))

    def summary(self, costs: list[float], examples: int) -> dict[str, float | list[float]]:
        """What purr's metrics say of a run whose steps had these costs."""
        first_epoch = costs[: self.steps_per_epoch(examples)]
        last_epoch = (len(costs) - 1) % self.steps_per_epoch(examples) + 1
        return {
            "examples": examples,
            "steps": len(costs),
            "costs": costs[::COST_INTERVAL],
            "first costs": costs[:FIRST_STEPS],
            "first epoch's cost": sum(first_epoch) / len(first_epoch),
            "last epoch's cost": sum(costs[-last_epoch:]) / last_epoch,
        }
