"""Forks: an episode continued from one of its decisions, with something changed."""

import json

import pytest

import lib
from tests.study.test_sweep import Backward

NEAR = ("near", 0, "direct")


def fork(lab, decision, episode=NEAR, **changes):
    server = {name: lab.keywords[name] for name in ("base_url", "api_key_env")}
    return lib.fork(lab.out, *episode, decision, **server | {"progress": False} | changes)


def test_a_fork_pays_only_for_the_rest_and_goes_on_with_the_same_conversation(lab):
    server = lab.serve(keep_bodies=True)
    whole = lab.row(effort="high")
    original = (path := lab.out / "episodes" / "near-0-direct.jsonl").read_bytes()
    (row,) = fork(lab, 1, effort="low").itertuples()
    assert (row.success, row.decisions, row.requests, row.forked_at, row.comparable) == (True, 3, 2, 1, False)
    assert row.usd == pytest.approx(sum(each.usd for each in server.log[3:]))
    assert lib.spent_usd(lab.out) == pytest.approx(whole.usd + row.usd)
    assert lib.decisions(lab.out)["usd"].sum() == pytest.approx(whole.usd + row.usd)
    assert [body["reasoning"]["effort"] for body in lab.bodies] == ["high"] * 3 + ["low"] * 2
    assert lab.bodies[3]["input"] == lab.bodies[1]["input"]
    assert fork(lab, 1, effort="low")["branch"].tolist() == [row.branch]
    assert (len(server.log), path.read_bytes()) == (5, original)
    assert lib.verify(lab.out)["verified"].tolist() == lib.audit(lab.out)["clean"].tolist() == [True] * 2


def test_forks_that_differ_only_in_a_keyword_without_a_column_are_kept_apart(lab):
    lab.serve()
    lab.row()
    short, long, again = (fork(lab, 1, max_output_tokens=each).branch.item() for each in (900, 4000, 900))
    assert short == again != long


def test_another_protocol_gets_a_digest_and_none_of_the_first_models_reasoning(lab):
    server = lab.serve(keep_bodies=True)
    lab.run()
    table = fork(lab, 2, model="claude-opus-5-5", base_url=server.base_url_for("anthropic"))
    assert table[["api", "success", "requests"]].to_numpy().tolist() == [["anthropic", True, 1]]
    assert "What you did" in json.dumps(lab.bodies[-1])
    assert lib.verify(lab.out)["verified"].all()
    assert lib.audit(lab.out)["clean"].all()


def test_a_fork_keeps_its_own_prompt_policy_and_limit_and_so_does_a_fork_of_it(lab, tmp_path):
    lab.serve(keep_bodies=True)
    (prompt := tmp_path / "prompt.md").write_text("Be quick. $robot")
    episode = ("behind", 0, "hybrid")
    assert lab.row(tasks="behind", conditions="hybrid", max_decisions=2).end == "out_of_decisions"
    (first,) = fork(lab, 1, episode, prompt=prompt, max_decisions=9, policy=Backward()).itertuples()
    assert (first.success, first.policy) == (True, "backward")
    seen = [each.saw for each in lab.events("call") if each.decision == 1]
    goes_back = [saw["proposal"]["marker"][-1][1] < saw["observation"]["position"][0] for saw in seen]
    assert sorted(goes_back) == [False, True]  # only the fork was shown the new policy's proposal
    (second,) = fork(lab, 2, episode, branch=first.branch, policy=Backward(), effort="low").itertuples()
    assert (second.success, second.prompt_hash) == (True, first.prompt_hash)
    assert "Be quick." in json.dumps(lab.bodies[-1])
    assert lib.verify(lab.out)["verified"].tolist() == lib.audit(lab.out)["clean"].tolist() == [True] * 3


def test_a_fork_gets_only_the_tokens_and_the_money_that_are_left(lab):
    server = lab.serve()
    whole = lab.row(tasks="far", max_tokens=12_000, max_decisions=8, max_usd=50)
    episode = ("far", 0, "direct")
    (row,) = fork(lab, whole.decisions - 1, episode).itertuples()
    assert (row.end, row.decisions, row.requests) == ("out_of_tokens", whole.decisions, 1)
    asked = len(server.log)
    assert fork(lab, 1, episode, max_usd=lib.spent_usd(lab.out))["end"].tolist() == ["over_budget"]
    assert len(server.log) == asked


def test_forks_of_a_sweep_leave_its_comparisons_as_they_were(lab):
    study = lab.keywords | {"seeds": "0-2", "max_decisions": 3}
    before = lib.sweep({"operator": "reference,idle"}, **study)
    for seed in range(3):
        forks = lib.fork(
            lab.out, "near", seed, "direct", 1, cell="operator=reference", operator="random", repeats=2
        )
        assert forks["repeat"].tolist() == [0, 1]
    after = lib.load(lab.out / "episodes.csv")
    assert lib.metrics.paired(after).equals(lib.metrics.paired(before))
    assert lib.metrics.success(after)["episodes"].tolist() == [3, 6, 3]


@pytest.mark.parametrize(
    ("decision", "changes", "words"),
    [
        (7, {}, "its decisions are 0 to 2"),
        (1, {}, "an address is never taken from a folder"),
        (1, {"withhold": "history"}, "cannot change withhold"),
        (1, {"operator": "idle", "effort": "low"}, "applies only to a model"),
        (2, {"operator": "idle", "max_decisions": 2}, "must be over 2"),
        (1, {"operator": "idle", "policy": "creep"}, "uses no policy"),
        (1, {"efort": "low"}, "Did you mean 'effort'"),
    ],
)
def test_a_mistake_leaves_no_fork_behind(lab, decision, changes, words):
    lab.serve()
    lab.run()
    with pytest.raises(lib.UsageError, match=words):
        lib.fork(lab.out, *NEAR, decision, **changes)
    assert len(lib.load(lab.out)) == 1


def test_a_fork_keeps_what_was_withheld_and_needs_the_users_own_aid_again(lab):
    def double(x: float) -> float:
        """Double a number."""
        return 2 * x

    lab.serve(
        lambda request: lib.Call("double", {"x": 4}) if len(lab.server.log) == 3 else lab.reference(request)
    )
    lab.run(aids=[double], cameras="top")
    with pytest.raises(lib.UsageError, match="give its function in `aids`"):
        fork(lab, 2)
    with pytest.raises(lib.UsageError, match="needs the aids of the original"):
        fork(lab, 2, aids="note")
    assert fork(lab, 2, aids=[double])[["success", "cameras"]].to_numpy().tolist() == [[True, "top"]]
    assert [each.output for each in lab.events("calculation")] == ["8"]


def test_a_price_that_the_user_gave_is_asked_for_again(lab):
    lab.serve()
    lab.run(price={"input": 90, "output": 90}, max_usd=500)
    with pytest.raises(lib.UsageError, match="Give `price` again"):
        fork(lab, 1)
