"""Time robosuite's Lift while its Panda circles above the table. It answers one job after another."""

import functools
import json
import math
import sys
import time
from typing import Any
from xml.etree import ElementTree

import numpy as np
import robosuite

CONTROL_HZ = 20  # its default
LAP_S = 4


def with_shadows(xml: str, shadow_px: int) -> str:
    """Lift casts none as shipped. This gives it one casting light, with a map no larger than ours."""
    root = ElementTree.fromstring(xml)
    for number, light in enumerate(root.iter("light")):
        light.set("castshadow", "false" if number else "true")
    ElementTree.SubElement(ElementTree.SubElement(root, "visual"), "quality", shadowsize=str(shadow_px))
    return ElementTree.tostring(root, encoding="unicode")


def episode(env: Any, seconds: float, job: dict[str, Any]) -> int:
    """Reset and run; the number of frames drawn."""
    env.reset()
    frames = 0
    for step in range(round(seconds * CONTROL_HZ)):
        # Only when a frame is due: its own camera observations would draw at every step.
        if job["frames_per_s"] and step % (CONTROL_HZ // job["frames_per_s"]) == 0:
            width, height = job["image_px"]
            if not np.ptp(env.sim.render(camera_name="agentview", width=width, height=height)):
                raise RuntimeError("Lift's camera gave a blank frame.")
            frames += 1
        angle_rad = 2 * math.pi * step / CONTROL_HZ / LAP_S
        env.step(np.array([0.5 * math.cos(angle_rad), 0.5 * math.sin(angle_rad), 0, 0, 0, 0, -1]))
    return frames


@functools.cache
def make(has_camera: bool, shadow_px: int) -> Any:
    env = robosuite.make(
        "Lift",
        robots="Panda",
        control_freq=CONTROL_HZ,
        has_offscreen_renderer=has_camera,
        use_camera_obs=False,
        ignore_done=True,
        seed=0,
    )
    if has_camera:
        env.set_xml_processor(lambda xml: with_shadows(xml, shadow_px))
    return env


def main(job: dict[str, Any]) -> dict[str, float]:
    env = make(bool(job["frames_per_s"]), job["shadow_px"])
    wall_s, cpu_s = time.perf_counter(), time.process_time()
    frames = sum(episode(env, job["episode_s"], job) for _ in range(job["episodes"]))
    timing = {"wall_s": time.perf_counter() - wall_s, "cpu_s": time.process_time() - cpu_s}
    return timing | {"simulated_s": job["episodes"] * job["episode_s"], "frames": frames}


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(main(json.loads(line))), flush=True)
