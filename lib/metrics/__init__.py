"""Tables of results, computed from the episode table alone.

Each table is a DataFrame with a row for each configuration of a suite, and has its caption in
`attrs["caption"]`. `show` formats one for reading.
"""

from lib.metrics.captions import EmptyResultWarning, caption
from lib.metrics.comparisons import across_tasks, against_best, cases, paired, reversal
from lib.metrics.configurations import CONFIGURATION, configuration_names
from lib.metrics.diagnoses import aim, failures, stages
from lib.metrics.display import Shown, show
from lib.metrics.drop_tables import drops
from lib.metrics.episodes import UNSCORED_ENDS
from lib.metrics.humanoid_tables import gait_sweep, hold_check, locomotion, returns
from lib.metrics.in_hand_tables import endpoints, rotation
from lib.metrics.navigation_tables import navigation, stops
from lib.metrics.repeat_tables import repeats
from lib.metrics.sample_size import plan, power
from lib.metrics.statistics import Estimate, clopper_pearson, mcnemar, mean_interval, median_interval, wilson
from lib.metrics.tables import conduct, cost, ends, rewrites, steps, success, takeover_kinds
from lib.metrics.takeovers import takeover_values
from lib.metrics.together import all_suites

__all__ = [
    "CONFIGURATION",
    "UNSCORED_ENDS",
    "EmptyResultWarning",
    "Estimate",
    "Shown",
    "across_tasks",
    "against_best",
    "aim",
    "all_suites",
    "caption",
    "cases",
    "clopper_pearson",
    "conduct",
    "configuration_names",
    "cost",
    "drops",
    "endpoints",
    "ends",
    "failures",
    "gait_sweep",
    "hold_check",
    "locomotion",
    "mcnemar",
    "mean_interval",
    "median_interval",
    "navigation",
    "paired",
    "plan",
    "power",
    "repeats",
    "returns",
    "reversal",
    "rewrites",
    "rotation",
    "show",
    "stages",
    "steps",
    "stops",
    "success",
    "takeover_kinds",
    "takeover_values",
    "wilson",
]
