"""Episode tables with every column, made without a simulator."""

import numpy as np
import pandas as pd

TASKS = (
    *("blocks_in_bin", "pumpkins_from_clutter", "butter_on_raisin_box", "stack_blocks", "mug_upright"),
    *("larger_box_in_bin", "sauce_in_crate", "cans_in_bin", "yogurt_in_bowl", "cube_in_bowl"),
)


def episode(condition="direct", end="success", **changes):
    """One row, as a run of the reference would write it."""
    unscored = end in ("error", "interrupted", "over_budget")
    operator_steps = {"direct": 100, "hybrid": 25, "policy": 0}[condition]
    has_policy, has_operator = condition != "direct", condition != "policy"
    return {
        **{"suite": "single_arm", "task": "mug_upright", "seed": 0, "condition": condition},
        **{"operator": "reference" if has_operator else "none", "model": "", "label": "", "server": ""},
        **{
            "prompt_hash": f"{condition}-prompt" * has_operator,
            "interface": f"{condition}_pose" * has_operator,
        },
        **{"policy": "chunks" * has_policy, "policy_version": "v1" * has_policy, "policy_sees_state": False},
        **{"context": "", "effort": "", "service_tier": "", "gate": "", "latency": False, "branch": ""},
        **{"max_decisions": "", "comparable": True, "proven": True, "start": "abc", "end": end, "cause": ""},
        "success": None if unscored else end == "success",
        "score": np.nan if unscored else 100.0 * (end == "success"),
        **{"steps": 100, "operator_steps": operator_steps, "policy_steps": 100 - operator_steps},
        **{"waiting_steps": 0, "segments": 20, "decisions": 20 * has_operator, "takeovers": 0},
        **{"refusals": 0, "malformed_calls": 0, "false_claims": 0, "requests": 0, "input_tokens": 0},
        **{"cached_tokens": 0, "cache_write_tokens": 0, "output_tokens": 0, "usd": 0.0},
        **{"inference_s": 0.0, "simulated_s": 4.0},
    } | changes


def table(*rows):
    return pd.DataFrame(list(rows), columns=None if rows else list(episode())).astype({"success": "boolean"})


def series(condition, ends, **changes):
    """A row for each end, on seeds 0, 1, ..."""
    return [episode(condition, end, seed=seed, **changes) for seed, end in enumerate(ends)]


def solving(successes, cases, condition="direct", **changes):
    """A row for each case, of which the first ones succeed."""
    return series(condition, ["success"] * successes + ["drop"] * (cases - successes), **changes)


def study(seeds, outages=0.0, **changes):
    """Ten tasks in three conditions, with outcomes drawn at random."""
    random, rows = np.random.default_rng(seeds), []
    for task in TASKS:
        for seed in range(seeds):
            for condition, rate in (("direct", 0.6), ("hybrid", 0.85), ("policy", 0.45)):
                failures = ["out_of_steps", "drop"]
                if condition != "policy":
                    failures += ["out_of_decisions", "false_claims", "refusals", "malformed"]
                end = "success" if random.random() < rate else str(random.choice(failures))
                if random.random() < outages:
                    end = str(random.choice(["error", "interrupted", "over_budget"]))
                flags = {"policy_sees_state": condition != "direct", "proven": task != "stack_blocks"}
                own = changes if condition != "policy" else {}
                rows.append(episode(condition, end, task=task, seed=seed, **flags, **own))
    return table(*rows)
