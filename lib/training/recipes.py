"""How each suite's policy is taught and fitted."""

import importlib
from dataclasses import dataclass
from typing import Any

from lib.core.errors import choose
from lib.policies.network import DECODER_WIDTH
from lib.suites import MODULES
from lib.training.demonstrations import Teacher


@dataclass(frozen=True, kw_only=True)
class Recipe:
    updates: int
    batch_size: int = 256
    learning_rate: float = 1e-3
    weight_decay: float = 0.05
    decoder_width: int = DECODER_WIDTH
    chunk_steps: int = 50
    exact_steps: int = 15  # the most of a chunk that is ever run
    run_steps: int = 10  # run from each chunk when the policy is alone
    seed: int = 0


# The suites that have a `teacher.py`, and where their recipes differ from the default.
_SUITES: dict[str, dict[str, Any]] = {
    "single_arm": {},
    "metaworld": {"decoder_width": 384, "chunk_steps": 25, "run_steps": 5},
}


def teacher_and_recipe(suite: str, updates: int) -> tuple[Teacher, Recipe]:
    suite = choose("suite with a teacher", suite, _SUITES)
    teacher: Teacher = importlib.import_module(f"{MODULES[suite]}.teacher").teach
    return teacher, Recipe(updates=updates, **_SUITES[suite])
