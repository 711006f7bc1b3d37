"""Logistic and softmax regression in NumPy, by full-batch descent with or without momentum."""

from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench import sets
from bench.peers import serve
from bench.recipe import COST_INTERVAL, Recipe

Floats = NDArray[np.floating[Any]]


def probabilities_of(logits: Floats) -> Floats:
    """Logits are `[outputs, examples]`, so that each reduction runs along whole rows."""
    if len(logits) == 1:
        return 1 / (1 + np.exp(-logits))
    powers = np.exp(logits - logits.max(axis=0))
    powers /= powers.sum(axis=0)
    return powers


def cost_of(probabilities: Floats, targets: Floats) -> float:
    if len(targets) == 1:
        return float(-np.log(np.where(targets, probabilities, 1 - probabilities)).mean())
    return float(-np.log((probabilities * targets).sum(axis=0)).mean())


def fit(data: str, recipe: str, as_original: bool = False) -> dict[str, object]:
    """The originals compute in f64, and take the cost at every step."""
    dataset, settings = sets.load(data), Recipe.read(recipe)
    precision = np.float64 if as_original else np.float32
    examples = len(dataset.train.labels)
    x, x_test = (
        np.divide(part.pixels.reshape(len(part.pixels), -1), dataset.divisor, dtype=precision)
        for part in (dataset.train, dataset.test)
    )

    start = perf_counter()
    output_classes = [1] if settings.model == "logistic" else range(dataset.classes)
    targets: Floats = np.equal.outer(output_classes, dataset.train.labels).astype(precision)
    weights = np.zeros((len(targets), x.shape[1]), precision)
    bias = np.zeros((len(targets), 1), precision)
    velocities = [np.zeros_like(weights), np.zeros_like(bias)]
    costs = {}
    for step, rate in enumerate(settings.rates(examples)):
        probabilities = probabilities_of(weights @ x.T + bias)
        if as_original or step % COST_INTERVAL == 0:
            costs[step] = cost_of(probabilities, targets)
        errors = (probabilities - targets) / examples
        gradients = [errors @ x, errors.sum(axis=1, keepdims=True)]
        for value, velocity, gradient in zip((weights, bias), velocities, gradients, strict=True):
            if settings.optimizer == "nesterov":
                velocity *= settings.momentum
                velocity += gradient
                gradient += settings.momentum * velocity
            value -= rate * gradient
    seconds = perf_counter() - start

    logits = weights @ x_test.T + bias
    answers = logits[0] > 0 if len(logits) == 1 else logits.argmax(axis=0)
    return {
        "seconds": seconds,
        "examples": examples,
        "steps": settings.steps(examples),
        "costs": [cost for step, cost in costs.items() if step % COST_INTERVAL == 0],
        "test accuracy": float((answers == dataset.test.labels).mean()),
    }


if __name__ == "__main__":
    serve(fit)
