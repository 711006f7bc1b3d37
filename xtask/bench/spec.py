"""The layers that a `--model` list stands for, with their shapes and arithmetic."""

from dataclasses import dataclass
from math import prod

Shape = tuple[int, int, int]
"""Height, width and channels. A dense layer's output is 1 x 1 x units."""


@dataclass(frozen=True)
class Layer:
    kind: str
    before: Shape
    after: Shape
    dropout: float = 0.0

    @property
    def multiply_adds(self) -> int:
        """In the forward pass of one example."""
        height, width, channels = self.before
        units = self.after[2]
        match self.kind:
            case "dense" | "head":
                return prod(self.before) * units
            case "conv" | "convbn":
                return height * width * units * 9 * channels
            case "res":
                shortcut = channels if channels != units else 0
                return height * width * units * (9 * channels + 9 * units + shortcut)
            case _:
                return 0


def parse(spec: str, shape: Shape, classes: int) -> list[Layer]:
    """The hidden layers of `spec`, then the output layer, whose kind is `head`."""
    layers = []
    for word in [] if spec in ("logistic", "softmax") else spec.split(","):
        kind, _, argument = word.strip().partition(":")
        height, width, channels = shape
        match kind:
            case "dense":
                after = (1, 1, int(argument))
            case "conv" | "convbn" | "res":
                after = (height, width, int(argument))
            case "pool":
                after = (height // 2, width // 2, channels)
            case "gap":
                after = (1, 1, channels)
            case "dropout":
                after = shape
            case _:
                raise ValueError(f"the peers have no layer named {word!r}")
        layers.append(Layer(kind, shape, after, float(argument) if kind == "dropout" else 0.0))
        shape = after
    outputs = 1 if classes == 2 and spec != "softmax" else classes
    return [*layers, Layer("head", shape, (1, 1, outputs))]


def step_flops(layers: list[Layer], batch: int) -> int:
    """Forward, weight gradient and input gradient. The pixels need no gradient."""
    products = [layer.multiply_adds for layer in layers if layer.multiply_adds]
    first = next(layer for layer in layers if layer.multiply_adds)
    unneeded = (
        Layer("conv", first.before, first.after).multiply_adds
        if first.kind == "res"
        else first.multiply_adds
    )
    return 2 * batch * (3 * sum(products) - unneeded)
