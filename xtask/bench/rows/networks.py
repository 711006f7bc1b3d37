"""Training networks from scratch: one step, and a whole run to 99% on MNIST."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from bench import inputs, sets, spec
from bench.measure import Environment, Measurement, check_agreement, peer, typical
from bench.recipe import FIRST_STEPS, Recipe
from bench.table import Line, Speedup, race
from bench.trial import BARE, Peers, Trial

SMALL_CNN = "conv:32,pool,conv:64,pool,dense:128"
RESIDUAL = "convbn:32,res:32,pool,res:64,pool,res:128,gap"
ONLY_AVX2: Environment = {
    "PURR_SIMD": "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    # Kernels compiled for wider vectors would be taken from a shared cache, and give NaN.
    "TORCHINDUCTOR_CACHE_DIR": inputs.FOLDER / "compiled-avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
}
# All start from purr's weights, but each draws its own batches and dropout.
MINI_BATCH_TOLERANCES = {"examples": 0, "steps": 0, "last epoch's cost": 0.15}
# A deep network's descent is chaotic: within 100 steps a rounding flips a ReLU, and the runs part.
FULL_BATCH_TOLERANCES = {"examples": 0, "steps": 0, "first costs": 1e-4}


def step_flops(run: Measurement, data: str | Path) -> int:
    dataset, recipe = sets.load(inputs.source(data)), Recipe.read(run.results["recipe file"])
    layers = spec.parse(recipe.model, dataset.shape, dataset.classes)
    return spec.step_flops(layers, recipe.batch(len(dataset.train.labels)))


def naming_the_span(line: Line, run: Measurement) -> Line:
    """The peers train on pixels, so such a row compares two algorithms."""
    if coordinates := run.results["span"]:
        line.purr += f", in a span of {coordinates} coordinates"
        line.flops_per_second = None
    return line


def job_from_start(
    trial: Trial, data: str | Path, run: Measurement, environment: Environment
) -> dict[str, Any]:
    """The arguments with which a peer repeats `run` from purr's initial weights."""
    recipe = run.results["recipe file"]
    # This rate is zero in f32. Any other would move the biases off zero, where ReLU bends.
    standstill = ("--iterations", 1, "--lr", "1e-100")
    untrained = trial.train(data, *BARE, "--recipe", recipe, *standstill, environment=environment)
    weights = untrained.results["model file"]
    return {"data": inputs.source(data), "recipe": recipe, "weights": weights}


def step(trial: Trial, data: str | Path, flags: str, steps: int, goal: float | None) -> Line:
    """The mean time of a step. A row with no `goal` holds every side to AVX2."""
    environment = {} if goal else ONLY_AVX2
    train = partial(trial.train, data, *BARE, environment=environment)

    def once() -> Measurement:
        done = train(*flags.split(), "--iterations", steps)
        # The span has a set-up, which the peers do not need.
        return done.timed(done.results["seconds"]["train" if done.results["span"] else "steps"])

    def measure_peers() -> Peers:
        job = job_from_start(trial, data, ours, environment)
        pytorch = {
            name: peer("torch_train", environment=environment, compiled=compiled, **job)
            for name, compiled in trial.pytorch_modes.items()
        }
        is_convolutional = "conv" in Recipe.read(ours.results["recipe file"]).model
        if goal and is_convolutional:
            pytorch["PyTorch bf16"] = peer("torch_train", bf16=True, **job)
        return pytorch | {"JAX": peer("jax_train", environment=environment, **job)}

    ours = typical(once)
    peers = trial.peers(measure_peers)
    if Recipe.read(ours.results["recipe file"]).batch_size == "full":
        start = train(*flags.split(), "--iterations", FIRST_STEPS, "--report-every", 1)
        first_costs = {"first costs": start.results["costs"]}
        check_agreement(ours.results | first_costs, peers, FULL_BATCH_TOLERANCES)
    else:
        check_agreement(ours.results, peers, MINI_BATCH_TOLERANCES)
    if goal is None:
        return race(ours, peers, [], per=steps)
    flops = step_flops(ours, data)
    line = race(ours, peers, [Speedup(goal)], per=steps, flops=flops, half_the_memory=True)
    return naming_the_span(line, ours)


def adam(model: str, batch: int = 128) -> str:
    """The flags for a list of layers, or for the model of a built-in recipe."""
    choice = "--model" if ":" in model else "--recipe"
    return f"{choice} {model} --optimizer adam --lr 0.001 --batch-size {batch}"


def to_99_percent(trial: Trial) -> Line:
    """The whole process. PyTorch's caches, of bytecode and of compiled kernels, are warm."""
    ours = typical(lambda: trial.train("mnist", "--recipe", "mnist-quick"))
    job = {"data": inputs.source("mnist"), "recipe": ours.results["recipe file"]}

    def pytorch(compiled: bool) -> Measurement:
        peer("torch_train", whole=True, compiled=compiled, mode="rehearsal", **job)
        return peer("torch_train", whole=True, compiled=compiled, mode="whole", **job)

    peers = trial.peers(lambda: {name: pytorch(mode) for name, mode in trial.pytorch_modes.items()})
    check_agreement(ours.results, peers, {"examples": 0, "steps": 0, "test accuracy": 5e-3})
    line = race(ours, peers, [Speedup(2)], half_the_memory=True)
    accuracy = ours.results["test accuracy"]
    line.judge(f"99% ({accuracy:.2%})", accuracy >= 0.99)
    line.judge("the aim of 15 s", ours.seconds < 15)
    return line


Rows = dict[str, Callable[[Trial], Line]]

# Rows that run past an epoch end on a whole one, so that its mean cost is steady.
STEPS: Rows = {
    "step-mlp": lambda trial: step(trial, "mnist", adam("dense:256"), 4 * 391, 2),
    "step-cnn": lambda trial: step(trial, "mnist", adam(SMALL_CNN), 100, 2),
    "step-cat-4-layer": lambda trial: step(trial, "cat", "--recipe cat-4-layer", 500, 2),
    "step-cat-4-layer-plain": lambda trial: step(
        trial, "cat", "--recipe cat-4-layer --span=false", 500, 2
    ),
    "step-mnist-cnn": lambda trial: step(trial, "mnist", adam("mnist-cnn"), 30, 2),
    "step-residual": lambda trial: step(trial, inputs.clothes(32, 3, 2048), adam(RESIDUAL), 32, 2),
}
UNTUNED: Rows = {
    "step-wide-mlp": lambda trial: step(
        trial, "fashion-mnist", adam("dense:1000,dense:300", 500), 120, 1.5
    ),
    "step-deep-mlp": lambda trial: step(
        trial, "fashion-mnist", adam("dense:520,dense:250,dense:90", 200), 600, 1.5
    ),
    "step-small-batch": lambda trial: step(
        trial, inputs.clothes(20, 1, 5000), adam("conv:12,pool,dense:50", 10), 1000, 2
    ),
    "step-odd-cnn": lambda trial: step(
        trial, inputs.clothes(45, 3, 2500), adam("conv:20,pool,conv:50,pool,dense:70", 50), 50, 2
    ),
    "step-large-pictures": lambda trial: step(
        trial, inputs.clothes(96, 3, 720), adam("convbn:24,pool,res:40,pool,gap", 24), 60, 2
    ),
}
AVX2: Rows = {
    "avx2-mlp": lambda trial: step(trial, "mnist", adam("dense:256"), 4 * 391, None),
    "avx2-cnn": lambda trial: step(trial, "mnist", adam(SMALL_CNN), 100, None),
}
QUICK: Rows = {"process-mnist-quick": to_99_percent}
