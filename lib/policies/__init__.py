"""Learned policies. They run on NumPy alone; `lib.training` makes their weights."""

from lib.policies.catalogue import from_pixels_and_state, shipped
from lib.policies.chunk_policy import ChunkPolicy
from lib.policies.pixel_policy import PixelPolicy

__all__ = ["ChunkPolicy", "PixelPolicy", "from_pixels_and_state", "shipped"]
