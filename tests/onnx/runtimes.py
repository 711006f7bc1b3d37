"""Each runtime, as a function from a graph's file and its input to the probabilities."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

HERE = Path(__file__).parent
OPENCV_4 = HERE.parents[1] / "target/python/opencv-4"
"""It cannot share an environment with OpenCV 5."""
IN_OPENCV = """
import sys, cv2, numpy
assert cv2.__version__.startswith(sys.argv[3]), cv2.__version__
network = cv2.dnn.readNetFromONNX(sys.argv[1])
network.setInput(numpy.load(sys.argv[2]))
print(network.forward().tolist())
"""


def printed(command: list[object], **environment: str) -> Array:
    words, settings = list(map(str, command)), os.environ | environment
    done = subprocess.run(words, env=settings, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return np.array(json.loads(done.stdout))


def in_onnx_runtime(graph: Path, values: Array) -> Array:
    import onnxruntime

    session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
    return session.run(None, {session.get_inputs()[0].name: values})[0]


def in_openvino(graph: Path, values: Array) -> Array:
    import openvino

    exact = {"INFERENCE_PRECISION_HINT": "f32"}
    return openvino.Core().compile_model(graph, "CPU", exact)(values)["probabilities"]


def in_opencv(graph: Path, values: Array, version: int) -> Array:
    np.save(graph.with_suffix(".npy"), values)
    command = [sys.executable, "-c", IN_OPENCV, graph, graph.with_suffix(".npy"), version]
    return printed(command, PYTHONPATH=str(OPENCV_4) if version == 4 else "")


def in_the_web(graph: Path, values: Array) -> Array:
    values.tofile(file := graph.with_suffix(".bin"))
    command = ["node", HERE / "in_web.js", graph, file, values.dtype, list(values.shape)]
    return printed(command).reshape(len(values) if values.ndim == 4 else 1, -1)


RUNTIMES: dict[str, Callable[[Path, Array], Array]] = {
    "ONNX Runtime": in_onnx_runtime,
    "OpenVINO": in_openvino,
    "OpenCV 4": partial(in_opencv, version=4),
    "OpenCV 5": partial(in_opencv, version=5),
    "onnxruntime-web": in_the_web,
}
