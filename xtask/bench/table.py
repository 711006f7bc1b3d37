"""The rows of the Markdown table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from bench.measure import Measurement

COLUMNS = ("Row", "purr", "Peers", "Ratio to the fastest", "Targets", "Share of peak", "Memory")
MEGABYTE = 1e6


class Speedup(NamedTuple):
    """A target: this many times as fast as the fastest peer whose name begins with `over`."""

    times: float
    over: str = ""


@dataclass
class Line:
    purr: str
    peers: str = ""
    ratio: str = ""
    memory: str = ""
    flops_per_second: float | None = None
    verdicts: list[str] = field(default_factory=list)

    def judge(self, target: str, met: bool) -> None:
        self.verdicts.append(f"{target}: {'met' if met else '**missed**'}")

    def cells(self, name: str, peak: float | None, same_run: bool) -> list[str]:
        share = f"{self.flops_per_second / peak:.0%}" if self.flops_per_second and peak else ""
        ratio = f"{self.ratio} (not same-run)" if self.ratio and not same_run else self.ratio
        return [name, self.purr, self.peers, ratio, "; ".join(self.verdicts), share, self.memory]


def markdown(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def duration(seconds: float) -> str:
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def megabytes(measurement: Measurement) -> str:
    return f"{measurement.peak_bytes / MEGABYTE:.0f} MB"


def race(
    ours: Measurement,
    peers: Mapping[str, Measurement],
    targets: Sequence[Speedup],
    *,
    per: int = 1,
    flops: float | None = None,
    half_the_memory: bool = False,
) -> Line:
    """purr beside the peers. Times are divided by `per`, and `flops` is the work of one such."""

    if not peers:
        return Line(duration(ours.seconds / per), memory=megabytes(ours))

    def speedup(over: str) -> float:
        return min(peers[name].seconds for name in peers if name.startswith(over)) / ours.seconds

    times = ", ".join(f"{name} {duration(one.seconds / per)}" for name, one in peers.items())
    line = Line(duration(ours.seconds / per), times, f"{speedup(''):.2f}x")
    line.flops_per_second = flops and flops * per / ours.seconds
    for goal, over in targets:
        found = speedup(over)
        line.judge(f"{goal:g}x {over} ({found:.2f}x)" if over else f"{goal:g}x", found >= goal)

    rivals = [name for name in peers if name.startswith("PyTorch") or not half_the_memory]
    leanest = min(rivals, key=lambda name: peers[name].peak_bytes)
    line.memory = f"{megabytes(ours)}, {leanest} {megabytes(peers[leanest])}"
    if half_the_memory:
        line.judge("half the memory", 2 * ours.peak_bytes <= peers[leanest].peak_bytes)
    return line
