"""Write sample folders of format 3, for this folder's tests to open with every later release.

This wrote format-3.tar.xz when run as a script in an empty folder, with commit 91315eb on PYTHONPATH.
"""

import lib

SUITES = {
    "single_arm": {"tasks": "yogurt_into_bowl", "max_decisions": 2},
    "challenge": {"conditions": "direct", "max_decisions": 2},
    "in_hand": {"max_decisions": 2},
    "course": {"max_decisions": 1},
    "humanoid": {"tasks": "walk", "max_decisions": 2},
    "household": {"max_decisions": 2},
}


def main():
    # The copy beside this script: `tests` would be the release's own.
    from record_format_2 import (
        PAIR,
        cut_short,
        guided,
        paid,
        played_by_an_agent,
        remove_working_files,
        scripted,
    )

    scripted(SUITES)
    direct = {"conditions": "direct", "max_decisions": 2}
    paid("paid", **direct, cameras="wrist", image_px=128, reveal="depth", withhold="geometry")
    lib.fork("paid", PAIR["tasks"], 0, "direct", 1, operator="idle", progress=False)
    cut_short("unfinished", 1, **direct, cameras="wrist", image_px=128)
    paid("sequence", **direct, cameras="wrist", image_px=128, moves="sequence")
    lib.sweep({"perturbation": ["camera:2", "disturbance:1"]}, **PAIR, **direct, repeats=2, out="sweep")
    guided()
    played_by_an_agent("agent")
    remove_working_files()


if __name__ == "__main__":
    main()
