"""How soon the widgets answer, timed inside Chromium from the click to the painted picture."""

import statistics
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

import lib
from bench.browser import Lab, open_lab
from bench.reading import Reading
from lib.record.folder import RunFolder

TASK = "pumpkins_in_clutter"  # the fullest table
CLICKS = 15
EPISODES = 1000
# The tallest forms of each kind of robot.
LAYOUTS = (
    {"suite": "single_arm", "conditions": "hybrid"},
    {"suite": "kitchen", "conditions": "hybrid"},
    {"suite": "kitchen", "conditions": "hybrid", "moves": "sequence"},
    {"suite": "dexterous", "conditions": "hybrid"},
    {"suite": "dexterous", "conditions": "hybrid", "moves": "sequence"},
    {"suite": "household"},
    {"suite": "course", "conditions": "hybrid", "interface": "five_point", "moves": "sequence"},
    {"suite": "in_hand", "conditions": "direct"},
    {"suite": "object_search", "conditions": "direct"},
)

# Clicks, and resolves in the frame after every camera has loaded its new image.
TIME_A_CLICK = """async button => {
    const images = [...document.querySelectorAll('.ae-tile img')].filter(image => image.offsetParent);
    const loads = images.map(each => new Promise(done => each.addEventListener('load', done, {once: true})));
    const late = new Promise((_, fail) => setTimeout(() => fail(new Error('no new picture')), 60000));
    const start = performance.now();
    button.click();
    await Promise.race([Promise.all(loads), late]);
    await new Promise(requestAnimationFrame);
    return (performance.now() - start) / 1000;
}"""
# Clicks on Play, and resolves with the seconds from the first frame to the end, and the frames shown.
TIME_A_FILM = """async button => {
    const times = [];
    document.querySelector('.ae-large img').addEventListener('load', () => times.push(performance.now()));
    const until = async label => {
        while (button.textContent.trim() !== label) await new Promise(done => setTimeout(done, 10));
    };
    button.click();
    await until('Pause');
    times.length = 0;
    await until('Play');
    return [(performance.now() - times[0]) / 1000, times.length];
}"""


def measure(scratch: Path) -> Iterator[Reading | str]:
    with open_lab(scratch) as lab:

        def clicks(name: str, label: str, within: str, limit_s: float) -> Iterator[Reading]:
            times_s, cpu_s = [], _children_cpu_s()
            for _ in range(CLICKS):
                times_s.append(lab.button(label, within).evaluate(TIME_A_CLICK))
                lab.page.wait_for_timeout(200)  # as a person would; the rest of the update ends meanwhile
            yield Reading(name, statistics.median(times_s), "{:.3f} s", ("<", limit_s))
            cpu_s = (_children_cpu_s() - cpu_s) / CLICKS
            yield Reading("  CPU a click, of kernel, server and browser together", cpu_s, "{:.3f} s")

        _fill(lab.folder / "large")
        lab.open("large", "import lib", "lib.view('large')")
        lab.run_cell(0)
        started_s = time.perf_counter()
        lab.run_cell(1)
        lab.shown(".ae-said").wait_for()
        name = f"View: open {EPISODES:,} episodes in a new kernel"
        yield Reading(name, time.perf_counter() - started_s, "{:.2f} s", ("<", 2))
        lab.shown(".ae-origin").get_by_text("Rendered now").wait_for()
        yield Reading(
            "View: and its first picture, rendered on demand", time.perf_counter() - started_s, "{:.2f} s"
        )

        lab.open("review", f"import lib\nlib.review(tasks={TASK!r}, conditions='hybrid', out='played')")
        lab.run_cell(0)
        lab.shown(".ae-tile img").nth(2).wait_for()
        name = "Review: accept 15 steps, to three new pictures (median)"
        yield from clicks(name, "Accept", ".ae-buttons", 0.2)

        lab.show(f"lib.review(tasks={TASK!r}, conditions='direct', out='direct')")
        lab.button("Act").click()
        lab.settle()
        name = "Review: a move in Direct, to three new pictures (median)"
        yield from clicks(name, "Run", ".ae-buttons", 0.2)

        lab.open("played", "import lib\nlib.view('played')")
        lab.run_cell(0)
        lab.shown(".ae-tile img").nth(2).wait_for()
        name = "View: scrub to the next stored pictures (median)"
        yield from clicks(name, "▶", ".ae-scrub", 0.1)
        seconds, frames = lab.button("Play").evaluate(TIME_A_FILM)
        simulated_s = lib.load(lab.folder / "played")["simulated_s"].item()
        yield Reading("View: playing time over simulated time", seconds / simulated_s, "{:.2f}", ("<", 1.1))
        yield Reading("View: frames a second while playing", frames / seconds, "{:.0f}")

        hidden = [each for keywords in LAYOUTS for each in hidden_parts(lab, keywords)]
        yield from hidden
        yield Reading(
            "Review: parts that are off screen or cut, in any tab", len(hidden), "{:.0f}", ("==", 0)
        )


def hidden_parts(lab: Lab, keywords: dict[str, str]) -> Iterator[str]:
    """Open every tab of one suite, with each of its sections and kinds of step, and name what is hidden."""

    def visit(place: str, levels: tuple[str, ...]) -> Iterator[str]:
        buttons = lab.shown(f"{levels[0]} button").all() if levels else []
        for button in buttons:
            button.evaluate("node => node.click()")  # the pointer's click would scroll it into view
            lab.settle()
            yield from visit(f"{place} > {button.inner_text().strip()}", levels[1:])
        if not buttons:
            yield from visit(place, levels[1:]) if levels else (f"{place}: {x}" for x in lab.off_screen())

    name = "-".join(keywords.values())
    lab.show(f"lib.review(**{keywords!r}, seeds=0, out={name!r})")
    kinds = ".ae-field-sequence .ae-editor.ae-column > .widget-toggle-buttons"
    sections = ".ae-forms > .ae-form > .ae-sections"
    yield from visit(name, (".ae-tabs", sections, kinds, ".ae-field-sequence .ae-sections"))


def _children_cpu_s() -> float:
    return sum(sum(each.cpu_times()[:2]) for each in psutil.Process().children(recursive=True))


def _fill(out: Path) -> None:
    """Two real episodes, and copies of their journals under other seeds."""
    lib.run(tasks=TASK, conditions="direct,hybrid", out=out, progress=False)
    folder = RunFolder(out)
    for journal in folder.journals():
        _, *middle, _ = journal.path.read_bytes().splitlines(keepends=True)
        plan, end = journal.plan(), journal.last()
        for seed in range(1, EPISODES // 2):
            plan.identity["seed"] = end.row["seed"] = seed
            copy = folder.journal(TASK, seed, plan.identity["condition"])
            copy.path.write_bytes(b"".join([plan.as_line(), *middle, end.as_line()]))
