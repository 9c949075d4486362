"""Write sample folders with a released version, for this folder's tests to open with every later one.

This wrote format-1.tar.xz when run in an empty folder with commit 3bfa93d on PYTHONPATH. It uses that
release's modules, so it does not run on later ones.
"""

import shutil
from pathlib import Path

import lib

PAIR = {"tasks": "yogurt_into_bowl", "progress": False}
SUITES = {
    "single_arm": {"tasks": "yogurt_into_bowl,reorient_red_mug"},
    "bimanual": {"max_decisions": 8},
    "kitchen": {"tasks": "open_drawer", "max_decisions": 8},
    "dexterous": {"max_decisions": 6},
    "hanoi": {"max_decisions": 6},
    "in_hand": {"max_decisions": 6},
    "routes": {},
    "object_search": {},
    "course": {"max_decisions": 4},
    "humanoid": {"tasks": "walk,push", "max_decisions": 4},
    "household": {"max_decisions": 6},
    "metaworld": {"max_decisions": 8},
}


def paid(out, faults=(), **keywords):
    with lib.loopback.Server(lib.loopback.ReferenceAnswers(out), api_key=None, faults=faults) as server:
        lib.run(**PAIR, operator="model", base_url=server.base_url, out=out, in_flight=1, **keywords)


def main():
    from lib.study.seating import take_over

    from lib.record.folder import RunFolder

    for suite, keywords in SUITES.items():
        conditions = [name for name in lib.get_suite(suite).conditions if name != "policy"]
        study = {"tasks": lib.tasks(suite)[0], "conditions": conditions} | keywords
        lib.run(suite=suite, out=suite, progress=False, **study)
    lib.run(**PAIR, conditions="policy", out="single_arm")

    paid("paid", [None, "overloaded", "dropped_connection"], conditions="direct,hybrid", max_decisions=3)
    try:
        paid("unfinished", [None, None, "credit_balance_exhausted"], conditions="direct", max_decisions=4)
    except lib.RunError as error:
        print(error)

    lib.run(**PAIR, conditions="direct", max_decisions=3, out="branched")
    seat = take_over(RunFolder("branched").journal("yogurt_into_bowl", 0, "direct"), 1)
    seat.give(lib.Call("act", {"reason": "a script in a person's place", "gripper": 0, "steps": 5}))
    seat.undo()
    seat.give(lib.Call("calculate", {"code": "1 + 1"}))
    for _ in range(2):
        seat.give(lib.Call("act", {"reason": "a script in a person's place", "steps": 5}))

    study = PAIR | {"conditions": "direct"}
    lib.revise("notes", skill="Line up before you go down.", author="a test")
    reviser = lib.Reviser("a script", lambda dossier, guidance: {"memory": "The bowl is deep."})
    lib.develop(**study, guidance="notes", seeds=100, attempts=2, reviser=reviser, out="development")
    frozen = lib.freeze("frozen", **study, guidance="notes", transfer_seeds="0")
    lib.transfer(frozen, out="evaluation", progress=False)
    for working in list(Path().rglob("working")):
        shutil.rmtree(working)


if __name__ == "__main__":
    main()
