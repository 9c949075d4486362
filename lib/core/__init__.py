"""The contracts that every domain meets. Nothing here imports MuJoCo or a model's client."""
