"""Behaviour cloning. `cloning` needs JAX and optax (the `train` extra); running a study never imports it."""
