"""Write sample folders of format 2, for this folder's tests to open with every later release.

This wrote format-2.tar.xz when run in an empty folder with commit e470e14 on PYTHONPATH. It records what
record_format_1.py does, with fewer decisions, and then what that release added.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import lib
from lib.bridges.mcp import client
from lib.record.folder import RunFolder
from lib.widgets.review_plan import take_over

PAIR = {"tasks": "yogurt_into_bowl", "progress": False}
SUITES = {
    "single_arm": {"tasks": "yogurt_into_bowl"},
    "bimanual": {"max_decisions": 4},
    "kitchen": {"tasks": "open_drawer", "max_decisions": 4},
    "dexterous": {"max_decisions": 3},
    "hanoi": {"max_decisions": 3},
    "in_hand": {"max_decisions": 3},
    "routes": {"max_decisions": 4},
    "object_search": {"max_decisions": 4},
    "course": {"max_decisions": 2},
    "humanoid": {"tasks": "walk,push", "max_decisions": 2},
    "household": {"max_decisions": 3},
    "metaworld": {"max_decisions": 4},
}
MODELS = {"chat": "gpt-5.2", "anthropic": "claude-opus-5-5", "gemini": "gemini-3.5-flash"}


def paid(out, faults=(), api="responses", **keywords):
    with lib.loopback.Server(lib.loopback.ReferenceAnswers(out), api_key=None, faults=faults) as server:
        keywords |= {"api": api, "base_url": server.base_url_for(api)}
        lib.run(**PAIR, operator="model", out=out, in_flight=1, **keywords)


def played_by_an_agent(out):
    server = lib.serve_agent(agent="a script", **PAIR, conditions="direct", max_decisions=1, out=out)
    address = os.environ | {client.URL_VARIABLE: server.url, client.TOKEN_VARIABLE: server.token}
    for call in (["start"], ["act", '{"reason": "wait", "steps": 5}']):
        subprocess.run([sys.executable, client.__file__, *call], env=address, check=True, capture_output=True)
    server.wait()
    shutil.rmtree("images")  # the client's copies


def scripted(suites):
    for suite, keywords in suites.items():
        conditions = [name for name in lib.get_suite(suite).conditions if name != "policy"]
        study = {"tasks": lib.tasks(suite)[0], "conditions": conditions} | keywords
        lib.run(suite=suite, out=suite, progress=False, workers=1, **study)


def cut_short(out, answers, **keywords):
    """A paid run whose credit ends after that many answers."""
    try:
        paid(out, [*[None] * answers, "credit_balance_exhausted"], **keywords)
    except lib.RunError as error:
        print(error)


def branched():
    lib.run(**PAIR, conditions="direct", max_decisions=3, out="branched")
    seat = take_over(RunFolder("branched").journal("yogurt_into_bowl", 0, "direct"), 1)
    seat.give(lib.Call("act", {"reason": "a script in a person's place", "gripper": 0, "steps": 5}))
    seat.undo()
    seat.give(lib.Call("calculate", {"code": "1 + 1"}))
    for _ in range(2):
        seat.give(lib.Call("act", {"reason": "a script in a person's place", "steps": 5}))


def guided():
    study = PAIR | {"conditions": "direct"}
    lib.revise("notes", skill="Line up before you go down.", author="a test")
    reviser = lib.Reviser("a script", lambda dossier, guidance: {"memory": "The bowl is deep."})
    lib.develop(**study, guidance="notes", seeds=100, attempts=2, reviser=reviser, out="development")
    frozen = lib.freeze("frozen", **study, guidance="notes", transfer_seeds="0")
    lib.transfer(frozen, out="evaluation", progress=False)


def remove_working_files():
    for working in list(Path().rglob("working")):
        shutil.rmtree(working)


def main():
    scripted(SUITES)
    lib.run(**PAIR, conditions="policy", out="single_arm")
    paid("paid", [None, "overloaded", "dropped_connection"], conditions="direct,hybrid", max_decisions=2)
    cut_short("unfinished", 2, conditions="direct", max_decisions=4)
    cut_short("unfinished_hybrid", 1, conditions="hybrid", max_decisions=2)
    branched()
    guided()
    for api, model in MODELS.items():
        paid(api, api=api, model=model, effort="high", conditions="direct", max_decisions=2)
    lib.run(**PAIR, moves="sequence", conditions="direct,hybrid", max_decisions=2, workers=1, out="sequence")
    lib.run(**PAIR, conditions="direct", robot="viperx", max_decisions=3, out="viperx")
    played_by_an_agent("agent")
    remove_working_files()


if __name__ == "__main__":
    main()
