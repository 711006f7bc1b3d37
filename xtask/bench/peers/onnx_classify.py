"""Classifies picture files with ONNX Runtime and Pillow, by the graph that purr exported."""

import os

import numpy as np
import onnxruntime

from bench.peers import serve
from bench.peers.photos import read_photos


def classify(model: str, files: list[str]) -> dict[str, object]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = os.cpu_count()
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    planes = np.divide(read_photos(files).transpose(0, 3, 1, 2), 255, dtype=np.float32, order="C")
    [probabilities] = session.run(None, {session.get_inputs()[0].name: planes})
    return {"log probabilities": np.log(probabilities).tolist()}


if __name__ == "__main__":
    serve(classify)
