"""The machine's peak, taken to be its speed at a large f32 matrix product."""

from timeit import repeat

import numpy as np

from bench.peers import serve

SIDE = 3072


def measure() -> dict[str, object]:
    left, right, product = np.random.default_rng(0).random((3, SIDE, SIDE), np.float32)
    seconds = min(repeat(lambda: np.matmul(left, right, out=product), number=1, repeat=8))
    return {"seconds": seconds, "flops": 2 * SIDE**3}


if __name__ == "__main__":
    serve(measure)
