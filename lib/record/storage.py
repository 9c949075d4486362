"""How data is stored: atomic file writes, images named by their hash, and arrays inside JSON."""

import base64
import hashlib
import os
import re
import uuid
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lib.core.errors import UsageError


def write_atomically(path: Path, data: bytes, *, durable: bool = True) -> None:
    """Replace a file in one step, so that a crash never leaves it half written.

    With `durable`, the data is also flushed to the disk, so that it survives a power cut.
    """
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("wb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@dataclass(frozen=True)
class ImageStore:
    """A folder of JPEG files named by their hash, so that an identical image is stored only once."""

    folder: Path

    def put(self, image: bytes) -> str:
        """Store a JPEG image, and return its file name within the folder."""
        checksum = hashlib.sha256(image).hexdigest()
        name = f"{checksum[:2]}/{checksum[2:24]}.jpg"
        if not (path := self.folder / name).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, image)
        return name

    def get(self, name: str) -> bytes:
        """Return the JPEG image stored under a name that `put` returned."""
        if not re.fullmatch(r"[0-9a-f]{2}/[0-9a-f]{22}\.jpg", name):
            raise UsageError(f"The record names {name!r}, which is not one of its images.")
        return (self.folder / name).read_bytes()


def encode(array: np.ndarray) -> dict[str, Any]:
    """Convert an array to JSON values, without loss and without pickle."""
    # Most arrays are a few hundred bytes, and zlib's usual tables take longer to clear than those to pack.
    packer = zlib.compressobj(1, wbits=11, memLevel=4) if array.nbytes < 2**11 else zlib.compressobj(1)
    data = base64.b64encode(packer.compress(array.tobytes()) + packer.flush()).decode()
    return {"dtype": array.dtype.str, "shape": list(array.shape), "data": data}


def decode(encoded: Mapping[str, Any]) -> np.ndarray:
    """Rebuild an array from the result of `encode`."""
    data = zlib.decompress(base64.b64decode(encoded["data"]))
    return np.frombuffer(data, encoded["dtype"]).reshape(encoded["shape"]).copy()


def digest(data: bytes) -> str:
    """Return the first 16 hexadecimal digits of the data's SHA-256 hash."""
    return hashlib.sha256(data).hexdigest()[:16]


def fingerprint(state: Mapping[str, np.ndarray]) -> str:
    """Return a hash of a world's saved state. It differs if any bit of the state does."""
    return digest(b"".join(name.encode() + state[name].tobytes() for name in sorted(state)))
