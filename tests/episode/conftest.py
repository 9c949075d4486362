import pytest

from lib.episode.machine import Episode, Propose
from lib.episode.setup import Setup
from tests.slider import Creep


@pytest.fixture
def begin(slider):
    """An episode of the slider that is waiting for its operator."""

    def begin(condition="direct", task="near", **options):
        episode = Episode(
            Setup(
                suite=slider,
                task=slider.tasks[task],
                seed=0,
                condition=condition,
                policy=Creep.spec,
                **options,
            )
        )
        if condition == "hybrid":
            propose(episode)
        return episode

    return begin


def propose(episode):
    need = episode.need()
    assert isinstance(need, Propose)
    return episode.give_proposal(Creep().propose(need.observation, need.instruction))
