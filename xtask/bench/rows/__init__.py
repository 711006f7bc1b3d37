"""Every row of the benchmark, by group. A row measures, checks agreement, and returns its line."""

from collections.abc import Callable

from bench.rows import (
    accuracy,
    backbones,
    elsewhere,
    gpu,
    linear,
    networks,
    readers,
    scale,
    studio,
    suite,
    trust,
)
from bench.table import Line
from bench.trial import Trial

Row = Callable[[Trial], Line]

SPEED_GROUPS: dict[str, dict[str, Row]] = {
    "linear": linear.ROWS,
    "steps": networks.STEPS,
    "untuned": networks.UNTUNED,
    "avx2": networks.AVX2,
    "quick": networks.QUICK,
    "backbones": backbones.ROWS,
    "readers": readers.ROWS,
    "growth": readers.GROWTH,
}
CPU_GROUPS = SPEED_GROUPS | {
    "accuracy": accuracy.ROWS,
    "suite": suite.ROWS,
    "trust": trust.ROWS,
    "scale": scale.ROWS,
    "elsewhere": elsewhere.ROWS,
    "studio": studio.ROWS,
    "tuned": suite.FINE_TUNED,
}
GROUPS = CPU_GROUPS | {"gpu": gpu.ROWS}
ROWS = {name: row for group in GROUPS.values() for name, row in group.items()}
SELECTIONS = {
    "speed": [name for group in SPEED_GROUPS.values() for name in group],
    **{name: list(group) for name, group in GROUPS.items()},
    **{name: [name] for name in ROWS},
}
