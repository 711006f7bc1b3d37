"""PyTorch's training loop. The data stays on the device, and no step waits for a card."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from copy import deepcopy
from itertools import islice, repeat
from typing import TypeAlias

import torch
from torch import Tensor

from bench import sets, spec
from bench.peers.torch_augment import augment
from bench.peers.torch_network import Network, cost_of, make_optimizer
from bench.recipe import Augment, Recipe

EVALUATION_BATCH = 256

Batch: TypeAlias = Tensor | None
"""The numbers of a step's examples, or `None` for all of them."""
Step = Callable[[float, Batch], Tensor]
"""Learns from a batch at a rate, and returns the cost."""


class Trainer:
    def __init__(self, dataset: sets.Dataset, recipe: Recipe, compiled: bool, device: str) -> None:
        self.dataset, self.recipe, self.device = dataset, recipe, device
        self.pixels, self.labels = (torch.from_numpy(array).to(device) for array in dataset.train)
        self.examples = len(self.labels)
        self.batch_size = recipe.batch(self.examples)
        self.network = Network(spec.parse(recipe.model, dataset.shape, dataset.classes)).to(device)
        if not self.network.layers:
            for parameter in self.network.parameters():
                torch.nn.init.zeros_(parameter)
        self.smoothing = recipe.label_smoothing
        self.in_bf16 = False
        self.usual_cost = torch.compile(self.cost, dynamic=False) if compiled else self.cost

    def cost(self, pictures: Tensor, labels: Tensor) -> Tensor:
        with torch.autocast(self.device, torch.bfloat16) if self.in_bf16 else nullcontext():
            logits = self.network(pictures)
        return cost_of(logits.float(), labels, self.smoothing)

    @torch.inference_mode()
    def accuracy(self, split: sets.Split) -> float:
        self.network.eval()
        batches = torch.from_numpy(split.pixels).to(self.device).split(EVALUATION_BATCH)
        logits = torch.cat([self.network(batch / self.dataset.divisor) for batch in batches])
        self.network.train()
        return split.accuracy(logits.cpu().numpy())

    def batches(self) -> Iterator[Batch]:
        """Without end. Each epoch's order goes to the device in one copy."""
        if self.batch_size == self.examples:
            return repeat(None)
        orders = map(torch.from_numpy, self.recipe.orders(self.examples))
        return (rows for order in orders for rows in order.to(self.device).split(self.batch_size))

    def new_optimizer(self, rate: float | Tensor) -> torch.optim.Optimizer:
        recipe = self.recipe
        return make_optimizer(
            self.network, recipe.optimizer, rate, recipe.momentum, recipe.weight_decay
        )

    def descent(self, optimizer: torch.optim.Optimizer) -> Callable[[Batch], Tensor]:
        """A step at whatever rate `optimizer` then has."""
        divisor = self.dataset.divisor
        everything = self.pixels / divisor if self.batch_size == self.examples else None

        def descend(rows: Batch) -> Tensor:
            pictures = everything if rows is None else self.pixels.index_select(0, rows) / divisor
            answers = self.labels if rows is None else self.labels[rows]
            if self.recipe.augment != Augment():
                pictures = augment(pictures, self.recipe.augment)
            # An epoch's short last batch is not worth compiling for.
            is_usual = len(answers) == self.batch_size
            cost = (self.usual_cost if is_usual else self.cost)(pictures, answers)
            cost.backward()
            optimizer.step()
            optimizer.zero_grad()
            return cost.detach()

        return descend

    def begin(self) -> Step:
        """The step of a new fit, whose optimizer remembers nothing."""
        optimizer = self.new_optimizer(self.recipe.learning_rate)
        descend = self.descent(optimizer)

        def step(rate: float, rows: Batch) -> Tensor:
            for group in optimizer.param_groups:
                group["lr"] = rate
            return descend(rows)

        return step

    def fit(self, rates: list[float], validation: sets.Split | None = None) -> list[float]:
        """Waits for the device, returns each step's cost, and keeps the best validated epoch."""
        step, steps_per_epoch = self.begin(), self.recipe.steps_per_epoch(self.examples)
        costs, best_accuracy, best = [], 0.0, None
        for rate, rows in zip(rates, islice(self.batches(), len(rates)), strict=True):
            cost = step(rate, rows)
            # On the CPU reading is free, and small tensors that are kept would fragment the heap.
            costs.append(cost.item() if self.device == "cpu" else cost)

            ends_epoch = len(costs) % steps_per_epoch == 0
            if validation and ends_epoch and (score := self.accuracy(validation)) >= best_accuracy:
                best_accuracy, best = score, deepcopy(self.network.state_dict())
        if best:
            self.network.load_state_dict(best)
        return costs if self.device == "cpu" else torch.stack(costs).tolist()
