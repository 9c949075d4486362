"""Where the pixel policies fail: after few demonstrations, under perturbations, and on unseen tasks.

Its success rates have no targets, and its many failures run to their horizons, so it runs only if named.
"""

from collections.abc import Iterator
from pathlib import Path

import lib
from bench import kitchen, policy_fit
from bench.reading import Reading
from lib.perturbations import AXES

PERTURBED_SEEDS = range(3)


def measure(scratch: Path) -> Iterator[Reading | str]:
    names = [f"single_arm_demos{count}_pixels" for count in (1, 3, 10)]
    yield from policy_fit.readings(policy_fit.success_rates(scratch / "demonstrations", names))

    levels = ["none", *(f"{axis}:{level}" for axis in AXES for level in (1, 2, 3))]
    study = {"conditions": "policy", "seeds": PERTURBED_SEEDS, "workers": 2, "progress": False}
    table = lib.sweep(vary={"perturbation": levels}, **study, out=scratch / "perturbed")
    rates = table.groupby("perturbation", sort=False)["success"].mean()
    yield "single_arm from pixels, success by perturbation:"
    yield from rates.map("{:.0%}".format).to_string().splitlines()

    yield from kitchen.rewriting(scratch / "rewriting", "kitchen_pixels", aim=(">", 0))
