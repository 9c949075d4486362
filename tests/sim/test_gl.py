"""GL is set up once a process, so each case runs in a new one."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

CONDA_VENDORS = Path(sys.prefix, "share/glvnd/egl_vendor.d")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="EGL is Linux's backend")

SCRIPT = """
from lib.sim import render
import mujoco
from lib.core.errors import UsageError

model = mujoco.MjModel.from_xml_string(
    '<mujoco><worldbody><camera name="c" pos="0 0 1"/><body><freejoint/><geom size=".1"/></body></worldbody>'
    '</mujoco>'
)
data = mujoco.MjData(model)
mujoco.mj_step(model, data)
assert data.qvel[2] < 0
try:
    render.check_rendering()
    print(render.render(model, data, "c", 16, 16).shape)
except UsageError as error:
    print(error)
"""


def run(first_line="", **variables):
    inherited = {name: value for name, value in os.environ.items() if "GL" not in name}
    return subprocess.run(
        [sys.executable, "-c", first_line + SCRIPT],
        env=inherited | variables,
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
        check=True,
        timeout=120,
    )


@pytest.mark.parametrize("first_line", ["", "import mujoco"])
def test_it_renders_and_exits_quietly_whichever_is_imported_first(first_line):
    done = run(first_line)
    assert (done.stdout, done.stderr) == ("(16, 16, 3)\n", "")


@linux_only
@pytest.mark.skipif(not CONDA_VENDORS.is_dir(), reason="not a conda environment with Mesa")
def test_the_environments_own_mesa_is_enough():
    hide_system_drivers = """
import pathlib
is_dir = pathlib.Path.is_dir
pathlib.Path.is_dir = lambda path: is_dir(path) and str(path.parent) not in ("/etc/glvnd", "/usr/share/glvnd")
import atexit
atexit.register(lambda: print(open("/proc/self/maps").read()))
"""
    output = run(hide_system_drivers).stdout
    assert output.startswith("(16, 16, 3)")
    loaded = {line.split(maxsplit=5)[-1] for line in output.splitlines() if "libEGL_mesa" in line}
    assert loaded
    assert all(Path(library).is_relative_to(Path(sys.prefix).resolve()) for library in loaded)


def test_rendering_turned_off_leaves_physics_and_says_why():
    assert "MUJOCO_GL=disable turns rendering off" in run(MUJOCO_GL="disable").stdout


@linux_only
def test_no_driver_leaves_physics_and_names_the_packages(tmp_path):
    done = run(**{"__EGL_VENDOR_LIBRARY_DIRS": str(tmp_path)})
    assert "mesa-llvmpipe" in done.stdout
    assert done.stderr == ""


@linux_only
def test_no_egl_library_leaves_physics_and_names_the_packages():
    hide_egl = """
import ctypes
load = ctypes.CDLL.__init__
ctypes.CDLL.__init__ = lambda dll, name, *a, **k: load(dll, "none" if "EGL" in str(name) else name, *a, **k)
"""
    assert "mesa-llvmpipe" in run(hide_egl).stdout


@linux_only
def test_a_fork_after_rendering_is_refused_and_does_not_hang():
    fork = """
import os, sys
from lib.sim import render
render.check_rendering()
if os.fork():
    sys.exit(os.wait()[1])
import atexit
atexit.register(lambda: (sys.stdout.flush(), os._exit(0)))
"""
    assert '"spawn"' in run(fork).stdout
