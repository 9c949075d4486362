"""Arrays inside JSON, exact to the bit and without pickle."""

import base64
import hashlib
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np


def encode(array: np.ndarray) -> dict[str, Any]:
    data = base64.b64encode(zlib.compress(array.tobytes(), 1)).decode()
    return {"dtype": array.dtype.str, "shape": list(array.shape), "data": data}


def decode(encoded: Mapping[str, Any]) -> np.ndarray:
    data = zlib.decompress(base64.b64decode(encoded["data"]))
    return np.frombuffer(data, encoded["dtype"]).reshape(encoded["shape"]).copy()


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def fingerprint(state: Mapping[str, np.ndarray]) -> str:
    return digest(b"".join(name.encode() + state[name].tobytes() for name in sorted(state)))
