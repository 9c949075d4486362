"""Recover the camera's pose in each frame, and its focal length, from the pixels alone with COLMAP."""

import json
import math
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from PIL import Image

from lib.core.camera import Camera
from lib.core.errors import UsageError
from lib.sim.rotations import length, turn_between

MIN_PARALLAX_DEG = 4.0
MIN_FEATURES = 60  # the fewest features that the median frame may have
MIN_PLACED_SHARE = 0.5
MAX_TURN_RAD = 1.0
# the first guess at the focal length, as a fraction of the longer side; typical of a phone
FIRST_FOCAL = 0.75

_DOUBLED_BELOW_PX = 800  # a small frame is enlarged, to find enough features
_ADVICE = "Turning on the spot shows no depth: film again, and step half a metre sideways as you look."


@dataclass(frozen=True)
class CameraPath:
    """The camera's pose in each frame of a video.

    Its axes and scale are arbitrary until the marks and a known height fix them.
    """

    cameras: dict[int, Camera]  # by frame; a frame that could not be placed has none
    points_m: np.ndarray  # features of the scene
    error_px: float  # the mean reprojection error of those features

    def moved(self, rotation: np.ndarray, origin_m: np.ndarray, scale: float = 1.0) -> Self:
        """Return the path scaled, in a frame at `origin_m` whose axes are the rows of `rotation`."""
        cameras = {
            frame: replace(
                each, position_m=scale * rotation @ (each.position_m - origin_m), axes=each.axes @ rotation.T
            )
            for frame, each in self.cameras.items()
        }
        return replace(self, cameras=cameras, points_m=scale * (self.points_m - origin_m) @ rotation.T)

    def without_jumps(self) -> Self:
        """Return the longest part of the path without an implausibly large turn between two frames."""
        parts: list[dict[int, Camera]] = []
        last = None
        for frame, camera in self.cameras.items():
            if last is None or length(turn_between(last.axes, camera.axes)) > MAX_TURN_RAD:
                parts.append({})
            parts[-1][frame] = last = camera
        return replace(self, cameras=max(parts, key=len))

    def as_json(self) -> str:
        cameras = {frame: vars(camera) for frame, camera in self.cameras.items()}
        return json.dumps(vars(self) | {"cameras": cameras}, default=np.ndarray.tolist)

    @classmethod
    def from_json(cls, text: str) -> Self:
        stored = json.loads(text)
        cameras = {
            int(frame): Camera(**each | {name: np.array(each[name]) for name in ("position_m", "axes")})
            for frame, each in stored["cameras"].items()
        }
        return cls(cameras, np.array(stored["points_m"]), stored["error_px"])


def heading_rad(camera: Camera) -> float:
    """Return a camera's yaw, measured from its image's right, which stays level when the head looks down."""
    return math.atan2(camera.axes[0, 0], -camera.axes[0, 1])


def recover_path(frames: Sequence[Image.Image]) -> CameraPath:
    """Return the camera's path, or raise UsageError with advice on filming.

    It assumes one pinhole camera of unknown focal length, and a scene that is mostly still.
    """
    colmap = _colmap()
    with tempfile.TemporaryDirectory() as scratch:
        images, database = Path(scratch, "images"), Path(scratch, "features.db")
        images.mkdir()
        for index, frame in enumerate(frames):
            frame.convert("L").save(images / f"{index:04}.png", compress_level=1)
        _match(colmap, images, database, max(frames[0].size))
        _refuse_hopeless(colmap, database)
        mapper = {"init_min_num_inliers": 50, "init_min_tri_angle": 8.0, "abs_pose_min_num_inliers": 15}
        mapper |= {"abs_pose_max_error": 4.0, "filter_max_reproj_error": 1.5}
        options = colmap.IncrementalPipelineOptions(
            mapper=mapper, num_threads=1, random_seed=0, extract_colors=False, min_model_size=3
        )
        options.ba_global_frames_ratio = options.ba_global_points_ratio = 1.5
        options.ba_global_function_tolerance = options.ba_local_function_tolerance = 1e-5
        options.init_num_trials, options.structure_less_registration_fallback = 30, False
        # If one reconstruction gets stuck, another may reuse all of its frames.
        options.max_num_models, options.max_model_overlap = 3, len(frames)
        models = colmap.incremental_mapping(database, images, scratch, options).values()
    if not models:
        raise UsageError(f"The clip has too little parallax to recover the camera's path. {_ADVICE}")
    model = max(models, key=lambda each: each.num_reg_images())
    path = _as_path(model).without_jumps()
    if (angle_deg := _parallax_deg(model)) < MIN_PARALLAX_DEG:
        raise UsageError(
            f"The clip has too little parallax: {angle_deg:.1f}° of the {MIN_PARALLAX_DEG:g}° needed. "
            + _ADVICE
        )
    if len(path.cameras) < MIN_PLACED_SHARE * len(frames):
        raise UsageError(
            f"The camera could be placed in only {len(path.cameras)} of {len(frames)} frames. "
            "Raise max_frames, or film again more slowly, in good light and without cuts."
        )
    return path


def _colmap() -> Any:
    try:
        import pycolmap
    except ImportError:
        raise UsageError("Recovering a camera's path needs pycolmap: pip install -e '.[video]'") from None
    pycolmap.logging.minloglevel = pycolmap.logging.FATAL.value
    return pycolmap


def _match(colmap: Any, images: Path, database: Path, long_side_px: int) -> None:
    """Extract and match features. One thread and fixed seeds make a clip always give the same path."""
    colmap.set_random_seed(0)
    reader = colmap.ImageReaderOptions(camera_model="SIMPLE_PINHOLE", default_focal_length_factor=FIRST_FOCAL)
    # Keep faint features, such as a floor's grain. In a bare part of a room the hands have most of the
    # strong ones, and they move with the camera.
    sift = {"max_num_features": 3000, "peak_threshold": 0.0007, "max_num_orientations": 1}
    sift["first_octave"] = -1 if long_side_px < _DOUBLED_BELOW_PX else 0
    extraction = colmap.FeatureExtractionOptions(num_threads=1, sift=sift)
    colmap.extract_features(database, images, [], colmap.CameraMode.SINGLE, reader, extraction)
    colmap.match_sequential(
        database,
        colmap.FeatureMatchingOptions(num_threads=1),
        # Match only nearby frames. Distant ones could confuse two similar things, such as two pictures.
        colmap.SequentialPairingOptions(overlap=4, quadratic_overlap=False, num_threads=1),
        colmap.TwoViewGeometryOptions(
            ransac={"max_error": 1.5, "random_seed": 0, "max_num_trials": 1000},
            filter_stationary_matches=True,  # hands that are carried along would say that nothing moved
        ),
    )


def _refuse_hopeless(colmap: Any, database: Path) -> None:
    with colmap.Database.open(database) as found:
        features = [found.num_keypoints_for_image(image.image_id) for image in found.read_all_images()]
    if np.median(features) < MIN_FEATURES:
        raise UsageError(
            "The clip shows too little texture to follow the camera. Film in good light and in focus, "
            "with patterned surfaces in view."
        )


def _as_path(model: Any) -> CameraPath:
    cameras = {}
    for image in map(model.image, model.reg_image_ids()):
        lens, axes = image.camera, image.cam_from_world().rotation.matrix()
        cameras[int(Path(image.name).stem)] = Camera(
            lens.width, lens.height, lens.focal_length, image.projection_center(), axes
        )
    points = [point.xyz for point in model.points3D.values() if point.track.length() > 2]
    return CameraPath(
        dict(sorted(cameras.items())), np.reshape(points, (-1, 3)), model.compute_mean_reprojection_error()
    )


def _parallax_deg(model: Any) -> float:
    """Return the 75th percentile, over features, of the widest angle between two views of a feature."""
    centres = {index: model.image(index).projection_center() for index in model.reg_image_ids()}
    angles_deg = [0.0]
    for point in model.points3D.values():
        rays = np.array([point.xyz - centres[seen.image_id] for seen in point.track.elements])
        rays /= np.linalg.norm(rays, axis=1, keepdims=True)
        angles_deg.append(np.degrees(np.arccos(np.clip((rays @ rays.T).min(), -1, 1))))
    return float(np.percentile(angles_deg, 75))
