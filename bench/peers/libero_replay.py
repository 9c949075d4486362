"""Run lists of actions in LIBERO itself. It runs in the exporter's environment; see bench/libero.py."""

import json
import sys
import time
from itertools import groupby
from pathlib import Path

import exporter

PICTURES = ("agentview_image", "robot0_eye_in_hand_image")


def replay(env, first: dict, actions: list, cameras: bool) -> dict:
    started_s, success_step = time.process_time(), 0
    for step, action in enumerate(actions, 1):
        _, _, is_done, _ = env.step(action)
        success_step = success_step or step * bool(is_done)
    return {
        "success_step": success_step,
        "cpu_s": time.process_time() - started_s,
        "hand_m": env.sim.data.get_site_xpos("gripper0_grip_site").tolist(),
        "pictures": [first[name][::-1].tolist() for name in PICTURES * cameras],  # they come upside down
    }


def main(jobs: list[dict], cameras: bool, bare: bool, file: str) -> None:
    answers = []
    for (task_set, index), of_task in groupby(jobs, lambda job: (job["set"], job["index"])):
        name = exporter.task_names(task_set)[index]
        bddl = exporter.bddl_file(task_set, name)
        env = exporter.open_bare_env(bddl) if bare else exporter.open_env(bddl, cameras)
        states = exporter.official_starts(task_set, name)
        for job in of_task:
            answers.append(
                replay(env, exporter.go_to_start(env, states, job["start"]), job["actions"], cameras)
            )
        env.close()
    Path(file).write_text(json.dumps(answers))


if __name__ == "__main__":
    main(**json.load(sys.stdin))
