"""Choose an OpenGL backend. MuJoCo and the drivers read these variables once, so this runs first."""

import os
import sys
from pathlib import Path


def configure() -> None:
    if sys.platform == "linux":
        os.environ.setdefault("MUJOCO_GL", "egl")
        vendors = Path(sys.prefix, "share/glvnd/egl_vendor.d")
        if vendors.is_dir():
            os.environ.setdefault("__EGL_VENDOR_LIBRARY_DIRS", str(vendors))
