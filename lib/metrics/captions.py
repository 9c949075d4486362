"""The caption that goes with every table and figure."""

import warnings
from pathlib import Path

import pandas as pd

from lib.metrics.configurations import SEES_STATE_MARK, as_text
from lib.metrics.episodes import has_repeats, prepare
from lib.record.rows import AGENT, AGENT_CAVEAT

UNPROVEN_MARK = "‡"
PAPER_CREDIT = "Results of the Galbot Team, arXiv:2609.38537v1 (CC BY 4.0), on the original benchmarks."

_PACKAGE = str(Path(__file__).parents[1])  # a warning points to the first line of code outside it
_SCRIPTS = {
    "reference": "reference is a script that sees the hidden truth",
    "rewriter": "rewriter is a script that sees the hidden truth, and only accepts or rewrites",
    "noise": "noise is a script that sends random joint angles",
    "frozen_legs": "frozen_legs is a script with the planner's root velocity and still legs",
    **{
        f"clock_1_{tenths}": f"clock_1_{tenths} is the reference's walk at 1.{tenths} Hz" for tenths in "2468"
    },
    "idle": "idle holds still",
    "random": "random sends random commands near the measured state",
    "test-server": "test-server is a script behind a local server, with simulated tokens and dollars",
    "random_walk": "random_walk is a script that acts at random",
    "frontier": "frontier is a script with odometry, a range scan and a perfect detector of what is in view",
}


class EmptyResultWarning(UserWarning):
    """Says why a table that was asked for has no results."""


def caption(table: pd.DataFrame) -> str:
    """Return the caption for results computed from this episode table.

    It says which operators are scripts, whose results these are, which episodes were not scored, whether the
    policy observed object state, and which tasks are unproven or are there in several versions.
    """
    rows = prepare(table)
    if rows.empty:
        return "No episodes."
    sentences = [PAPER_CREDIT] if "published" in rows and rows["published"].map(as_text).any() else []
    operators = set(rows["model"].where(rows["operator"] == "model", rows["operator"]))
    operators |= {
        name for models in rows["model"] for name in models.split("+")
    }  # the models that a person consulted
    operators |= set(rows.get("policy", ()))  # a script can be used as the policy
    if scripts := [words for name, words in _SCRIPTS.items() if name in operators]:
        sentences.append(f"Scripted runs are no model's result: {'; '.join(scripts)}.")
    if rows["operator"].str.startswith(AGENT).any():
        sentences.append(AGENT_CAVEAT)
    if "server" in rows:
        # A server with one model, such as llama.cpp, answers to any name, the default included.
        asked = rows[(rows["operator"] == "model") & (rows["model"] != "test-server")]
        sentences += [
            f"{model} is whatever the server {server} runs under that name."
            for model, server in dict.fromkeys(zip(asked["model"], asked["server"].map(as_text), strict=True))
            if server not in ("", "api.openai.com")
        ]
    if (unscored := ~rows["scored"] & rows["score"].isna()).any():
        counts = rows.loc[unscored, "end"].replace("", "no outcome").value_counts().sort_index()
        causes = ", ".join(f"{count} {end}" for end, count in counts.items())
        sentences.append(f"{(~unscored).sum()} of {len(rows)} episodes scored; not scored: {causes}.")
    if has_repeats(rows):
        sentences.append("Cases were repeated. Every interval and test counts a case once, with its mean.")
    if not rows["comparable"].all():
        sentences.append(
            "Forks, branches and episodes with an undo are not comparable, and are never paired."
        )
    versions = rows.groupby(["suite", "task"])["task_id"].nunique()
    if changed := [task for _, task in versions.index[versions > 1]]:
        sentences.append(f"Kept apart, since the task_id differs between episodes: {', '.join(changed)}.")
    if (rows["kind"] == "development").any():
        sentences.append("The attempts of development depend on each other, so they get no interval or test.")
    if "reused_seed" in rows and rows["reused_seed"].map(as_text).any():
        sentences.append("A reused seed is one that development used: it shows retention, not transfer.")
    if rows["policy_sees_state"].any():
        sentences.append(f"{SEES_STATE_MARK} The policy observes object state, which Direct does not get.")
    if "reveal" in rows and rows["reveal"].map(as_text).str.contains("object_state").any():
        sentences.append("With object_state revealed, the operator is told the objects' true poses.")
    if "physics" in rows:
        engines = dict.fromkeys(zip(rows["suite"], rows["physics"].map(as_text), strict=True))
        sentences += [
            f"The physics of {suite} is our {engine}, not the benchmark's own, so these are not its official"
            " numbers."
            for suite, engine in engines
            if engine
        ]
    if unproven := list(rows.loc[~rows["proven"], "task"].unique()):
        sentences.append(
            f"{UNPROVEN_MARK} Unproven, since no reference solves it or idle does: {', '.join(unproven)}."
        )
    return " ".join(sentences)


def captioned(result: pd.DataFrame, rows: pd.DataFrame, method: str, why_empty: str = "") -> pd.DataFrame:
    """Attach a caption to a table of results, and return the table.

    `why_empty` is also issued as a warning, since a bare DataFrame shows no caption.
    """
    if why_empty:
        warnings.warn(why_empty, EmptyResultWarning, skip_file_prefixes=(_PACKAGE,))
    result.attrs["caption"] = (
        f"{why_empty or method} {caption(rows) if len(rows) or not why_empty else ''}".strip()
    )
    return result
