"""Classifies picture files with Pillow and ONNX Runtime or OpenVINO, by purr's exported graph."""

from pathlib import Path

import numpy as np

from bench.peers import serve
from bench.peers.photos import read_photos
from bench.peers.runtime_features import in_onnx_runtime


def classify(model: str, files: list[str], runtime: str = "ONNX Runtime") -> dict[str, object]:
    planes = np.divide(read_photos(files).transpose(0, 3, 1, 2), 255, dtype=np.float32, order="C")
    if runtime == "OpenVINO":
        import openvino

        settings = {"CACHE_DIR": str(Path(model).parent / "compiled")}
        probabilities = openvino.Core().compile_model(model, "CPU", settings)(planes)[0]
    else:
        [probabilities] = in_onnx_runtime(model)([planes])
    return {"log probabilities": np.log(probabilities).tolist()}


if __name__ == "__main__":
    serve(classify)
