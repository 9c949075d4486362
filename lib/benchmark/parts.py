"""The benchmark's cases, a part for each suite. After a change here, run `python -m lib.benchmark`."""

from dataclasses import dataclass
from typing import Any

from lib.suites import get_suite

SIZES = ("small", "full")
SEED = 7001  # no task, script or prompt was developed on it
MOVES = "sequence"


@dataclass(frozen=True)
class Part:
    """The cases of one suite: some tasks on one seed, with a limit on decisions that bounds their cost."""

    domain: str
    suite: str
    tasks: tuple[str, ...]
    max_decisions: int
    condition: str = "direct"
    seed: int = SEED
    size: str = "small"  # the least size that has it

    def keywords(self) -> dict[str, Any]:
        """Return the keywords of `lib.run` that select these cases."""
        return {
            "suite": self.suite,
            "tasks": self.tasks,
            "seeds": self.seed,
            "conditions": self.condition,
            "max_decisions": self.max_decisions,
        }


_LIBERO_TASKS = tuple(task.name for task in get_suite("libero").tasks.values() if task.proven)

# In the G1's suites, "hybrid" means that the operator commands a learned controller. It reviews no policy.
PARTS = (
    Part("gripper", "single_arm", ("pumpkins_in_clutter",), 15),
    Part("gripper", "bimanual", ("fold_clothes", "make_kong"), 20),
    Part("dexterous hands", "dexterous", ("mug_hanging", "bread_slot_insertion"), 15),
    Part("dexterous hands", "hanoi", ("hanoi",), 15),
    Part("dexterous hands", "in_hand", ("cuboid_rotation",), 100),
    Part("mobile manipulation", "kitchen", ("coffee_setup_mug", "gather_tableware"), 25),
    Part("navigation", "routes", ("long",), 20),
    Part("navigation", "object_search", ("categories_21",), 20),
    Part("locomotion", "course", ("doorways",), 20, "hybrid"),
    Part("humanoid", "humanoid", ("stair", "kitchen", "push"), 45, "hybrid"),
    Part("humanoid", "household", ("handover",), 15, "hybrid"),
    Part(
        "challenge",
        "challenge",
        ("balance_the_bar", "stack_on_a_post", "push_onto_outline", "drop_into_moving_cups"),
        20,
    ),
    Part("LIBERO", "libero", _LIBERO_TASKS, 10, seed=47, size="full"),
)
