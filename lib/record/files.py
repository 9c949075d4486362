"""Files that are whole or absent, whenever the writer dies."""

import hashlib
import os
import re
import uuid
from dataclasses import dataclass
from pathlib import Path

from lib.core.errors import UsageError


def write_whole(path: Path, data: bytes, *, durable: bool = True) -> None:
    """Replace a file in one step. `durable` also outlasts a power cut."""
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
    """JPEG files named by their content, so that a branch shares its parent's."""

    folder: Path

    def put(self, image: bytes) -> str:
        checksum = hashlib.sha256(image).hexdigest()
        name = f"{checksum[:2]}/{checksum[2:24]}.jpg"
        if not (path := self.folder / name).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            write_whole(path, image)
        return name

    def get(self, name: str) -> bytes:
        if not re.fullmatch(r"[0-9a-f]{2}/[0-9a-f]{22}\.jpg", name):
            raise UsageError(f"The record names {name!r}, which is not one of its images.")
        return (self.folder / name).read_bytes()
