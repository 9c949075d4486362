import struct
import wave

import av
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import lib
from lib.footage.clip import read_clip, write_clip
from lib.footage.marks import SCRIPT
from lib.footage.truth import WALK_FRAMES, scene_error_m, scripted_marks


@pytest.mark.parametrize(("suffix", "degrees"), [(".mp4", 0), (".mp4", 90), (".mov", -90), (".mov", 180)])
def test_a_phones_file_opens_upright(tmp_path, suffix, degrees):
    upright = np.zeros((64, 48, 3), np.uint8)
    upright[:16, :16] = 255
    write_clip(path := tmp_path / f"clip{suffix}", [upright] * 31, 30, degrees)
    with av.open(path) as container:
        stored = next(container.decode(video=0)).to_ndarray(format="gray")
    assert stored.shape == ((48, 64) if degrees % 180 else (64, 48))
    if degrees == -90:  # a phone held upright: QuickTime's matrix for a quarter turn clockwise
        assert struct.pack(">5i", 0, 2**16, 0, -(2**16), 0) in path.read_bytes()
        assert stored[-1, 0] > 200
    clip = read_clip(path, 6)
    assert clip.times_s == pytest.approx([0, 0.2, 0.4, 0.6, 0.8, 1])
    assert np.abs(np.array(clip.frames[-1], int) - upright).mean() < 2


def test_what_is_no_usable_video_is_refused_with_the_cause(tmp_path):
    (tmp_path / "text.mp4").write_text("no video")
    (tmp_path / "empty.mov").touch()
    Image.new("RGB", (32, 32)).save(tmp_path / "photo.jpg")
    with wave.open(str(tmp_path / "sound.wav"), "w") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(1600))
    write_clip(tmp_path / "long.mp4", [np.zeros((32, 32, 3), np.uint8)] * 70, 1)
    write_clip(tmp_path / "dark.mp4", [np.zeros((32, 32, 3), np.uint8)] * 8, 1)
    causes = dict.fromkeys(("text.mp4", "empty.mov", "photo.jpg", "sound.wav"), "not a video")
    causes |= {"long.mp4": "too long: it runs for 70 s", "absent.mp4": "no video file", "dark.mp4": "texture"}
    for name, cause in causes.items():
        with pytest.raises(lib.UsageError, match=cause):
            lib.open_video(tmp_path / name, tmp_path / "out", camera_height_m=1.6)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("heights", "cause"),
    [
        ({}, "either"),
        ({"camera_height_m": 1, "support_height_m": 1}, "either"),
        ({"camera_height_m": 160}, "metres"),
    ],
)
def test_one_height_in_metres_is_needed(heights, cause):
    with pytest.raises(lib.UsageError, match=cause):
        lib.open_video("unread.mp4", **heights)


@pytest.mark.parametrize("turn_rad", [0.0, 0.05])
def test_a_camera_that_only_turns_has_too_little_parallax(tmp_path, turn_rad):
    wall = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(500, 700)), 2.5) * 450 + 128
    v, u = np.mgrid[-90:90, -120:120] / 200
    frames = []
    for angle in turn_rad * np.arange(-4, 4):
        x, z = u * np.cos(angle) + np.sin(angle), np.cos(angle) - u * np.sin(angle)
        seen = ndimage.map_coordinates(wall, [250 + 200 * v / z, 350 + 200 * x / z], order=1)
        frames.append(np.dstack([seen.clip(0, 255).astype(np.uint8)] * 3))
    write_clip(tmp_path / "pan.mp4", frames, 4)
    with pytest.raises(lib.UsageError, match="too little parallax"):
        lib.open_video(tmp_path / "pan.mp4", tmp_path / "out", camera_height_m=1.6)


def test_a_household_clip_is_rebuilt_from_its_pixels(tmp_path):
    film = lib.film_household(tmp_path / "clip.mp4", "tabletop", 100)
    opening = {"video": film.video, "out": tmp_path / "out", "camera_height_m": film.camera_height_m}
    footage = lib.open_video(**opening, max_frames=12)
    assert footage.path.cameras[0].focal_px == pytest.approx(film.moments[0].camera.focal_px, rel=0.03)

    film = film.as_opened(footage.times_s)
    footage.save(scripted_marks(film, footage.path.cameras), SCRIPT)
    scene = lib.open_video(**opening, max_frames=12).build()
    assert scene_error_m(film, scene) < 0.025
    assert "sees the truth" in next(iter(scene.beside(0)))
    with pytest.raises(lib.UsageError, match="another video or another max_frames"):
        lib.open_video(**opening, max_frames=11)


def test_the_camera_is_followed_into_a_bare_part_of_the_room(tmp_path):
    film = lib.film_household(tmp_path / "clip.mp4", "mobile_pick_place", 54)
    footage = lib.open_video(film.video, tmp_path / "out", camera_height_m=1.2, max_frames=60)
    found, true = (
        np.linalg.norm([camera.position_m - cameras[0].position_m for camera in cameras], axis=1)
        for cameras in (list(footage.path.cameras.values()), [each.camera for each in film.moments])
    )
    # A path has no scale of its own, so take it from the walk round the first table.
    assert found * true[:WALK_FRAMES].sum() / found[:WALK_FRAMES].sum() == pytest.approx(true, abs=0.03)


def test_the_walk_before_the_task_leaves_the_object_standing(tmp_path):
    assert lib.film_household(tmp_path / "clip.mp4", "tabletop", 43).world.outcome().success
