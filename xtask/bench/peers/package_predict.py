"""Predicts a folder through purr's own Python package, in this process or on Ray."""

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

    # These keep Ray on loopback, and from reporting its use.
    os.environ.update(RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_USAGE_STATS_ENABLED="0")
    import ray

    import purrceptron.ray

    ray.init(include_dashboard=False, log_to_driver=False)
    start = perf_counter()
    rows = sorted(purrceptron.ray.predict(model, path).take_all(), key=lambda row: row["path"])
    return {"seconds": perf_counter() - start, "labels": [row["label"] for row in rows]}


if __name__ == "__main__":
    serve(predict)
