"""A `--model` list as a JAX function of a dictionary of weights, named as purr names them."""

import jax
import jax.numpy as jnp
from jax import Array, lax

from bench.spec import Layer

Weights = dict[str, Array]
NORM_EPSILON = 1e-5
NORM_MOMENTUM = 0.1


def from_purr(weight: Array) -> Array:
    """Outputs last, as XLA prefers: `[kh, kw, in, out]` and `[in, out]`."""
    return jnp.moveaxis(weight, 0, -1)


class Pass:
    """One forward pass in training mode. It updates its copy of the running statistics."""

    def __init__(self, weights: Weights, statistics: Weights, key: Array) -> None:
        self.weights, self.statistics, self.key = weights, dict(statistics), key

    def dense(self, name: str, x: Array) -> Array:
        return x.reshape(len(x), -1) @ self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]

    def convolve(self, name: str, x: Array) -> Array:
        kernel, layouts = self.weights[f"{name}.weight"], ("NHWC", "HWIO", "NHWC")
        return lax.conv_general_dilated(x, kernel, (1, 1), "SAME", dimension_numbers=layouts)

    def conv_norm(self, name: str, x: Array) -> Array:
        x = self.convolve(f"{name}.conv", x)
        mean, variance = x.mean(axis=(0, 1, 2)), x.var(axis=(0, 1, 2))
        for statistic, value in (("running_mean", mean), ("running_var", variance)):
            key = f"{name}.norm.{statistic}"
            self.statistics[key] += NORM_MOMENTUM * (value - self.statistics[key])
        scale = self.weights[f"{name}.norm.weight"] * lax.rsqrt(variance + NORM_EPSILON)
        return (x - mean) * scale + self.weights[f"{name}.norm.bias"]

    def layer(self, position: int, layer: Layer, x: Array) -> Array:
        name = f"layers.{position}"
        match layer.kind:
            case "dense":
                return jax.nn.relu(self.dense(name, x))
            case "conv":
                return jax.nn.relu(self.convolve(name, x) + self.weights[f"{name}.bias"])
            case "convbn":
                return jax.nn.relu(self.conv_norm(name, x))
            case "res":
                inner = jax.nn.relu(self.conv_norm(f"{name}.first", x))
                widens = layer.before != layer.after
                shortcut = self.conv_norm(f"{name}.shortcut", x) if widens else x
                return jax.nn.relu(self.conv_norm(f"{name}.second", inner) + shortcut)
            case "pool":
                height, width, channels = layer.after
                whole = x[:, : 2 * height, : 2 * width]
                return whole.reshape(len(x), height, 2, width, 2, channels).max(axis=(2, 4))
            case "gap":
                return x.mean(axis=(1, 2), keepdims=True)
            case "dropout":
                key, kept = jax.random.fold_in(self.key, position), 1 - layer.dropout
                return jnp.where(jax.random.bernoulli(key, kept, x.shape), x / kept, 0)
            case _:
                return self.dense("head.linear", x)

    def logits(self, layers: list[Layer], x: Array) -> Array:
        for position, layer in enumerate(layers):
            x = self.layer(position, layer, x)
        return x


def cost_of(logits: Array, labels: Array, smoothing: float) -> Array:
    """The mean cross-entropy: binary for one output, else over a softmax."""
    outputs = logits.shape[1]
    if outputs == 1:
        targets = labels * (1 - smoothing) + smoothing / 2
        return (jax.nn.softplus(logits[:, 0]) - targets * logits[:, 0]).mean()
    targets = jax.nn.one_hot(labels, outputs) * (1 - smoothing) + smoothing / outputs
    return -(targets * jax.nn.log_softmax(logits)).sum(axis=1).mean()
