"""Learned policies. They run on NumPy alone; `lib.training` makes their weights."""

from lib.policies.chunk_policy import ChunkPolicy, shipped

__all__ = ["ChunkPolicy", "shipped"]
