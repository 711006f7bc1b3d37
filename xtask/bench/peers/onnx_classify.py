"""Classifies picture files with ONNX Runtime and Pillow, by the graph that purr exported."""

import os
from time import perf_counter

import numpy as np
import onnxruntime

from bench.peers import serve
from bench.peers.photos import read_photos


def classify(model: str, files: list[str], batch: int, warm_up: bool) -> dict[str, object]:
    """Only the graph is timed."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = os.cpu_count()
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    planes = np.divide(read_photos(files).transpose(0, 3, 1, 2), 255, dtype=np.float32, order="C")
    name = session.get_inputs()[0].name
    inputs = [{name: planes[at : at + batch]} for at in range(0, len(planes), batch)]
    for _ in range(2 if warm_up else 0):
        session.run(None, inputs[0])

    start = perf_counter()
    probabilities = np.concatenate([session.run(None, feed)[0] for feed in inputs])
    seconds = perf_counter() - start
    return {"seconds": seconds, "log probabilities": np.log(probabilities).tolist()}


if __name__ == "__main__":
    serve(classify)
