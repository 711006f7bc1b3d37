"""A recipe, trained by PyTorch: channels-last, with a fused optimizer, compiled on request."""

from copy import deepcopy
from dataclasses import replace
from math import radians
from time import perf_counter

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from bench import sets, spec
from bench.peers import serve
from bench.peers.torch_network import Network, cost_of, make_optimizer
from bench.recipe import Augment, Recipe

WARM_UP_STEPS = 3
EVALUATION_BATCH = 256


def augment(pictures: Tensor, how: Augment) -> Tensor:
    """Moves each picture by its own random amounts, with black coming in at the edges."""
    count, height, width, _ = pictures.shape
    reach = round(how.shift * min(height, width))
    if how.flip:
        pictures = torch.where(torch.rand(count, 1, 1, 1) < 0.5, pictures.flip(2), pictures)
    if how.rotate or how.scale:
        angle = torch.empty(count).uniform_(-1, 1) * radians(how.rotate)
        zoom = 1 + torch.empty(count).uniform_(-1, 1) * how.scale
        down, right = torch.randint(-reach, reach + 1, (2, count))
        cos, sin = angle.cos() / zoom, angle.sin() / zoom
        maps = torch.stack([cos, -sin, 2 * right / width, sin, cos, 2 * down / height], dim=1)
        planes = pictures.permute(0, 3, 1, 2)
        grid = functional.affine_grid(maps.view(-1, 2, 3), planes.shape, align_corners=False)
        return functional.grid_sample(planes, grid, align_corners=False).permute(0, 2, 3, 1)
    if reach:
        padded = functional.pad(pictures, (0, 0, reach, reach, reach, reach))
        windows = padded.unfold(1, height, 1).unfold(2, width, 1).permute(0, 1, 2, 4, 5, 3)
        top, left = torch.randint(2 * reach + 1, (2, count))
        return windows[torch.arange(count), top, left]
    return pictures


class Trainer:
    def __init__(self, dataset: sets.Dataset, recipe: Recipe, compiled: bool) -> None:
        self.dataset = dataset
        self.network = Network(spec.parse(recipe.model, dataset.shape, dataset.classes))
        if not self.network.layers:
            for parameter in self.network.parameters():
                torch.nn.init.zeros_(parameter)
        self.smoothing = recipe.label_smoothing
        self.usual_cost = torch.compile(self.cost, dynamic=False) if compiled else self.cost

    def cost(self, pictures: Tensor, labels: Tensor) -> Tensor:
        return cost_of(self.network(pictures), labels, self.smoothing)

    @torch.inference_mode()
    def accuracy(self, split: sets.Split) -> float:
        self.network.eval()
        batches = torch.from_numpy(split.pixels).split(EVALUATION_BATCH)
        logits = torch.cat([self.network(batch / self.dataset.divisor) for batch in batches])
        self.network.train()
        answers = logits[:, 0] > 0 if logits.shape[1] == 1 else logits.argmax(dim=1)
        return float((answers.numpy() == split.labels).mean())

    def fit(self, recipe: Recipe, validation: sets.Split | None = None) -> list[float]:
        """Returns each step's cost, and keeps the epoch that validates best."""
        pixels, labels = map(torch.from_numpy, self.dataset.train)
        examples, divisor = len(labels), self.dataset.divisor
        size, rates = recipe.batch(examples), recipe.rates(examples)
        optimizer = make_optimizer(
            self.network, recipe.optimizer, rates[0], recipe.momentum, recipe.weight_decay
        )
        if size == examples:
            batches = iter([(pixels / divisor, labels)] * len(rates))
        else:
            chosen = map(torch.from_numpy, recipe.batches(examples))
            batches = ((pixels.index_select(0, rows) / divisor, labels[rows]) for rows in chosen)

        costs, best_accuracy, best = [], 0.0, None
        for rate, (pictures, answers) in zip(rates, batches, strict=True):
            for group in optimizer.param_groups:
                group["lr"] = rate
            if recipe.augment != Augment():
                pictures = augment(pictures, recipe.augment)
            # An epoch's short last batch is not worth compiling for.
            cost = (self.usual_cost if len(answers) == size else self.cost)(pictures, answers)
            cost.backward()
            optimizer.step()
            optimizer.zero_grad()
            costs.append(cost.item())

            ends_epoch = len(costs) % recipe.steps_per_epoch(examples) == 0
            if validation and ends_epoch and (score := self.accuracy(validation)) >= best_accuracy:
                best_accuracy, best = score, deepcopy(self.network.state_dict())
        if best:
            self.network.load_state_dict(best)
        return costs


def train(
    data: str, recipe: str, compiled: bool, weights: str | None = None, mode: str = "timed"
) -> dict[str, object]:
    """Starts from `weights` if given, and else ends by scoring the test split.

    Mode `timed` warms up before its clock starts, `rehearsal` only warms up, to fill the caches
    on disk, and `whole` only trains.
    """
    dataset, settings = sets.load(data), Recipe.read(recipe)
    torch.manual_seed(settings.seed)
    torch.set_flush_denormal(True)
    trainer = Trainer(dataset, settings, compiled)
    if weights:
        trainer.network.load_purr_weights(load_file(weights))
    if mode != "whole":
        initial = deepcopy(trainer.network.state_dict())
        trainer.fit(replace(settings, iterations=WARM_UP_STEPS))
        trainer.network.load_state_dict(initial)
    if mode == "rehearsal":
        return {}

    start = perf_counter()
    costs = trainer.fit(settings, None if settings.validation == 0 else dataset.validation)
    seconds = perf_counter() - start
    score = {} if weights else {"test accuracy": trainer.accuracy(dataset.test)}
    return {"seconds": seconds, **settings.summary(costs, len(dataset.train.labels)), **score}


if __name__ == "__main__":
    serve(train)
