"""A recipe, trained by PyTorch: channels-last, with a fused optimizer, compiled on request."""

from copy import deepcopy
from dataclasses import replace
from time import perf_counter

import torch
from safetensors.torch import load_file

from bench import sets
from bench.peers import serve
from bench.peers.torch_graphs import GraphedTrainer
from bench.peers.torch_trainer import Trainer
from bench.recipe import Recipe

WARM_UP_STEPS = 3


def warm_up(trainer: Trainer, steps: int) -> None:
    """Leaves the weights as they were, and the device idle."""
    initial = deepcopy(trainer.network.state_dict())
    trainer.fit(replace(trainer.recipe, iterations=steps).rates(trainer.examples))
    trainer.network.load_state_dict(initial)
    torch.get_device_module(trainer.device).synchronize()


def train(
    data: str,
    recipe: str,
    compiled: bool = False,
    weights: str | None = None,
    mode: str = "timed",
    validate: bool = True,
    card: str | None = None,
    graphs: bool = False,
    bf16: bool = False,
) -> dict[str, object]:
    """Starts from `weights` if given, and else ends by scoring the test split.

    Mode `timed` warms up before its clock starts, `rehearsal` only warms up, to fill the caches
    on disk, and `whole` only trains.
    """
    dataset, settings = sets.load(data), Recipe.read(recipe)
    examples = len(dataset.train.labels)
    torch.manual_seed(settings.seed)
    torch.set_flush_denormal(True)
    torch.backends.cudnn.benchmark = True
    trainer = (GraphedTrainer if graphs else Trainer)(dataset, settings, compiled, card or "cpu")
    trainer.in_bf16 = bf16
    if weights:
        trainer.network.load_purr_weights(load_file(weights))
    if mode != "whole":
        # cuDNN tunes each shape when it first meets it, and an epoch's last batch has its own.
        warm_up(trainer, WARM_UP_STEPS + (settings.steps_per_epoch(examples) if card else 0))
    if mode == "rehearsal":
        return {}

    validation = dataset.validation if validate and settings.validation != 0 else None
    start = perf_counter()
    costs = trainer.fit(settings.rates(examples), validation)
    seconds = perf_counter() - start
    score = {} if weights else {"test accuracy": trainer.accuracy(dataset.test)}
    return {"seconds": seconds, **settings.summary(costs, examples), **score}


if __name__ == "__main__":
    serve(train)
