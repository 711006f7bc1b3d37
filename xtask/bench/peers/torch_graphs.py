"""PyTorch's whole step, from gathering the batch to the update, replayed as a CUDA graph."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from itertools import islice

import torch
from torch import Tensor

from bench import sets
from bench.peers.torch_trainer import Batch, Step, Trainer
from bench.recipe import Recipe

RUNS_BEFORE_CAPTURE = 3


def capture(work: Callable[[], Tensor]) -> Callable[[], Tensor]:
    """Runs `work` a few times, and returns what repeats its kernels on the same memory."""
    # Tuning and the optimizer's first allocations must be over, and off the default stream.
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(RUNS_BEFORE_CAPTURE):
            work()
    torch.cuda.current_stream().wait_stream(side)

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=side):
        result = work()

    def replay() -> Tensor:
        graph.replay()
        return result.clone()

    return replay


def length(rows: Batch) -> int | None:
    return None if rows is None else len(rows)


class GraphedTrainer(Trainer):
    """Has a graph for each length of batch. A step's rate and rows are copied to where it reads."""

    def __init__(self, dataset: sets.Dataset, recipe: Recipe, compiled: bool, device: str) -> None:
        super().__init__(dataset, recipe, compiled, device)
        self.rate = recipe.learning_rate
        self.graph_rate = torch.tensor(self.rate, device=device)
        self.optimizer = self.new_optimizer(self.graph_rate)
        # A graph keeps nothing alive that it reads, and this holds the scaled pictures.
        self.descend = self.descent(self.optimizer)

        epoch = islice(self.batches(), recipe.steps_per_epoch(self.examples))
        self.graph_rows = {length(rows): rows for rows in epoch}
        initial = deepcopy(self.network.state_dict())
        self.replays = {
            size: capture(partial(self.descend, rows)) for size, rows in self.graph_rows.items()
        }
        self.network.load_state_dict(initial)

    def begin(self) -> Step:
        # In place, as the graphs hold these addresses. Zeros are what a new optimizer starts from.
        for state in self.optimizer.state.values():
            for tensor in state.values():
                tensor.zero_()
        return self.step

    def step(self, rate: float, rows: Batch) -> Tensor:
        if rate != self.rate:
            self.rate = rate
            self.graph_rate.fill_(rate)
        size = length(rows)
        if (graph_rows := self.graph_rows[size]) is not None:
            graph_rows.copy_(rows)
        return self.replays[size]()
