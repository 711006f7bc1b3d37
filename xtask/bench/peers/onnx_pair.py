"""Times two graphs of one backbone in ONNX Runtime, in turns: purr's export and PyTorch's."""

from statistics import median
from time import perf_counter

import numpy as np

from bench.peers import serve
from bench.peers.photos import read_photos
from bench.peers.runtime_features import in_onnx_runtime

TURNS = 7


def compare(ours: str, theirs: str, files: list[str]) -> dict[str, object]:
    levels = read_photos(files).astype(np.float32)[:, None]
    planes = np.divide(levels.transpose(0, 1, 4, 2, 3), 255, order="C")
    sides = {"ours": (in_onnx_runtime(ours), planes), "theirs": (in_onnx_runtime(theirs), levels)}
    times: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(TURNS):
        for name, (run, pictures) in sides.items():
            # Meanwhile the other session's threads stop spinning.
            run(list(pictures[:4]))
            start = perf_counter()
            run(list(pictures))
            times[name].append((perf_counter() - start) / len(files))
    return {name: median(seconds) for name, seconds in times.items()}


if __name__ == "__main__":
    serve(compare)
