"""Writes steps.safetensors: 20 steps of each optimizer on a network with every kind of layer."""

from copy import deepcopy
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors.torch import save_file
from torch import Tensor

from bench import spec
from bench.peers.torch_network import Network, cost_of, make_optimizer

SPEC = "conv:16,convbn:16,pool,res:16,res:24,dropout:0,pool,gap,dense:12"
SHAPE = (12, 12, 3)
CLASSES = 5
EXAMPLES = 32
STEPS = 20
SEED = 0


class Settings(NamedTuple):
    rate: float
    momentum: float = 0.0
    decay: float = 0.0
    smoothing: float = 0.0


# Rounding now and then flips a ReLU or a pool's winner. At the usual rates that soon parts even
# PyTorch's f32 from its f64 by more than 1e-4, so these are low, and the decays high.
RUNS = {
    "sgd": Settings(0.002),
    "nesterov": Settings(0.0003, momentum=0.9, decay=0.5),
    "adam": Settings(0.00003, decay=0.1),
    "adamw": Settings(0.00003, decay=20.0, smoothing=0.1),
}


def random_network() -> Network:
    network = Network(spec.parse(SPEC, SHAPE, CLASSES))
    # Batch norm starts at ones and zeros, where a value that is ignored would go unnoticed.
    for name, tensor in network.purr_weights().items():
        if ".norm." in name:
            tensor += torch.empty_like(tensor).uniform_(-0.25, 0.25)
    return network


def train(network: Network, optimizer_name: str, pictures: Tensor, labels: Tensor) -> Tensor:
    """The cost before each update."""
    rate, momentum, decay, smoothing = RUNS[optimizer_name]
    optimizer = make_optimizer(network, optimizer_name, rate, momentum, decay)
    costs = []
    for _ in range(STEPS):
        optimizer.zero_grad()
        cost = cost_of(network(pictures), labels, smoothing)
        cost.backward()
        optimizer.step()
        costs.append(cost.detach())
    return torch.stack(costs)


def main() -> None:
    torch.manual_seed(SEED)
    initial = random_network()
    pixels = torch.randint(256, (EXAMPLES, *SHAPE), dtype=torch.uint8)
    labels = torch.randint(CLASSES, (EXAMPLES,))
    pictures = pixels.double() / 255

    tensors = {**initial.purr_weights(), "pixels": pixels, "labels": labels.to(torch.uint8)}
    for name in RUNS:
        network = deepcopy(initial).double()
        tensors[f"costs.{name}"] = train(network, name, pictures, labels).float()
        if name == "sgd":
            tensors["logits.sgd"] = network.eval()(pictures).detach().float()
    packed = {name: tensor.contiguous() for name, tensor in tensors.items()}
    save_file(packed, Path(__file__).with_name("steps.safetensors"), {"spec": SPEC})


if __name__ == "__main__":
    main()
