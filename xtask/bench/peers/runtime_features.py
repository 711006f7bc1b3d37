"""Finds the features of picture files with OpenVINO or ONNX Runtime, from PyTorch's export."""

import os
from collections.abc import Callable
from time import perf_counter

import numpy as np
from numpy.typing import NDArray

from bench.peers import serve
from bench.peers.photos import read_photos

Pictures = NDArray[np.float32]
Runner = Callable[[list[Pictures]], list[Pictures]]


def in_openvino(graph: str) -> Runner:
    """With its throughput hint, a picture on each core, and the precision that it picks."""
    import openvino

    settings = {"PERFORMANCE_HINT": "THROUGHPUT"}
    if os.environ.get("ONEDNN_MAX_CPU_ISA") == "AVX2":
        # It would still pick bf16, and then find no kernels.
        settings["INFERENCE_PRECISION_HINT"] = "f32"
    queue = openvino.AsyncInferQueue(openvino.Core().compile_model(graph, "CPU", settings))

    def run(pictures: list[Pictures]) -> list[Pictures]:
        found: dict[int, Pictures] = {}
        queue.set_callback(
            lambda done, at: found.update({at: done.get_output_tensor().data.copy()})
        )
        for index, picture in enumerate(pictures):
            queue.start_async([picture], index)
        queue.wait_all()
        return [found[index] for index in range(len(pictures))]

    return run


def in_onnx_runtime(graph: str) -> Runner:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = os.cpu_count()
    session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    name = session.get_inputs()[0].name
    return lambda pictures: [session.run(None, {name: picture})[0] for picture in pictures]


def find(runtime: str, graph: str, files: list[str], passes: int) -> dict[str, object]:
    """Only the graph is timed: the mean of so many `passes` over the pictures."""
    run = in_openvino(graph) if runtime == "OpenVINO" else in_onnx_runtime(graph)
    pictures = list(read_photos(files).astype(np.float32)[:, None])
    run(pictures[:4])
    start = perf_counter()
    features = run(pictures * passes)[: len(files)]
    seconds = (perf_counter() - start) / passes
    return {"seconds": seconds, "features": np.concatenate(features).tolist()}


if __name__ == "__main__":
    serve(find)
