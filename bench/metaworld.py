"""Meta-World's experts through our Direct interface and in its own loop, on all 50 tasks."""

import time
from collections.abc import Iterator
from itertools import batched, product
from pathlib import Path

import pandas as pd

import lib
from bench.measures import PERCENT
from bench.reading import Reading
from lib.core.suite import Task

SEEDS = range(10)
POLICY_SEEDS = range(5)
TASKS_A_TURN = 10


def own_loop(tasks: list[Task], is_quickened: bool = False) -> tuple[list[tuple[str, bool]], float]:
    """Each episode's task and success in Meta-World's own loop, and the CPU seconds of them all.

    If `is_quickened`, it has our world's quicker test of the pads' contacts.
    """
    from metaworld.policies import ENV_POLICY_MAP

    from lib.suites.metaworld.world import quicken_contacts, seeded_env, stop_thermos

    started_s, episodes = time.process_time(), []
    for seed, task in product(SEEDS, tasks):
        env, expert = seeded_env(task.env_id, seed), ENV_POLICY_MAP[task.env_id]()
        if is_quickened:
            quicken_contacts(env)
        observation, _ = env.reset()
        stop_thermos(env)
        is_solved = truncated = False
        while not (is_solved or truncated):
            observation, _, _, truncated, info = env.step(expert.get_action(observation))
            is_solved = bool(info["success"])
        episodes.append((task.name, is_solved))
    return episodes, time.process_time() - started_s


def measure(scratch: Path) -> Iterator[Reading | str]:
    tasks = lib.get_suite("metaworld").tasks
    study = {"suite": "metaworld", "progress": False}
    lib.run(**study, tasks="reach", seeds=0, conditions="direct", out=scratch / "imports")
    own, direct = [], []
    own_s = quickened_s = our_s = 0.0
    # In turns, so that a change in the machine's load falls on both alike. Each call has all the seeds of its
    # tasks, as a study does, since a call builds each task once more to check its identity.
    for turn, names in enumerate(batched(tasks, TASKS_A_TURN)):
        chosen = [tasks[name] for name in names]
        (episodes, plain_s), (_, quick_s) = own_loop(chosen), own_loop(chosen, is_quickened=True)
        own, own_s, quickened_s = own + episodes, own_s + plain_s, quickened_s + quick_s
        started_s = time.process_time()
        direct.append(
            lib.run(**study, tasks=names, seeds=SEEDS, conditions="direct", out=scratch / str(turn))
        )
        our_s += time.process_time() - started_s
    started_s = time.process_time()
    lib.run(**study, seeds=0, conditions="direct", out=scratch / "one seed")
    added = (time.process_time() - started_s) * len(SEEDS) / own_s - 1
    yield Reading("CPU time that lib.run adds to a study of one seed", added, PERCENT)
    study |= {"seeds": list(POLICY_SEEDS), "workers": 2}
    learned = lib.run(**study, conditions=["policy", "hybrid"], out=scratch / "learned")
    idle = lib.run(**study | {"seeds": 0}, conditions="direct", operator="idle", out=scratch / "idle")
    theirs = pd.DataFrame(own, columns=["task", "success"])
    yield from judge(theirs, pd.concat([*direct, learned, idle], ignore_index=True), own_s, our_s)
    added = our_s / quickened_s - 1
    yield Reading("what it adds if both loops have our contact test", added, PERCENT, aim=("<", 0.3))


def judge(own: pd.DataFrame, table: pd.DataFrame, own_s: float, our_s: float) -> Iterator[Reading | str]:
    lib.require_scored(table)
    table = table.assign(condition=table["condition"].mask(table["operator"] == "idle", "idle"))
    both = pd.concat([own.assign(condition="own loop"), table]).astype({"success": float})
    overall = both.groupby("condition")["success"].mean()
    by_task = both.pivot_table("success", "task", "condition")[["own loop", "direct", "policy", "hybrid"]]
    imperfect = by_task[(by_task < 1).any(axis=1)].rename_axis(index=None, columns=None)
    yield from imperfect.to_string(float_format="{:.0%}".format).splitlines()

    gap = round(100 * abs(overall["direct"] - overall["own loop"]), 9)
    hybrid = table[table["condition"] == "hybrid"]
    yield Reading("the experts in Meta-World's own loop", overall["own loop"], PERCENT)
    yield Reading("the experts through Direct", overall["direct"], PERCENT)
    yield Reading("the gap between them", gap, "{:.1f} points", ("<=", 5))
    yield Reading("CPU time an episode, Meta-World's own loop", 1000 * own_s / len(own), "{:.0f} ms")
    yield Reading("CPU time that lib.run adds, with no camera", our_s / own_s - 1, PERCENT, ("<", 0.3))
    yield Reading("idle", overall["idle"], PERCENT, ("==", 0))
    yield Reading("the policy alone", overall["policy"], PERCENT)
    yield Reading("reference Hybrid", overall["hybrid"], PERCENT)
    share = hybrid["operator_steps"].sum() / hybrid["steps"].sum()
    yield Reading("reference Hybrid, steps from the operator", share, PERCENT)
