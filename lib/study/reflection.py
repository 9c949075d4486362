"""`lib.reflect`: revise Skill and Memory from a development run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Unpack

from lib.astra.ledger import Ledger
from lib.astra.question import Question, ask
from lib.core.errors import UsageError
from lib.core.fields import Text
from lib.core.interface import Interface
from lib.core.typed import valid_text
from lib.episode.ablations import recorded_ablations
from lib.episode.setup import shipped_prompt
from lib.episode.view import View
from lib.guidance import history
from lib.guidance.documents import DEVELOPMENT, DOCUMENTS, MAX_CHARACTERS, Guidance, checked, read_guidance
from lib.guidance.dossier import Dossier, compile_dossier
from lib.record.folder import RunFolder
from lib.record.journal import Journal
from lib.study.config import ModelKeywords, read_config, shows_keywords
from lib.study.model_settings import read_endpoint
from lib.suites import recorded_suite

REVISE = Interface(
    "revise",
    "Replace the documents. Null keeps one as it is.",
    (
        Text("summary", "this attempt in a few sentences: what you tried and what you saw", 1200),
        Text("skill", "the whole of Skill, in Markdown", MAX_CHARACTERS, nullable=True),
        Text("memory", "the whole of Memory, in Markdown", MAX_CHARACTERS, nullable=True),
    ),
)


@dataclass(frozen=True)
class Reviser:
    """Your own function that revises the guidance, for use instead of a model.

    Args:
        author: The name recorded in the guidance's history.
        revise: Takes the run's dossier and the current guidance, and returns a mapping with any of the keys
            "skill", "memory" and "summary".
    """

    author: str
    revise: Callable[[Dossier, Guidance], Mapping[str, str]]


def dossier(out: str | Path) -> Dossier:
    """Collect what the operator saw and did in a run, for a person who revises the guidance by hand.

    Args:
        out: The folder of a finished run that used guidance which was not frozen.

    Returns:
        The `text` and `images` that a model would be given. They reveal no outcome or score.
    """
    return compile_dossier(_attempted(RunFolder(out)))


@shows_keywords
def reflect(
    out: str | Path,
    guidance: str | Path,
    *,
    reviser: Reviser | None = None,
    **keywords: Unpack[ModelKeywords],
) -> str:
    """Have a model rewrite the written advice that operators get, using what it saw in a finished run.

    The request counts against the run's `max_usd`. A second call for the same run is free, and changes
    nothing.

    Args:
        out: The run folder.
        guidance: The guidance folder that the run used. It gets a new version.
        reviser: A `lib.Reviser` that revises the guidance instead of the model.

    Returns:
        A short summary of the attempt.
    """
    folder, current = RunFolder(out), read_guidance(guidance)
    journals = _attempted(folder)
    if current.freeze_record:
        raise UsageError(f"{current.folder} is frozen. Reflect into the folder that it was frozen from.")
    if not any(use.out == str(folder.path) for use in history.events(current.folder, history.UseEvent)):
        raise UsageError(f"{folder.path} was not run with the guidance in {current.folder}.")
    # Any one of these ids identifies the run, even if episodes are added later.
    ids = [journal.plan().id for journal in journals]
    with folder.exclusive():
        if done := [each for each in history.events(current.folder, history.VersionEvent) if each.run in ids]:
            return done[0].summary
        seen = compile_dossier(journals)
        if reviser:
            author, usd, answer = reviser.author, 0.0, dict(reviser.revise(seen, current))
            if unknown := answer.keys() - {*DOCUMENTS, "summary"}:
                raise UsageError(
                    f"A reviser must return only skill, memory or summary; got {sorted(unknown)[0]!r}."
                )
        else:
            given = read_config({"max_usd": folder.recorded_max_usd(), **keywords})
            ledger = Ledger(folder.path, given["max_usd"])
            paid = ask(_question(folder, seen, current), folder.reflection(), read_endpoint(given), ledger)
            author, usd, answer = paid.model, paid.usd, paid.arguments
        texts = {
            name: valid_text(checked(name, answer[name]))
            for name in DOCUMENTS
            if answer.get(name) is not None
        }
        summary = valid_text(answer.get("summary") or seen.summary)
        source = {"run": ids[0], "from_run": str(folder.path), "usd": usd, "summary": summary}
        history.add_version(current.folder, author, texts, **source)
    return summary


def _attempted(folder: RunFolder) -> list[Journal]:
    """Return the journals to reflect on. Raise UsageError unless this is a finished development run."""
    if (kind := folder.manifest()["configuration"].get("kind")) != DEVELOPMENT:
        what = (
            "an evaluation, whose outcome must never reach the guidance" if kind else "a run without guidance"
        )
        raise UsageError(f"{folder.path} is {what}. Only a development run can be reflected on.")
    journals = [each for each in folder.original_journals() if each.plan().identity["condition"] != "policy"]
    if not journals or any(not journal.has_ended() for journal in journals):
        raise UsageError(
            f"{folder.path} has no episode with an operator, or one that has not ended: continue it first."
        )
    return journals


def _question(folder: RunFolder, seen: Dossier, current: Guidance) -> Question:
    suite = recorded_suite(configuration := folder.manifest()["configuration"])
    robot = View(suite, recorded_ablations(configuration, suite)).worded(suite.description)
    rules = Template(shipped_prompt("reflection")).safe_substitute(robot=robot)
    task = f"{current.text or 'Skill and Memory are empty.'}\n\n# What you saw and did\n{seen.text}"
    return Question("reflection", rules, task, seen.images, REVISE)
