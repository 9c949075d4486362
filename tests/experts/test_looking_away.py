"""Under sequences, how long each reference lets a policy run when it accepts a proposal."""

import pytest

from lib.episode.machine import Episode, Propose
from lib.episode.setup import Setup
from lib.experts import reference_for
from lib.policies import shipped
from lib.suites import get_suite


@pytest.mark.parametrize(
    ("suite_name", "task", "looks_away"),
    [
        ("bimanual", "build_tower", True),
        ("bimanual", "fold_clothes", False),
        ("kitchen", "pick_place_sink_to_counter", False),
    ],
)
def test_a_policy_runs_past_the_reviewed_steps_only_where_that_is_safe(suite_name, task, looks_away):
    suite, policy = get_suite(suite_name), shipped(suite_name)
    case = {"suite": suite, "task": suite.tasks[task], "seed": 100}
    episode = Episode(Setup(**case, condition="hybrid", moves="sequence", policy=policy.spec))
    policy_steps, asked_for = 0, None
    while isinstance(need := episode.need(), Propose) or not policy_steps:
        if isinstance(need, Propose):
            event = episode.give_proposal(policy.propose(need.observation, need.instruction))
        else:
            call = reference_for(suite)(episode.world.truth(), need)
            event, asked_for = episode.give_call(call), call.arguments.get("steps")
        policy_steps += (event.moved or {}).get("policy", 0)
    if looks_away:
        assert policy_steps > suite.review.max_accept_steps
    else:
        assert policy_steps == asked_for <= suite.review.max_accept_steps
