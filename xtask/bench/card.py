"""The one graphics card on which purr and the peers compute, or a rehearsal's stand-in for it."""

import os
from dataclasses import dataclass
from typing import Any

from bench.inputs import FOLDER
from bench.measure import Environment, Failure, Measurement, peer, purr

Adapter = dict[str, Any]
"""An entry of `purr devices --json`."""


def jax_settings(platform: str) -> Environment:
    return {
        # With a platform named, JAX fails rather than fall back on the CPU.
        "JAX_PLATFORMS": platform,
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        # A later run compiles nothing, as purr's does not.
        "JAX_COMPILATION_CACHE_DIR": FOLDER / "compiled-jax",
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }


@dataclass(frozen=True)
class Card:
    name: str
    index: int
    """In purr's list."""
    description: str
    is_rehearsal: bool = False

    @property
    def flags(self) -> tuple[str, int]:
        return "--device", self.index

    def peer(self, module: str, **arguments: Any) -> Measurement:
        device = "cpu" if self.is_rehearsal else "cuda"
        return peer(module, environment=jax_settings(device), card=device, **arguments)

    def pytorch(self, **arguments: Any) -> dict[str, Measurement]:
        """PyTorch's training, in each way that it can run here."""
        modes = {"PyTorch eager": False} | ({} if self.is_rehearsal else {"PyTorch graphs": True})
        return {
            name: self.peer("torch_train", graphs=graphs, **arguments)
            for name, graphs in modes.items()
        }


def adapters() -> list[Adapter]:
    """The one that purr would choose comes first."""
    # Mesa's drivers want one, and a machine with no desktop has none.
    os.environ.setdefault("XDG_RUNTIME_DIR", str(FOLDER))
    try:
        listed = purr("devices").results
    except Failure as failure:
        raise Failure(f"they need a purr built with `--features wgpu`, and {failure}") from None
    return sorted(listed, key=lambda adapter: not adapter["default"])


def describe(adapter: Adapter) -> str:
    return "{name} (adapter {index}, {api}, {driver})".format_map(adapter)


def find_card() -> Card:
    """CUDA's first card, which purr must have too."""
    real = [adapter for adapter in adapters() if adapter["kind"] != "software"]
    if not real:
        raise Failure("`purr devices` lists no real GPU; --rehearse tries them without one")

    versions = []
    for library in ("PyTorch", "JAX"):
        found = peer("cuda_card", whole=True, environment=jax_settings("cuda"), library=library)
        name, version = found.results["name"], f"{library} {found.results['version']}"
        if name is None:
            raise Failure(f"{version} finds no CUDA device; requirements-gpu.txt has what it needs")
        same = [adapter for adapter in real if adapter["name"] == name]
        if not same:
            raise Failure(
                f"{library} has {name}, but purr has {', '.join(map(describe, real))}; "
                "CUDA_VISIBLE_DEVICES picks the peers' card"
            )
        real = same
        versions.append(version)

    description = (
        f"All compute on {describe(real[0])}, beside {os.cpu_count()} cores. "
        f"The peers are {' and '.join(versions)}. Memory is the host's."
    )
    return Card(real[0]["name"], real[0]["index"], description)


def stand_in() -> Card:
    for adapter in adapters():
        if adapter["kind"] == "software":
            description = (
                f"**A rehearsal, and no measurement: purr is on {describe(adapter)}, "
                "the peers are on the CPU, and each does only a few steps or photos.**"
            )
            return Card(adapter["name"], adapter["index"], description, is_rehearsal=True)
    raise Failure("a rehearsal needs a software adapter, such as Mesa's lavapipe")
