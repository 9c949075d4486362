"""How much each perturbation changes a case, whether the task stays in view, and the reference's recovery.

It also draws contact sheets in figures/: one for each axis, and perturbations.jpg with a row for each.
"""

import difflib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

import lib
from bench.measures import PERCENT
from bench.reading import Reading
from lib.core.suite import Suite, Task
from lib.core.world import World
from lib.episode.machine import Episode
from lib.episode.setup import Setup
from lib.experts import reference_for
from lib.perturbations import DoesNotFit, require_fit
from lib.perturbations.noise import GRAIN
from lib.perturbations.scene import is_in_image, radius_m
from lib.sim.world import SimWorld

# The axes that change the pictures, each with the suite that shows it on the overview sheet.
VISUAL_AXES = {
    **{"camera": "single_arm", "lighting": "kitchen", "texture": "bimanual"},
    **{"noise": "dexterous", "distractors": "single_arm"},
}
LEVELS = (1, 2, 3)
SUITES = (
    *("single_arm", "challenge", "bimanual", "kitchen", "dexterous", "hanoi", "in_hand"),
    *("routes", "course", "humanoid", "household", "metaworld"),
)
CASES = 3  # in each suite. A disturbance, whose size varies more, is measured in twice as many.
# For recovery: by suite, how many seeds of each proven task.
RECOVERY_SEEDS = {
    **{"single_arm": 4, "challenge": 2, "bimanual": 2, "kitchen": 2, "dexterous": 2, "hanoi": 4},
    **{"in_hand": 1, "course": 1, "humanoid": 1, "household": 1, "metaworld": 1},
}

# A body is in view if it covers this many pixels, and its whole difference from what is behind it is this
# many times the noise (Rose's criterion). A picture with no added noise is taken to have some from JPEG.
LEAST_PIXELS, LEAST_SIGNAL_TO_NOISE, JPEG_NOISE = 10, 5, 6
_PLACE_RADIUS_M = 0.05  # a place is in view if nothing farther than this from it hides it
_HIDDEN_GROUP = 5
_TILE_PX = (320, 180)


def measure(scratch: Path) -> Iterator[Reading | str]:
    yield from pictures()
    yield from wording()
    yield from disturbance_sizes()
    yield from recovery(scratch, "disturbance:2", RECOVERY_SEEDS)
    tabletops = ("single_arm", "challenge", "bimanual", "kitchen", "dexterous", "household")
    yield from recovery(scratch, "distractors:3", dict.fromkeys(tabletops, 1))


def cases(suite: Suite, count: int = CASES) -> list[tuple[Task, int]]:
    """Return tasks from all over the suite's list, each with another seed."""
    tasks = [task for task in suite.tasks.values() if task.proven]
    return [(tasks[seed * len(tasks) // count], seed) for seed in range(count)]


def pictures(suites: Sequence[str] = SUITES) -> Iterator[Reading | str]:
    """Measure each axis's change to the first camera's picture, and what it leaves in view."""
    changes, rows, lost = defaultdict(lambda: defaultdict(list)), defaultdict(dict), defaultdict(list)
    needed = Counter[str]()
    for suite in map(lib.get_suite, suites):
        for task, seed in cases(suite):
            plain = suite.make_world(task, seed)
            image, before = plain.render(suite.cameras[0]), in_view(plain, JPEG_NOISE)
            for axis in VISUAL_AXES:
                try:
                    worlds = [lib.perturbed(suite, f"{axis}:{n}").make_world(task, seed) for n in LEVELS]
                except DoesNotFit:
                    continue
                images = [each.render(suite.cameras[0]) for each in worlds]
                rows[axis].setdefault(suite.name, [image, *images])
                changes[axis][suite.name].append(
                    [np.abs(each - image.astype(float)).mean() for each in images]
                )
                for level, world in zip(LEVELS, worlds, strict=True):
                    after = in_view(world, GRAIN[level - 1] if axis == "noise" else JPEG_NOISE)
                    lost[axis] += [
                        f"{axis}:{level} hides {each} in {task.name} {seed}" for each in before - after
                    ]
                    needed[axis] += len(before)
    for axis, by_suite in changes.items():
        draw_sheet(f"perturbations_{axis}", [(axis, *each) for each in rows[axis].items()])
        means = {suite: np.mean(found, axis=0) for suite, found in by_suite.items()}
        yield from growth(axis, "mean change of a pixel, of 255", means)
        yield from lost[axis]
        yield Reading(
            f"{axis}: of {needed[axis]} things in view, those lost", len(lost[axis]), "{:.0f}", ("==", 0)
        )
    draw_sheet(
        "perturbations", [(a, suite, rows[a][suite]) for a, suite in VISUAL_AXES.items() if suite in suites]
    )


def in_view(world: World, noise: float) -> set[str]:
    """Return the task's bodies and places that an outside camera shows.

    It renders the scene with and without the bodies, and so shares nothing with the axes' own ray tests.
    """
    if not isinstance(world, SimWorld):
        return set()
    model, data, seen = world.physics.model, world.physics.data, set()
    bodies = [each for each in world.task_bodies() if not model.body(each).name.startswith("distractor/")]
    groups, radii_m = model.geom_group.copy(), np.array([radius_m(world, each) for each in bodies])
    for name in world.outside_cameras():
        image, depth_m, camera = world.render(name), world.depth(name), world.camera_in_world(name)
        model.geom_group[np.isin(model.geom_bodyid, bodies)] = _HIDDEN_GROUP
        contrast = np.linalg.norm(world.render(name) - image.astype(float), axis=2)
        rows, columns = np.nonzero(world.depth(name) > depth_m + 1e-4)
        model.geom_group[:] = groups
        across = (np.column_stack([columns, rows]) - np.array(world.image_size_px) / 2) / camera.focal_px
        local_m = np.column_stack([across, np.ones(len(rows))]) * depth_m[rows, columns, None]
        points_m, unclaimed = camera.position_m + local_m @ camera.axes, np.ones(len(rows), bool)
        for index in np.argsort(radii_m):  # a pixel belongs to the smallest body that can hold it
            body = bodies[index]
            its = unclaimed & (np.linalg.norm(points_m - data.xipos[body], axis=1) < radii_m[index])
            unclaimed &= ~its
            signal = np.linalg.norm(contrast[rows[its], columns[its]])
            if its.sum() >= LEAST_PIXELS and signal >= LEAST_SIGNAL_TO_NOISE * noise:
                seen.add(model.body(body).name or f"body {body}")
        for index, place_m in enumerate(world.task_places_m()):
            if is_in_image(camera, place_m):
                u, v = camera.project(place_m).astype(int)
                around_m = depth_m[max(0, v - 3) : v + 4, max(0, u - 3) : u + 4]
                if around_m.max() > (place_m - camera.position_m) @ camera.axes[2] - _PLACE_RADIUS_M:
                    seen.add(f"place {index}")
    return seen


def draw_sheet(name: str, rows: Sequence[tuple[str, str, Sequence[np.ndarray]]]) -> None:
    """Save a picture with a row for each axis and suite: the plain case, and then each level."""
    width_px, height_px = _TILE_PX
    sheet = Image.new("RGB", ((1 + len(LEVELS)) * width_px, len(rows) * height_px), "white")
    for row, (axis, suite, images) in enumerate(rows):
        for level, image in enumerate(images):
            tile, title = Image.fromarray(image), f"{axis}:{level}" if level else suite
            tile.thumbnail((width_px - 2, height_px - 2))
            ImageDraw.Draw(tile).text(
                (4, 2), title, "white", stroke_width=2, stroke_fill="black", font_size=13
            )
            sheet.paste(tile, (level * width_px, row * height_px))
    Path("figures").mkdir(exist_ok=True)
    sheet.save(Path("figures", f"{name}.jpg"), quality=75)


def growth(axis: str, measured: str, by_suite: dict[str, np.ndarray]) -> Iterator[Reading | str]:
    for suite, values in by_suite.items():
        yield f"{axis}, {suite}: {', '.join(f'{each:.1f}' for each in values)}"
    means = ", ".join(f"{each:.1f}" for each in np.mean(list(by_suite.values()), axis=0))
    yield f"{axis}, {measured}, over {len(by_suite)} suites: {means}"
    flat = sum(not all(a < b for a, b in pairwise([0, *values])) for values in by_suite.values())
    yield Reading(f"{axis}: suites in which it does not grow with the level", flat, "{:.0f}", ("==", 0))


def words_changed(before: str, after: str) -> int:
    """Return how many words were added to or taken from a text."""
    return sum(line[0] in "+-" for line in difflib.ndiff(before.split(), after.split()))


def wording() -> Iterator[Reading | str]:
    changes = {}
    for suite in map(lib.get_suite, SUITES):
        found = []
        for task, seed in cases(suite):
            texts = [
                lib.perturbed(suite, each).make_world(task, seed).instruction
                for each in ("none", *(f"instruction:{level}" for level in LEVELS))
            ]
            found.append([words_changed(texts[0], each) for each in texts[1:]])
        changes[suite.name] = np.mean(found, axis=0)
    yield from growth("instruction", "words added or removed", changes)


def reference_path(suite: Suite, task: Task, seed: int, steps: int = 0) -> tuple[list[np.ndarray], int]:
    """Let the reference work for some steps, or else until a disturbance has ended.

    Returns:
        Where each body was at each step, and the body that was disturbed, or 0.
    """
    episode = Episode(Setup(suite=suite, task=task, seed=seed, condition=_condition(suite)))
    physics, path_m, reference = episode.world.physics, [], reference_for(suite)
    body = 0

    def note(_: object) -> None:
        nonlocal body
        if not body:
            path_m.append(physics.data.xipos.copy())
            if (disturbance := physics.disturbance) and disturbance.has_ended:
                body = disturbance.body

    episode.on_step = note
    while not body and not 0 < steps <= len(path_m) and (packet := episode.need()):
        episode.give_call(reference(episode.world.truth(), packet))
    return path_m, body


def displacements_mm(suite: Suite, task: Task, seed: int) -> list[float]:
    """Return, by level, how far a disturbance leaves its body from where it is in the plain episode."""
    paths = [reference_path(lib.perturbed(suite, f"disturbance:{level}"), task, seed) for level in LEVELS]
    plain_m, _ = reference_path(suite, task, seed, max(len(path_m) for path_m, _ in paths))
    return [
        1000 * np.linalg.norm(path_m[-1][body] - plain_m[: len(path_m)][-1][body]) if body else np.nan
        for path_m, body in paths
    ]


def disturbance_sizes() -> Iterator[Reading | str]:
    sizes = {}
    for suite in map(lib.get_suite, RECOVERY_SEEDS):
        found = np.array([displacements_mm(suite, *case) for case in cases(suite, 2 * CASES)])
        sizes[suite.name] = found[~np.isnan(found).any(axis=1)].mean(axis=0)
    yield from growth("disturbance", "displacement in mm", sizes)


def _condition(suite: Suite) -> str:
    """Return the condition in which the reference does the work, with no proposals from a policy."""
    return "hybrid" if "hybrid" in suite.conditions and not suite.review else "direct"


def reference_runs(scratch: Path, name: str, perturbation: str, seeds: Sequence[int]) -> pd.DataFrame:
    """Return the reference's episodes under a perturbation, in each proven task that it fits."""
    suite, tasks = lib.get_suite(name), []
    for task in (each for each in suite.tasks.values() if each.proven):
        with suppress(DoesNotFit):
            require_fit(lib.perturbed(suite, perturbation), [task], seeds[0])
            tasks.append(task.name)
    study = {"suite": name, "tasks": tasks, "seeds": seeds, "conditions": _condition(suite)}
    out = scratch / name / perturbation.replace(":", "")
    table = lib.run(**study, perturbation=perturbation, out=out, progress=False)
    lib.require_scored(table)
    return table


def recovery(scratch: Path, perturbation: str, seeds: dict[str, int]) -> Iterator[Reading | str]:
    """Count the reference's successes. An episode whose disturbance never came is left out."""
    tables = []
    for name, count in seeds.items():
        whole = reference_runs(scratch, name, perturbation, range(count))
        tables.append(table := whole.dropna(subset=whole.columns.intersection(["disturbed_at_s"])))
        failed = table[~table["success"].astype(bool)]
        line = f"{perturbation}, {name}: solves {len(table) - len(failed)} of {len(table)}"
        line += f", and {len(whole) - len(table)} more were not disturbed" * (len(whole) > len(table))
        yield "; ".join([line, *(f"fails {row.task} {row.seed}" for row in failed.itertuples())])
    table = pd.concat(tables)
    for kind, its in table.groupby("disturbance") if "disturbance" in table else ():
        yield f"{perturbation}, {kind}: solves {its['success'].sum()} of {len(its)}"
    yield Reading(f"{perturbation}: the reference solves", table["success"].mean(), PERCENT, (">=", 0.9))
