"""Record a study's settings in its run folder, and refuse any that conflict with an earlier run there."""

from dataclasses import replace
from functools import partial
from typing import Any

from lib.core.errors import UsageError
from lib.core.version import current_release, release_name
from lib.episode.operators import BASELINES
from lib.experts import scripts_for
from lib.guidance.documents import DOCUMENTS
from lib.guidance.history import note_use
from lib.record.events import CallEvent
from lib.record.journal import Journal
from lib.record.migration import ABLATION_SETTINGS, TASK_PREFIX
from lib.record.rows import committed_usd, read_row
from lib.replay.verify import find_mismatch
from lib.study.design import Design
from lib.study.policy_settings import checked_policy, warn_of_unknown_objects
from lib.study.renderer import renderer_name, start_frames, with_frames

_SHAPE_THE_PROMPT = {
    *("suite", "interface", "moves", "robot", "robot_version", "perturbation"),
    *ABLATION_SETTINGS,
}


def check_setup(design: Design) -> None:
    """Raise UsageError now, before any episode, if the key, policy server or renderer is missing."""
    if design.endpoint and design.conditions != ("policy",):
        design.endpoint.server.key()
    with checked_policy(design.policy, replace(design.template, condition="policy")):
        warn_of_unknown_objects(design.policy, design.suite, design.tasks, design.seeds)
    if _uses_cameras(design):
        renderer_name()


def configure(design: Design) -> None:
    """Write run.json, or check this call against it. Call it while holding `design.folder.exclusive()`."""
    folder = design.folder
    recorded = folder.manifest() if folder.exists() else {}
    details = changeable_settings(design)
    if own_aids := design.template.ablations.own_aids:
        details["own_aids"] = [each.as_record() for each in own_aids]
    if guidance := design.guidance:
        details["guidance"] = {name: getattr(guidance, name) for name in (*DOCUMENTS, "summaries", "text")}
    configuration = design.configuration()
    if _release_changed_prompt(design, recorded, configuration):
        if design.conditions != ("policy",):
            raise UsageError(
                f"This release has changed the prompt or the tools since {folder.path} was run, so new "
                "episodes would not be comparable with those in it. To continue that run, use "
                f"{release_name(recorded['written_by'][0])}. Otherwise, choose another `out`."
            )
        configuration["prompt_hash"] = recorded["configuration"]["prompt_hash"]  # a policy reads no prompt
    identified = _identify_old_tasks(design, recorded)
    corrected, unanswered = _correctable(design, recorded, configuration)
    folder.require_same(configuration, except_for=[*identified, *corrected])
    _refuse_unknown_code(design, recorded)
    if _uses_cameras(design):
        details["rendering"] = _checked_rendering(design, recorded.get("rendering", {}))
    if identified:
        unidentified = recorded["unidentified_tasks"]
        details["unidentified_tasks"] = [
            name for name in unidentified if TASK_PREFIX + name not in identified
        ]
    for journal in unanswered:
        journal.path.unlink()
    folder.write_manifest(configuration, details)
    if guidance and not guidance.freeze_record:
        note_use(guidance, folder.path, design.suite.name, [{"seed": seed} for seed in design.seeds])


def changeable_settings(design: Design) -> dict[str, Any]:
    """Return the entries of run.json that a fork may have its own of: the prompt, policy and requests."""
    settings: dict[str, Any] = {"prompt": design.template.prompt}
    if design.policy:
        settings["policy_spec"] = vars(design.policy.spec)
    if endpoint := design.endpoint:
        settings["requests"] = {
            "base_url": endpoint.server.url,
            "portable": endpoint.portable,
            "price": endpoint.prices.per_million,
            "max_output_tokens": endpoint.max_output_tokens,
            "timeout_s": endpoint.timeout_s,
            "max_usd": design.max_usd,
        }
    return settings


def _release_changed_prompt(design: Design, recorded: dict[str, Any], configuration: dict[str, Any]) -> bool:
    """Return whether another release wrote the folder with a different prompt from the same keywords."""
    if not recorded or recorded["written_by"][0] == current_release():
        return False
    before = recorded["configuration"]
    changed = {name for name, value in configuration.items() if before.get(name, value) != value}
    is_users_change = changed & _SHAPE_THE_PROMPT or recorded["prompt"] != design.template.prompt
    return "prompt_hash" in changed and not is_users_change


def _uses_cameras(design: Design) -> bool:
    """Return whether the run may render pictures. Scripted operators do not, so they need no renderer."""
    is_asked = design.conditions != ("policy",)
    operator_looks = is_asked and design.operator not in ("reference", *BASELINES, *scripts_for(design.suite))
    operator_looks &= bool(design.template.view.cameras)
    return (operator_looks or _policy_looks(design)) and not design.template.task.runs_elsewhere


def _policy_looks(design: Design) -> bool:
    return bool(design.policy and set(design.policy.spec.inputs) & set(design.suite.cameras))


def _checked_rendering(design: Design, recorded: dict[str, Any]) -> dict[str, Any]:
    suite, tasks = design.suite, design.tasks
    # Your own operator may never read an image, so a new task's thumbnails wait until it does.
    is_here = not design.given["scheduler"]
    if design.own_operator and is_here and not (_policy_looks(design) or design.template.ablations.own_aids):
        tasks = tuple(task for task in tasks if task.name in recorded.get("start_frames", {}))
    frames = {
        task.name: design.once(
            ("frames", suite.name, id(suite.make_world), task.name), partial(start_frames, suite, task)
        )
        for task in tasks
    }
    return with_frames(recorded, frames)


def _correctable(
    design: Design, recorded: dict[str, Any], configuration: dict[str, Any]
) -> tuple[list[str], list[Journal]]:
    """Find the settings that may still be corrected, because the operator has not yet answered once.

    These are the server's address and the operator's code. Returns the changed settings' names, and the
    journals that hold their old values and so must be created again.
    """
    before = recorded.get("configuration", {})
    changed = [
        name
        for name in ("server", "operator_version")
        if before.get(name, configuration[name]) != configuration[name]
    ]
    journals = design.folder.journals() if changed else []
    journals = [each for each in journals if each.plan().identity["condition"] != "policy"]
    if any(each.events_of(CallEvent) or committed_usd(read_row(each)) for each in journals):
        return [], []
    return changed, journals


def _identify_old_tasks(design: Design, recorded: dict[str, Any]) -> list[str]:
    """Return the keys of user-defined tasks of format 1, after checking that their episodes replay."""
    names = {task.name for task in design.tasks} & set(recorded.get("unidentified_tasks", ()))
    for journal in design.folder.journals() if names else ():
        if (task := journal.plan().identity["task"]) in names and (mismatch := find_mismatch(journal)):
            raise UsageError(
                f"The task {task} has changed since {design.folder.path} was run: {journal.name} no longer "
                f"replays ({mismatch}). Restore the task, or choose another `out`."
            )
    return [TASK_PREFIX + name for name in names]


def _refuse_unknown_code(design: Design, recorded: dict[str, Any]) -> None:
    """Refuse to continue a format 1 run of a user's operator or policy, whose code it did not record."""
    before = recorded.get("configuration", {})
    unknown = {
        "operator": design.own_operator and before and "operator_version" not in before,
        "policy": design.policy_digest and "policy" in before and "policy_digest" not in before,
    }
    for kind in (kind for kind, is_unknown in unknown.items() if is_unknown):
        raise UsageError(
            f"{design.folder.path} was run by a release that did not record the code of your {kind}, so it "
            "cannot be continued without the risk of mixing two versions. Choose another `out`."
        )
