"""The card on which a library would compute."""

from bench.peers import serve


def describe(library: str) -> dict[str, object]:
    if library == "PyTorch":
        import torch

        name = torch.cuda.get_device_name() if torch.cuda.is_available() else None
        return {"name": name, "version": torch.__version__}

    import jax

    try:
        name = jax.devices("cuda")[0].device_kind
    except (RuntimeError, AssertionError):  # The latter if the driver shows no card at all.
        name = None
    return {"name": name, "version": jax.__version__}


if __name__ == "__main__":
    serve(describe)
