"""Meta-World's experts as a source of demonstrations."""

import numpy as np

from lib.suites.metaworld.reference import expert_action
from lib.suites.metaworld.world import MetaWorld

_NUDGED_SHARE = 0.02  # of the steps
_NUDGE_STEPS = 4


def teach(world: MetaWorld, rng: np.random.Generator) -> tuple[np.ndarray, bool]:
    """The expert's next target; or, now and then, a nudge for it to recover from."""
    action = expert_action(world, world.observation)
    if rng.random() < _NUDGED_SHARE:
        action[:3] = rng.uniform(-1, 1, 3)
        return np.array([world.hand.to_target(action, step + 1) for step in range(_NUDGE_STEPS)]), False
    return world.hand.to_target(action)[None], True
