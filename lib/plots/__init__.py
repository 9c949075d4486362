"""Figures of results. Each function returns a matplotlib Figure with its caption, and `save` writes it."""

from lib.plots.diagnoses import aim, failures
from lib.plots.footage import rebuilt_motion
from lib.plots.intervals import forest, leads_across_tasks, success_against_cost
from lib.plots.interventions import success_against_delay, success_against_requests, takeovers_along
from lib.plots.locomotion import course_paths, course_progress
from lib.plots.navigation import journey, stops, success_against_spl
from lib.plots.outcomes import ends, paired_outcomes, step_shares, takeover_kinds
from lib.plots.pictures import gallery
from lib.plots.rates import score_by_task, success_by, success_by_task, success_overall
from lib.plots.returns import gait_sweep, inference_against_simulated, returns_against_thresholds
from lib.plots.rotation import rotation_over_time
from lib.plots.saving import save
from lib.plots.style import COLOURS
from lib.plots.sweeps import drops, repeats

__all__ = [
    "COLOURS",
    "aim",
    "course_paths",
    "course_progress",
    "drops",
    "ends",
    "failures",
    "forest",
    "gait_sweep",
    "gallery",
    "inference_against_simulated",
    "journey",
    "leads_across_tasks",
    "paired_outcomes",
    "rebuilt_motion",
    "repeats",
    "returns_against_thresholds",
    "rotation_over_time",
    "save",
    "score_by_task",
    "step_shares",
    "stops",
    "success_against_cost",
    "success_against_delay",
    "success_against_requests",
    "success_against_spl",
    "success_by",
    "success_by_task",
    "success_overall",
    "takeover_kinds",
    "takeovers_along",
]
