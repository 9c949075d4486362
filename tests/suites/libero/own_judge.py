"""Ask LIBERO itself whether goals hold in states of `libero_goal` 0. It runs in the exporter's Python."""

import json
import sys
from pathlib import Path

import exporter
from robosuite.utils.transform_utils import quat2axisangle

request = json.load(sys.stdin)
name = exporter.task_names("libero_goal")[0]
env = exporter.open_env(exporter.bddl_file("libero_goal", name))
seen = exporter.go_to_start(env, exporter.official_starts("libero_goal", name), 0)
state = [*seen["robot0_eef_pos"], *quat2axisangle(seen["robot0_eef_quat"]), *seen["robot0_gripper_qpos"]]
verdicts = []
for goal, qpos in request["questions"]:
    env.sim.data.qpos[:] = qpos
    env.sim.forward()
    verdicts.append(bool(env.env._eval_predicate(goal)))
Path(request["file"]).write_text(json.dumps([state, verdicts]))
