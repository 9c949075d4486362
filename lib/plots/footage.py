"""The figure of a scene that was rebuilt from a video, with the planned motion and the robot's."""

import textwrap
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Polygon

from lib.core.colours import COLOURS
from lib.plots.page import Page
from lib.plots.style import GREY, INK, styled

if TYPE_CHECKING:
    from lib.footage.scene import RebuiltScene
    from lib.footage.trial import Trial

_WANTED = {"color": COLOURS["operator"], "marker": "o", "markersize": 3, "linewidth": 1.2}
_DONE = {"color": COLOURS["hybrid"], "linewidth": 1.2}


def rebuilt_motion(scene: "RebuiltScene", trial: "Trial") -> Figure:
    """Draw the planned and the actual paths of the G1's pelvis and working wrist, seen from above.

    Args:
        scene: A scene that was rebuilt from a video, by `footage.build()`.
        trial: The G1's attempt in that scene, from `scene.enact()`.
    """
    wanted, done = trial.motion.table(), trial.path()
    wrist, feet_m = f"{trial.motion.handling.side}_wrist", np.array([*trial.motion.handling.feet_m.values()])
    cameras_m = np.array([camera.position_m for camera in scene.cameras.values()])
    with styled():
        page = Page(8.0, 4.5)
        walk, hand = page.subplots(1, 2, width_ratios=(4, 3))
        for axes, point in ((walk, "pelvis"), (hand, wrist)):
            for solid in scene.solids:
                fill = (*solid.rgb[:3], 0.25 if solid.role == "support" else 0.7)
                axes.add_patch(Polygon(solid.rim_m()[:, :2], facecolor=fill, edgecolor=GREY, linewidth=0.6))
            axes.plot(wanted[f"{point}_x_m"], wanted[f"{point}_y_m"], label="reference", **_WANTED)
            axes.plot(done[f"{point}_x_m"], done[f"{point}_y_m"], label="G1", **_DONE)
            axes.set(
                xlabel="x (m)", ylabel="y (m)", aspect="equal", title=point.replace("_", " ").capitalize()
            )
        walk.plot(*cameras_m.T[:2], ":", color=INK, marker=".", linewidth=0.8, label="recovered camera")
        low_m, high_m = feet_m.min(axis=0) - 0.22, feet_m.max(axis=0) + 0.16
        hand.set(xlim=(low_m[0], high_m[0]), ylim=(low_m[1], high_m[1]))
        page.legend(*walk.get_legend_handles_labels(), loc="outside upper center", ncols=3)
        caption = textwrap.fill(f"Seen from above. {scene.marks.credit}. {trial.verdict}", 128)
        page.supxlabel(caption, x=0.01, ha="left", fontsize=8, color=GREY)
        return page.freeze_layout()
