"""Predicts a folder through purr's own Python package, in this process or on a local Ray cluster."""

import os
from time import perf_counter

from bench.peers import serve


def predict(model: str, path: str, on_ray: bool = False) -> dict[str, object]:
    """The time is from importing the package on. Starting Ray is left out."""
    if not on_ray:
        start = perf_counter()
        import purrceptron

        labels = [one.label for one in purrceptron.load(model).predict(path)]
        return {"seconds": perf_counter() - start, "labels": labels}

    import ray

    import purrceptron.ray

    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    ray.init(include_dashboard=False, log_to_driver=False, _node_ip_address="127.0.0.1")
    start = perf_counter()
    rows = sorted(purrceptron.ray.predict(model, path).take_all(), key=lambda row: row["path"])
    return {"seconds": perf_counter() - start, "labels": [row["label"] for row in rows]}


if __name__ == "__main__":
    serve(predict)
