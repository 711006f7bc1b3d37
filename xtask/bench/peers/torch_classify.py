"""Classifies picture files with PyTorch's backbone and the head in purr's model file."""

from time import perf_counter

import torch
from safetensors import safe_open
from torch import Tensor
from torch.nn import functional

from bench.peers import serve
from bench.peers.photos import read_photos
from bench.peers.torch_backbone import BATCH, Backbone


def log_probabilities(model: str, features: Tensor) -> list[list[float]]:
    with safe_open(model, "pt") as tensors:
        weight, bias = (tensors.get_tensor(f"head.linear.{name}") for name in ("weight", "bias"))
    return functional.linear(features, weight, bias).log_softmax(dim=1).tolist()


def classify(
    backbone: str, model: str, files: list[str], bf16: bool, warm_up: bool
) -> dict[str, object]:
    """Only the backbone is timed."""
    network = Backbone(backbone)
    batches = torch.from_numpy(read_photos(files)).split(BATCH)
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16, enabled=bf16):
        for _ in range(2 if warm_up else 0):
            network(batches[0])
        start = perf_counter()
        features = torch.cat([network(batch) for batch in batches]).float()
        seconds = perf_counter() - start
    answers = log_probabilities(model, features)
    return {"seconds": seconds, "features": features.tolist(), "log probabilities": answers}


if __name__ == "__main__":
    serve(classify)
