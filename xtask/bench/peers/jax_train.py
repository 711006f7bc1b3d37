"""A recipe without augmentation or decay, trained by JAX. Compiling is not timed."""

from collections.abc import Callable
from functools import partial
from math import prod
from operator import itemgetter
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
Step = Callable[[Any, Any, Any], Any]
"""From the data, the state and the step's own inputs, to the next state and the cost."""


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
        weight, bias = jnp.zeros((outputs, inputs)), jnp.zeros(outputs)
        return {"head.linear.weight": weight, "head.linear.bias": bias}, {}
    tensors = {name: from_purr(name, tensor) for name, tensor in load_file(path).items()}
    statistics = {name: tensors.pop(name) for name in list(tensors) if ".running_" in name}
    return tensors, statistics


def whole_loop(one_step: Step, data: Any, state: Any, inputs: Any) -> Callable[[], Any]:
    """Compiles all the steps as one program."""

    def loop(data: Any, state: Any, inputs: Any) -> Any:
        return jax.lax.scan(partial(one_step, data), state, inputs)

    arguments = jax.block_until_ready(jax.device_put((data, state, inputs)))
    return partial(jax.jit(loop).lower(*arguments).compile(), *arguments)


def step_by_step(one_step: Step, data: Any, state: Any, inputs: Any) -> Callable[[], Any]:
    """Compiles one step. On a CPU, XLA's convolutions are some ten times slower in a loop."""
    each = [jax.tree.map(itemgetter(step), inputs) for step in range(len(inputs[0]))]
    compiled = jax.jit(one_step, donate_argnums=1).lower(data, state, each[0]).compile()
    jax.block_until_ready(compiled(data, jax.tree.map(jnp.copy, state), each[0]))

    def loop() -> Any:
        current, costs = state, []
        for step_inputs in each:
            current, cost = compiled(data, current, step_inputs)
            costs.append(cost)
        return current, costs

    return loop


def train(
    data: str, recipe: str, weights: str | None = None, mode: str = "timed", card: str | None = None
) -> dict[str, object]:
    """Starts from `weights` if given, and else ends by scoring the test split.

    On a card, mode `timed` runs the loop once before its clock starts, to load the kernels.
    """
    dataset, settings = sets.load(data), Recipe.read(recipe)
    if settings.weight_decay or settings.augment != Augment():
        raise ValueError("the JAX peer has neither weight decay nor augmentation")
    layers = spec.parse(settings.model, dataset.shape, dataset.classes)
    examples = len(dataset.train.labels)
    size, rates = settings.batch(examples), np.array(settings.rates(examples), np.float32)
    key = jax.random.key(settings.seed, impl="rbg")

    def cost(values: Weights, statistics: Weights, step: Array, x: Array, y: Array) -> Any:
        forward = Pass(values, statistics, jax.random.fold_in(key, step))
        return cost_of(forward.logits(layers, x), y, settings.label_smoothing), forward.statistics

    def one_step(data: Any, state: Any, inputs: Any) -> Any:
        (x, y), (values, statistics, moments), (step, rate, rows) = data, state, inputs
        batch = (x, y) if rows is None else (x[rows] / dataset.divisor, y[rows])
        differentiate = jax.value_and_grad(cost, has_aux=True)
        (step_cost, statistics), gradients = differentiate(values, statistics, step, *batch)
        for name, gradient in gradients.items():
            direction, moments[name] = update(settings, step, gradient, moments[name])
            values[name] -= rate * direction
        return (values, statistics, moments), step_cost

    x, y = map(jnp.asarray, dataset.train)
    if size == examples:
        x, batches = x / dataset.divisor, None
    else:
        # A compiled step has one shape, so an epoch's last batch is filled up with repeats.
        batches = np.stack([np.resize(b, size) for b in settings.batches(examples)], dtype=np.int32)
    values, statistics = initial_state(weights, layers[-1])
    moments = {name: (jnp.zeros_like(one), jnp.zeros_like(one)) for name, one in values.items()}
    state, inputs = (values, statistics, moments), (np.arange(len(rates)), rates, batches)
    if layers[0].kind in ("dense", "head"):
        fit = whole_loop(one_step, (x.reshape(examples, -1), y), state, inputs)
    else:
        fit = (whole_loop if card else step_by_step)(one_step, (x, y), state, inputs)
    if card and mode == "timed":
        jax.block_until_ready(fit())

    start = perf_counter()
    (trained, _, _), costs = jax.block_until_ready(fit())
    seconds = perf_counter() - start

    summary = settings.summary(np.array(costs).tolist(), examples)
    if weights is None:
        logits = Pass(trained, {}, key).logits(layers, dataset.test.pixels / dataset.divisor)
        summary["test accuracy"] = dataset.test.accuracy(np.array(logits).T)
    return {"seconds": seconds, **summary}


if __name__ == "__main__":
    serve(train)
