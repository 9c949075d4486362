"""What the prompts and refusals say of the G1 is true of the simulator."""

import json
import re

import numpy as np
import pytest

from lib.core.errors import Refusal
from lib.sim.g1.robot import on_open_ground
from lib.sim.g1.stance import settled_stance
from lib.sim.g1.whole_body import WholeBody


def standing():
    physics, body = on_open_ground(hands=True)
    robot = WholeBody(body)
    settled_stance().take(robot, (0, 0, 0), 0)
    physics.refresh()

    def run(steps, **command):
        robot.command(command)
        for _ in range(steps):
            robot.drive()
            physics.step()
        return body.position_m[:2].copy()

    return robot, run


def test_it_starts_late_and_to_its_right_and_walks_slower_than_commanded():
    _, run = standing()
    ahead_m, left_m = run(25, forward=0.3, clock=1.4)
    assert 0 < ahead_m < 0.05
    assert left_m == pytest.approx(-0.04, abs=0.015)
    before_m, after_m = run(50), run(100)
    assert (after_m - before_m)[0] / 2 == pytest.approx(0.26, abs=0.02)
    assert np.linalg.norm(run(60, forward=0) - after_m) < 0.1


def test_the_hand_has_the_shape_that_the_prompt_gives():
    robot, run = standing()
    model, data = robot.body.model, robot.body.data

    def corners_m(*links):
        hand, points = data.site("right_hand"), []
        for geom in np.flatnonzero(model.geom_contype):
            if model.body(model.geom_bodyid[geom]).name in [f"right_hand_{link}_link" for link in links]:
                mesh = model.geom_dataid[geom]
                vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
                points.append(vertices @ data.geom_xmat[geom].reshape(3, 3).T + data.geom_xpos[geom])
        local_m = (np.vstack(points) - hand.xpos) @ hand.xmat.reshape(3, 3)
        return local_m.min(axis=0), local_m.max(axis=0)

    fingers = ("index_0", "index_1", "middle_0", "middle_1")
    low_m, high_m = corners_m(*fingers)
    assert (low_m[0], high_m[0], high_m[2] - low_m[2]) == pytest.approx((0, 0.1, 0.09), abs=0.01)
    low_m, high_m = corners_m("thumb_0", "thumb_2")
    assert (low_m[0], high_m[0], high_m[1]) == pytest.approx((-0.12, -0.05, 0.09), abs=0.01)
    run(40, right_grip=0, right_hand=(0.3, -0.2, 0.15))
    assert corners_m(*fingers, "thumb_2")[1][:2] == pytest.approx((0.03, 0.07), abs=0.01)


@pytest.mark.parametrize("seed", range(12))
def test_a_refusal_names_a_near_point_that_is_allowed(seed):
    rng, (robot, _) = np.random.default_rng(seed), standing()
    way = rng.uniform((0.2, -1, -1), 1)
    wanted_m = (0, -0.14, 0.29) + (apart_m := rng.uniform(0.7, 1.3)) * way / np.linalg.norm(way)
    command = {"bow": rng.uniform(0, 0.1), "right_orientation": (1, 0, 0, 0) if seed % 2 else None}
    with pytest.raises(Refusal, match="out of reach") as refusal:
        robot.command(command | {"right_hand": wanted_m})
    nearest_m = json.loads(re.search(r"\[.*\]", str(refusal.value))[0])
    robot.command(command | {"right_hand": nearest_m})
    assert np.linalg.norm(wanted_m - nearest_m) < apart_m - 0.35
