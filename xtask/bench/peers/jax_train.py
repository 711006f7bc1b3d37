"""A recipe without augmentation or decay, as one jitted JAX loop. Compiling is not timed."""

from math import prod
from time import perf_counter
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from safetensors.numpy import load_file

from bench import sets, spec
from bench.peers import serve
from bench.peers.jax_network import Pass, Weights, cost_of, from_purr
from bench.recipe import Augment, Recipe

Moments = tuple[Array, ...]


def update(recipe: Recipe, step: Array, gradient: Array, moments: Moments) -> tuple[Array, Moments]:
    """The direction in which one weight descends, and the optimizer's new state for it."""
    first, second = moments
    if recipe.optimizer == "sgd":
        return gradient, moments
    if recipe.optimizer == "nesterov":
        first = recipe.momentum * first + gradient
        return gradient + recipe.momentum * first, (first, second)
    first, second = 0.9 * first + 0.1 * gradient, 0.999 * second + 0.001 * gradient**2
    spread = jnp.sqrt(second / (1 - 0.999 ** (step + 1))) + 1e-8
    return first / (1 - 0.9 ** (step + 1)) / spread, (first, second)


def initial_state(path: str | None, head: spec.Layer) -> tuple[Weights, Weights]:
    """Weights and running statistics: those in purr's model file, or a linear model's zeros."""
    if path is None:
        inputs, outputs = prod(head.before), prod(head.after)
        weight, bias = jnp.zeros((inputs, outputs)), jnp.zeros(outputs)
        return {"head.linear.weight": weight, "head.linear.bias": bias}, {}
    tensors = {name: from_purr(tensor) for name, tensor in load_file(path).items()}
    statistics = {name: tensors.pop(name) for name in list(tensors) if ".running_" in name}
    return tensors, statistics


def train(data: str, recipe: str, weights: str | None = None) -> dict[str, object]:
    """Starts from `weights` if given, and else ends by scoring the test split."""
    dataset, settings = sets.load(data), Recipe.read(recipe)
    if settings.weight_decay or settings.augment != Augment():
        raise ValueError("the JAX peer has neither weight decay nor augmentation")
    layers = spec.parse(settings.model, dataset.shape, dataset.classes)
    examples = len(dataset.train.labels)
    size, rates = settings.batch(examples), jnp.array(settings.rates(examples))
    key = jax.random.key(settings.seed, impl="rbg")

    def cost(values: Weights, statistics: Weights, step: Array, x: Array, y: Array) -> Any:
        forward = Pass(values, statistics, jax.random.fold_in(key, step))
        return cost_of(forward.logits(layers, x), y, settings.label_smoothing), forward.statistics

    def fit(values: Weights, statistics: Weights, x: Array, y: Array, batches: Any) -> Any:
        def one_step(state: Any, inputs: Any) -> Any:
            (values, statistics, moments), (step, rate, rows) = state, inputs
            batch = (x, y) if rows is None else (x[rows] / dataset.divisor, y[rows])
            differentiate = jax.value_and_grad(cost, has_aux=True)
            (step_cost, statistics), gradients = differentiate(values, statistics, step, *batch)
            for name, gradient in gradients.items():
                direction, moments[name] = update(settings, step, gradient, moments[name])
                values[name] -= rate * direction
            return (values, statistics, moments), step_cost

        moments = {name: (jnp.zeros_like(value),) * 2 for name, value in values.items()}
        inputs = (jnp.arange(len(rates)), rates, batches)
        (values, _, _), costs = jax.lax.scan(one_step, (values, statistics, moments), inputs)
        return values, costs

    x, y = map(jnp.asarray, dataset.train)
    if size == examples:
        x, batches = x / dataset.divisor, None
    else:
        # A jitted loop has one shape, so an epoch's last batch is filled up with repeats.
        batches = jnp.array(np.stack([np.resize(b, size) for b in settings.batches(examples)]))
    if layers[0].kind in ("dense", "head"):
        x = x.reshape(examples, -1)
    arguments = jax.block_until_ready((*initial_state(weights, layers[-1]), x, y, batches))
    compiled = jax.jit(fit).lower(*arguments).compile()

    start = perf_counter()
    trained, costs = jax.block_until_ready(compiled(*arguments))
    seconds = perf_counter() - start

    results = {"seconds": seconds, **settings.summary(costs.tolist(), examples)}
    if weights is None:
        logits = Pass(trained, {}, key).logits(layers, dataset.test.pixels / dataset.divisor)
        answers = logits[:, 0] > 0 if logits.shape[1] == 1 else logits.argmax(axis=1)
        results["test accuracy"] = float((answers == dataset.test.labels).mean())
    return dict(results)


if __name__ == "__main__":
    serve(train)
