"""A `--model` list as a PyTorch module, with purr's parameter names."""

from math import prod

import torch
from torch import Tensor, nn
from torch.nn import functional

from bench.spec import Layer


def flatten(x: Tensor) -> Tensor:
    """In height, width, channel order, which costs nothing on a channels-last tensor."""
    return x.permute(0, 2, 3, 1).flatten(1) if x.dim() == 4 else x


class Dense(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        return super().forward(flatten(x)).relu_()


class Conv(nn.Conv2d):
    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x).relu_()


class ConvNorm(nn.Module):
    def __init__(self, inputs: int, outputs: int, kernel: int, *, relu: bool) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
        self.norm = nn.BatchNorm2d(outputs)
        self.relu = relu

    def forward(self, x: Tensor) -> Tensor:
        x = self.norm(self.conv(x))
        return x.relu_() if self.relu else x


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.first = ConvNorm(inputs, outputs, 3, relu=True)
        self.second = ConvNorm(outputs, outputs, 3, relu=False)
        self.shortcut = (
            nn.Identity() if inputs == outputs else ConvNorm(inputs, outputs, 1, relu=False)
        )

    def forward(self, x: Tensor) -> Tensor:
        return (self.second(self.first(x)) + self.shortcut(x)).relu_()


class Head(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.linear(flatten(x))


def build(layer: Layer) -> nn.Module:
    channels, units = layer.before[2], layer.after[2]
    match layer.kind:
        case "dense":
            return Dense(prod(layer.before), units)
        case "conv":
            return Conv(channels, units, 3, padding=1)
        case "convbn":
            return ConvNorm(channels, units, 3, relu=True)
        case "res":
            return Residual(channels, units)
        case "pool":
            return nn.MaxPool2d(2)
        case "gap":
            return nn.AdaptiveAvgPool2d(1)
        case "dropout":
            return nn.Dropout(layer.dropout)
        case _:
            return Head(prod(layer.before), units)


class Network(nn.Module):
    """Pictures `[batch, height, width, channels]` in 0..1 to logits `[batch, outputs]`."""

    def __init__(self, layers: list[Layer]) -> None:
        super().__init__()
        *hidden, head = map(build, layers)
        self.layers = nn.Sequential(*hidden)
        self.head = head
        for module in self.layers.modules():
            if isinstance(module, nn.Linear | nn.Conv2d):
                nn.init.kaiming_normal_(module.weight, nonlinearity="relu")
        self.to(memory_format=torch.channels_last)

    def forward(self, pictures: Tensor) -> Tensor:
        return self.head(self.layers(pictures.permute(0, 3, 1, 2)))

    def purr_weights(self) -> dict[str, Tensor]:
        """Views of the weights as purr stores them: convolutions are `[out, kh, kw, in]`."""
        return {
            name: tensor.permute(0, 2, 3, 1) if tensor.dim() == 4 else tensor
            for name, tensor in self.state_dict().items()
            if not name.endswith("num_batches_tracked")
        }

    def load_purr_weights(self, weights: dict[str, Tensor]) -> None:
        for name, view in self.purr_weights().items():
            view.copy_(weights[name])


def cost_of(logits: Tensor, labels: Tensor, smoothing: float = 0.0) -> Tensor:
    """The mean cross-entropy: binary for one output, else over a softmax."""
    if logits.shape[1] > 1:
        return functional.cross_entropy(logits, labels, label_smoothing=smoothing)
    targets = labels.to(logits.dtype)
    if smoothing:
        targets = targets * (1 - smoothing) + smoothing / 2
    return functional.binary_cross_entropy_with_logits(logits[:, 0], targets)


def make_optimizer(
    network: nn.Module, name: str, rate: float | Tensor, momentum: float = 0.0, decay: float = 0.0
) -> torch.optim.Optimizer:
    """A fused optimizer that decays weights, but neither biases nor batch norm.

    With a tensor as its rate, its step can be captured in a CUDA graph.
    """
    groups = [
        {"params": [p for p in network.parameters() if p.dim() > 1], "weight_decay": decay},
        {"params": [p for p in network.parameters() if p.dim() == 1], "weight_decay": 0.0},
    ]
    if name in ("adam", "adamw"):
        adam = torch.optim.AdamW if name == "adamw" else torch.optim.Adam
        return adam(groups, rate, fused=True, capturable=isinstance(rate, Tensor))
    return torch.optim.SGD(groups, rate, momentum, nesterov=name == "nesterov", fused=True)
