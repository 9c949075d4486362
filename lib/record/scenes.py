"""Store the scene of a user's own task, and its pose at each step. The files hold arrays and nothing else."""

import hashlib
import io
import re
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lib.core.drawing import Arrays, Drawing
from lib.core.errors import DamagedRecord
from lib.record.events import EncodedArray
from lib.record.storage import decode, encode, write_atomically

POSE_STEP = 1e-5  # a pose's numbers, most of them in m or rad, are stored as multiples of this
MAX_SCENE_MB = 1000  # unpacked


@dataclass(frozen=True)
class SceneStore:
    """A folder of .npz files named by their hash, so that a mesh or a texture is stored only once."""

    folder: Path

    def put(self, drawing: Drawing, start_pose: np.ndarray) -> str:
        """Store a scene, and return its name."""
        assets = np.array([self._put(each) for each in drawing.assets], "S")
        return self._put({**drawing.layout, "assets": assets, "start_pose": start_pose})

    def get(self, name: str) -> tuple[Arrays, list[Arrays], np.ndarray]:
        """Return the layout, the assets and the start pose of a scene that `put` stored."""
        try:
            layout = self._get(name, room_bytes := MAX_SCENE_MB * 10**6)
            assets = []
            for asset in layout.pop("assets").astype(str).tolist():
                assets.append(self._get(asset, room_bytes))
                room_bytes -= sum(array.nbytes for array in assets[-1].values())
            return layout, assets, layout.pop("start_pose")
        except (
            OSError,
            ValueError,
            KeyError,
            EOFError,
            MemoryError,
            zipfile.BadZipFile,
            zlib.error,
        ) as error:
            raise DamagedRecord(f"The scene {name} in {self.folder} cannot be read: {error}") from None

    def _put(self, arrays: Arrays) -> str:
        checksum = hashlib.sha256()
        for key, array in arrays.items():
            checksum.update(f"{key} {array.dtype.str} {array.shape}".encode())
            checksum.update(np.ascontiguousarray(array).data)
        name = checksum.hexdigest()[:24]
        if not (path := self.folder / f"{name}.npz").exists():
            # NumPy's own compression takes three times as long, which a short episode would feel.
            with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as npz:
                for key, array in arrays.items():
                    np.save(member := io.BytesIO(), array, allow_pickle=False)
                    # A mesh's coordinates shrink by only a twentieth, and take the longest.
                    method = zipfile.ZIP_STORED if key in ("vert", "normal") else zipfile.ZIP_DEFLATED
                    npz.writestr(f"{key}.npy", member.getvalue(), method)
            self.folder.mkdir(exist_ok=True)
            write_atomically(path, content.getvalue())
        return name

    def _get(self, name: str, room_bytes: int) -> Arrays:
        if not re.fullmatch(r"[0-9a-f]{24}", name):
            raise ValueError(f"{name!r} is not the name of one of its files")
        with (
            (self.folder / f"{name}.npz").open("rb") as file,
            np.lib.npyio.NpzFile(file, allow_pickle=False) as stored,
        ):
            assert stored.zip
            if sum(member.file_size for member in stored.zip.infolist()) > room_bytes:
                raise ValueError(f"it unpacks to over {MAX_SCENE_MB} MB")
            return {key: np.asarray(array) for key, array in stored.items()}


def pack_poses(poses: list[np.ndarray], start_pose: np.ndarray) -> EncodedArray:
    """Pack the poses of consecutive steps: for each number that has changed, its index and its changes."""
    rows = np.array([start_pose, *poses])
    changed = (rows != start_pose).any(axis=0).nonzero()[0]
    packed = np.rint((rows.take(changed, axis=1) - start_pose[changed]) / POSE_STEP).astype(np.int32)
    packed[1:] -= packed[:-1]
    packed[0] = changed
    return encode(packed)


def unpack_poses(packed: EncodedArray, start_pose: np.ndarray) -> np.ndarray:
    """Return the poses that `pack_poses` packed, one in each row."""
    try:
        changed, *changes = decode(packed)
        poses = np.tile(start_pose.astype(float), (len(changes), 1))
        poses[:, changed] += POSE_STEP * np.cumsum(changes, axis=0)
    except (ValueError, KeyError, IndexError, TypeError, zlib.error) as error:
        raise DamagedRecord(f"An episode's stored poses are damaged: {error}") from None
    return poses
