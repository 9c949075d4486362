"""The settings with which each shipped policy is trained by behaviour cloning."""

from dataclasses import dataclass, replace

from lib.core import typed
from lib.policies.catalogue import SUITES_WITH_DETECTOR
from lib.policies.network import Sizes
from lib.suites import get_suite


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The amount of data, the controller's size and the training settings.

    The defaults suit demonstrations that name the objects that matter at each step (their `focus`).
    """

    demonstrations: int = 45  # for each task
    corrections: int = 45  # for each task: episodes in which a first policy drives, and the teacher corrects
    views: int = 10  # the moments of each episode whose pictures train the detector
    updates: int = 6000
    batch_size: int = 1024
    detector_updates: int = 9000  # with 0, the policy is told the objects' state
    detector_start: str = ""  # a suite whose shipped detector it goes on from
    detector_batch_size: int = 128
    learning_rate: float = 4e-3
    weight_decay: float = 0.1
    width: int = 96  # of the transformer
    layers: int = 3
    decoder_width: int = 384
    chunk_steps: int = 50
    exact_steps: int = 15  # only this many of a chunk's steps are ever run, so the loss weights them most
    run_steps: int = 10  # the steps run from each chunk when there is no reviewer
    tasks: tuple[str, ...] | None = None  # the tasks that may be trained on; None for all
    held_out_group: str | None = None  # a group of tasks kept from the controller, to test generalisation
    seed: int = 0

    def __post_init__(self) -> None:
        lowest = {"demonstrations": 1, "corrections": 0, "updates": 1, "detector_updates": 0}
        for name, least in lowest.items():
            object.__setattr__(self, name, typed.whole(name, getattr(self, name), least, 10**8))

    @property
    def sizes(self) -> Sizes:
        return Sizes(self.width, self.layers, self.decoder_width, self.chunk_steps)


RECIPES = {
    "single_arm": Recipe(),
    "bimanual": Recipe(updates=9000, run_steps=5),
    "kitchen": Recipe(
        demonstrations=30,
        corrections=30,
        views=16,
        held_out_group="composite_unseen",
        chunk_steps=20,
        exact_steps=10,
        run_steps=6,
    ),
    "dexterous": Recipe(demonstrations=30, corrections=30, exact_steps=16),
    "hanoi": Recipe(updates=2000, detector_updates=2250, exact_steps=30),
    "metaworld": Recipe(
        demonstrations=10,
        corrections=0,
        detector_updates=0,
        updates=6000,
        batch_size=256,
        chunk_steps=25,
        run_steps=5,
    ),
}


def recipe_for(suite: str) -> Recipe:
    """Return a suite's training settings, with `tasks` filled in.

    A suite without its own gets the defaults.
    """
    recipe, tasks = RECIPES.get(suite, Recipe()), get_suite(suite).tasks
    held_out = recipe.held_out_group
    return replace(recipe, tasks=tuple(name for name in tasks if tasks[name].group != held_out))


def laptop_recipe(suite: str) -> Recipe:
    """Return settings that learn a task or two in under ten minutes of one CPU core.

    The detector goes on from the suite's shipped one, or from `single_arm`'s if the suite has none.
    """
    recipe = recipe_for(suite)
    return replace(
        recipe,
        demonstrations=80,
        corrections=0,
        views=5,
        updates=1500,
        batch_size=256,
        decoder_width=256,
        detector_updates=min(recipe.detector_updates, 600),
        detector_batch_size=16,
        detector_start=suite if suite in SUITES_WITH_DETECTOR else "single_arm",
    )
