"""Writes backbones.json: each published backbone's features of one synthetic picture."""

import json
from pathlib import Path

import torch
from torch import Tensor

from bench.peers.torch_backbone import PUBLISHED, Backbone


def picture() -> Tensor:
    """Ramps under a chequerboard, by a formula that the Rust test repeats."""
    y, x, c = torch.meshgrid(torch.arange(224), torch.arange(224), torch.arange(3), indexing="ij")
    ramps = x * (c + 1) * 3 + y * (5 - c) + (x * y) // 64
    return ((ramps + 40 * ((x // 28 + y // 28) % 2)) % 256).to(torch.uint8)


def main() -> None:
    lines = []
    for name in PUBLISHED:
        features = Backbone(name)(picture()[None])[0].tolist()
        lines.append(f'"{name}": {json.dumps([float(f"{value:.7g}") for value in features])}')
    Path(__file__).with_name("backbones.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
