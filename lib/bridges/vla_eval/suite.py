"""Present a benchmark as a Suite. Its tasks are known only when the benchmark starts them."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NoReturn

from lib.bridges.vla_eval.benchmarks import Benchmark
from lib.bridges.vla_eval.instructions import true_instruction
from lib.bridges.vla_eval.world import RemoteTask, RemoteWorld
from lib.core.errors import UsageError
from lib.core.suite import Review, Suite
from lib.record.storage import digest
from lib.sim.interfaces import EDIT, END_EFFECTOR, MAX_ACCEPT_STEPS
from lib.sim.libero import ACTION_SPACE

MAX_NAME_CHARACTERS = 120


def make_suite(benchmark: Benchmark) -> Suite:
    """Return the Suite that stands for a benchmark."""
    # One placeholder task holds the benchmark's settings, so that a run folder refuses changes to them.
    stand_in = RemoteTask(name=benchmark.name, horizon_steps=benchmark.horizon_steps, benchmark=benchmark)
    return Suite(
        name=benchmark.name,
        tasks={stand_in.name: stand_in},
        make_world=RemoteWorld,
        control_hz=benchmark.control_hz,
        description=benchmark.description,
        fields={
            "position": "the end effector's measured [x, y, z] in m",
            "orientation": "its measured [w, x, y, z]",
            "gripper": "measured opening, 0 closed to 1 open",
            "commanded_gripper": "0 or 1: a command under 0.5 closes, and any other opens",
        },
        cameras=benchmark.cameras,
        calibrated=False,
        renders_finer=False,
        image_size_px=benchmark.image_size_px,
        conditions=("direct", "hybrid", "policy"),
        interfaces={"direct": (END_EFFECTOR,), "hybrid": (END_EFFECTOR,)},
        reference=refuse_reference,
        review=Review(max_accept_steps=MAX_ACCEPT_STEPS, edit=EDIT),
        conventions=benchmark.conventions,
        action_spaces=(ACTION_SPACE,),
        policy_inputs=("state", "end_effector", "gripper", *benchmark.cameras),
        rewinds=False,
    )


def refuse_reference(*_: object) -> NoReturn:
    """Raise UsageError, because no reference script can see inside a benchmark's simulator."""
    raise UsageError(
        "A benchmark does not reveal its hidden truth, which the reference script needs. "
        "Give operator='model', 'idle' or your own object."
    )


def declare_task(
    benchmark: Benchmark, task_info: Mapping[str, Any], bddl_files: Path | None = None
) -> RemoteTask:
    """Make a Task from the benchmark's episode_start message.

    Its name includes the task's id, because instructions may repeat.
    """
    words = " ".join(str(task_info[part]) for part in ("suite", "task_id", "name") if part in task_info)
    name = "_".join(re.findall(r"[a-z0-9]+", words.lower()))
    if not name or len(name) > MAX_NAME_CHARACTERS or not words.isascii():
        name = f"{name[:MAX_NAME_CHARACTERS] or 'task'}_{digest(words.encode())[:8]}"
    suite, instruction = str(task_info.get("suite")), ""
    if suite.endswith(benchmark.reworded_suites):
        instruction = true_instruction(bddl_files, suite, str(task_info.get("name")))
    horizon_steps = benchmark.horizon_steps_of(suite)
    return RemoteTask(name=name, horizon_steps=horizon_steps, benchmark=benchmark, instruction=instruction)
