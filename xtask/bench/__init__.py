"""Times purr beside NumPy, PyTorch and JAX programs that do the same work."""
