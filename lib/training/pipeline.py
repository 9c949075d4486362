"""Train a policy that sees, from the first demonstration to the last update, in one call."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from importlib.util import find_spec

import numpy as np

from lib.core import typed
from lib.core.errors import UsageError
from lib.experts import Teacher, teacher_for
from lib.policies import ChunkPolicy, PixelPolicy
from lib.policies.catalogue import shipped_detector
from lib.policies.detector import Detector
from lib.suites import get_suite
from lib.training.demonstrations import Demonstration, collect
from lib.training.recipes import Recipe, laptop_recipe, recipe_for

_FIRST_SHARE = 0.25  # of the updates go to the controller whose mistakes the teacher then corrects
_UNTAUGHT_SHARE = 0.5  # of the demonstrations a task, for a task that only the detector is trained on


@dataclass(frozen=True)
class Trained:
    """A trained policy, with what it was trained on."""

    controller: ChunkPolicy  # the policy that is told the objects' state
    detector: Detector | None
    episodes: list[Demonstration] = field(repr=False)
    losses: dict[str, np.ndarray] = field(repr=False)  # at each update, for "controller" and "detector"

    @property
    def policy(self) -> PixelPolicy | ChunkPolicy:
        """The policy that sees, or the controller if no detector was trained."""
        return PixelPolicy(self.controller, self.detector) if self.detector else self.controller


def train_policy(
    suite: str,
    name: str = "my_policy",
    tasks: Iterable[str] | None = None,
    recipe: Recipe | None = None,
    teacher: Teacher | None = None,
    workers: int = 1,
) -> Trained:
    """Record demonstrations and corrections, and train a controller and a detector on them.

    Args:
        suite: The name of a shipped suite, or of one from `lib.add_suite`.
        name: The controller's name in tables. The policy that sees has "_pixels" after it.
        tasks: The tasks to train on. By default the controller gets all that the recipe allows, and the
            detector all of the suite's.
        recipe: The amount of data and of training. By default it is sized for a laptop if `tasks` are
            named. Otherwise it is that of the shipped weights, which needs a GPU.
        teacher: Gives the next Lesson for a world; by default the suite's own.
        workers: The number of processes that record episodes.

    Returns:
        The result, whose `policy` sees pixels and can be given to `lib.run`. Its `controller` is the same
        policy told the objects' state, and `losses` has the training curves.
    """
    if not find_spec("optax"):
        raise UsageError("Training needs JAX and Optax: run `pip install -e '.[train]'` in the checkout.")
    from lib.training.cloning import clone
    from lib.training.detection import train_detector

    declared, teach = get_suite(suite), teacher or teacher_for(suite)
    recipe = recipe or (laptop_recipe(suite) if tasks else recipe_for(suite))
    taught = typed.names("task to train on", tasks or recipe.tasks, list(declared.tasks))
    views = recipe.views if recipe.detector_updates else 0
    start = shipped_detector(recipe.detector_start) if views and recipe.detector_start else None
    episodes = collect(suite, teach, recipe.demonstrations, taught, workers, views)
    if recipe.corrections:
        brief = replace(recipe, updates=max(1, round(_FIRST_SHARE * recipe.updates)))
        learner, _ = clone(episodes, brief, name, declared.control_hz)
        episodes += collect(suite, teach, recipe.corrections, taught, workers, views, learner)
    controller, losses = clone(episodes, recipe, name, declared.control_hz)
    if not views:
        return Trained(controller, None, episodes, {"controller": losses})
    filmed = list(episodes)
    if untaught := [] if tasks else [task for task in declared.tasks if task not in taught]:
        count = max(1, round(_UNTAUGHT_SHARE * recipe.demonstrations))
        filmed += collect(suite, teach, count, untaught, workers, views)
    detector, detector_losses = train_detector(filmed, recipe, start)
    return Trained(controller, detector, episodes, {"controller": losses, "detector": detector_losses})
