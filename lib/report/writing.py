"""`lib.write_report`: the tables and figures of any runs, as a page and as files for a paper."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from lib import metrics, plots
from lib.core.errors import UsageError
from lib.core.version import current_release
from lib.metrics.display import Shown
from lib.metrics.episodes import CASE, as_flags, has_repeats, prepare
from lib.plots.saving import caption_of, save
from lib.record.folder import RunFolder, run_folders
from lib.record.storage import write_atomically
from lib.record.table import load, write_csv
from lib.report.findings import findings
from lib.report.pages import html_page, latex_figure, latex_table

MAX_CONFIGURATIONS = 500  # in one suite
MAX_ALL_PAIRS = 12  # configurations in one suite, up to which every two are compared
MAX_SHOWN_CASES = 200
LEAST_CASES_FOR_A_LEAD = 6  # with fewer, even winning every pair gives p over 0.05
_PAGE = "report.html"
_ALTERED = "Forks, branches and undos"
# Each domain's own table, by a column that only its suites have.
_OWN_TABLES: dict[str, tuple[str, Callable[[pd.DataFrame], pd.DataFrame]]] = {
    "spl": ("navigation", metrics.navigation),
    "at_goal": ("rotation", metrics.rotation),
    "progress_m": ("locomotion", metrics.locomotion),
    "threshold": ("returns", metrics.returns),
    "hold": ("hold_check", metrics.hold_check),
}

type _Part = tuple[str, str, pd.DataFrame | Figure]  # a section, a file name, and a table or figure


def write_report(
    runs: str | Path | Iterable[str | Path] | pd.DataFrame,
    to: str | Path,
    *,
    compare: Sequence[str] | None = None,
    title: str = "Results",
) -> Path:
    """Write the tables and figures of any runs as one HTML page, and as files for a paper.

    Args:
        runs: Folders of runs or sweeps, CSV files, or an episode table. The report names the version of the
            package that wrote each run folder.
        to: A new folder, or that of an earlier report. It gets report.html, tables/ and figures/.
        compare: The names of two configurations to set side by side on every case.
        title: The heading of the page.

    Returns:
        The path of report.html.
    """
    if isinstance(runs, pd.DataFrame):
        table, sources = runs, [runs.attrs["out"]] if "out" in runs.attrs else []
    else:
        sources = [runs] if isinstance(runs, str | os.PathLike) else list(runs)
        table = load(sources)
    folder = Path(to).expanduser()
    table, altered = _whole_and_altered(table)
    rows = prepare(table)
    counts = rows.groupby("suite")["configuration"].nunique()
    if counts.empty or counts.max() > MAX_CONFIGURATIONS:
        raise UsageError(
            f"A report takes 1 to {MAX_CONFIGURATIONS} configurations a suite; got {max([0, *counts])}."
        )
    if compare is not None and (isinstance(compare, str) or len(compare) != 2):
        raise UsageError(f"compare takes two of: {'; '.join(rows['configuration'].unique())}.")
    if folder.is_file() or (any(folder.glob("*")) and not (folder / _PAGE).exists()):
        raise UsageError(f"{folder} holds something other than a report. Choose a new folder.")
    by_suite = table
    if (merged := _merged_if_thin(table, rows)) is not None:
        table, rows = merged, prepare(merged)
        compare = compare and _renamed(compare, rows)
    # Everything that can fail is done before an earlier report is replaced.
    with warnings.catch_warnings(action="ignore", category=metrics.EmptyResultWarning):  # captions say it
        pairs = metrics.paired(table) if _is_small(rows) else metrics.against_best(table)
        drops = metrics.drops(table) if len(pairs) > 1 else None
        answer = findings(table, pairs, drops)
        parts = [*_parts(table, by_suite, pairs, drops, compare)]
        if len(altered):
            parts.append((_ALTERED, "altered_success", metrics.success(altered)))
            parts.append((_ALTERED, "altered_cost", metrics.cost(altered).query("per == 'total'")))
        parts.append(("Versions", "versions", _versions(sources)))

    for kind in ("tables", "figures"):
        (folder / kind).mkdir(parents=True, exist_ok=True)
    (folder / _PAGE).touch()
    for stale in (f"{kind}/report_*" for kind in ("tables", "figures")):
        for path in folder.glob(stale):
            path.unlink()
    sections: dict[str, list[Shown | bytes]] = {}
    for section, name, part in parts:
        if isinstance(part, Figure):
            shown: Shown | bytes = _write_figure(part, folder / "figures", f"report_{name}")
        else:
            shown = _write_table(part, folder / "tables", f"report_{name}")
        sections.setdefault(section, []).append(shown)
    scope = f"{len(rows):,} episodes of {', '.join(counts.index)}".removesuffix(" of ") + "."
    scope += f" {len(altered):,} more are not comparable, and are only under “{_ALTERED}”." * bool(
        len(altered)
    )
    page = html_page(title, [*answer, scope], metrics.caption(table), sections)
    write_atomically(folder / _PAGE, page.encode())
    return folder / _PAGE


def _whole_and_altered(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Set apart the episodes that are not comparable, unless there are no others."""
    is_altered = as_flags(table.reindex(columns=["comparable"])["comparable"]).eq(False).fillna(False)
    is_altered = is_altered.to_numpy(bool) & (not is_altered.all())
    return table[~is_altered], table[is_altered]


def _merged_if_thin(table: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame | None:
    """Return the suites as one if most have too few cases to establish anything, as in the benchmark."""
    cases = rows.drop_duplicates(["suite", *CASE]).groupby("suite").size()
    if len(cases) < 2 or cases.median() >= LEAST_CASES_FOR_A_LEAD:
        return None
    try:
        merged = metrics.all_suites(table.assign(name_in_suite=metrics.configuration_names(table)))
    except UsageError:  # the operators did not meet the suites in the same way
        return None
    suites_run = merged.groupby(metrics.configuration_names(merged))["group"].nunique()
    return merged if suites_run.max() == len(cases) else None


def _renamed(compare: Sequence[str], merged_rows: pd.DataFrame) -> list[str] | None:
    """Return what two configurations are called once the suites are merged, or None if they become one."""
    names = dict(zip(merged_rows["name_in_suite"], merged_rows["configuration"], strict=True))
    a, b = (names.get(each, each) for each in compare)
    return None if a == b else [a, b]


def _versions(sources: Sequence[str | Path]) -> pd.DataFrame:
    """The version and commit of the package that wrote each run, and of the one that writes the report."""
    unknown = {"version": "unknown", "commit": "unknown"}
    records = [] if sources else [{"what": "the episode table"} | unknown]
    for path in (Path(each).expanduser().resolve() for each in sources):
        folders = [RunFolder(path)] if (path / "run.json").is_file() else run_folders(path)
        if not folders:
            records.append({"what": path.name} | unknown)
        for run in folders:
            name = run.path.relative_to(path.parent).as_posix()
            records += [{"what": name, **each} for each in run.manifest()["written_by"]]
    records.append({"what": "this report", **current_release()})
    result = pd.DataFrame(records, columns=["what", *unknown]).fillna("").replace("", "unknown")
    result.attrs["caption"] = (
        "The version and commit of Astra Embodied that wrote each run and this report. Only a run folder "
        "records them."
    )
    return result


def _write_table(table: pd.DataFrame, folder: Path, name: str) -> Shown:
    write_csv(table, folder / f"{name}.csv")
    shown = metrics.show(table.head(MAX_SHOWN_CASES) if "solved_by" in table else table)
    if len(shown.cells) < len(table):
        shown = Shown(
            shown.cells,
            f"The first {len(shown.cells)} of {len(table):,}; {name}.csv has all. {shown.caption}",
        )
    write_atomically(folder / f"{name}.tex", latex_table(shown, name).encode())
    return shown


def _write_figure(figure: Figure, folder: Path, name: str) -> bytes:
    write_atomically(folder / f"{name}.tex", latex_figure(caption_of(figure), name).encode())
    return save(figure, folder, name)[0].read_bytes()


def _is_small(rows: pd.DataFrame) -> bool:
    """Return whether there are few enough configurations to compare every two."""
    return bool(rows[rows["comparable"]].groupby("suite")["configuration"].nunique().le(MAX_ALL_PAIRS).all())


def _parts(
    table: pd.DataFrame,
    by_suite: pd.DataFrame,
    pairs: pd.DataFrame,
    drops: pd.DataFrame | None,
    compare: Sequence[str] | None,
) -> Iterator[_Part]:
    """The tables and figures of a report, leaving out those for which the episodes have no data.

    `by_suite` is `table` as it was before any merging of its suites.
    """
    rows = prepare(table)

    def having(column: str, blank: tuple[object, ...] = (0, ""), table: pd.DataFrame = table) -> pd.DataFrame:
        """The episodes of the suites in which a column has any value that is not blank."""
        values = table.reindex(columns=[column])[column]
        has = (values.notna() & ~values.isin(blank)).to_numpy()
        return (
            table[table["suite"].isin(table["suite"][has])]
            if "suite" in table
            else table[[has.any()] * len(table)]
        )

    yield "Success", "success", plots.success_overall(table)
    yield "Success", "success", metrics.success(table)
    if has_repeats(rows):
        yield "Repeats", "repeats", plots.repeats(table)
        yield "Repeats", "repeats", metrics.repeats(table)
    if len(grouped := having("group")):
        yield "Success", "groups", metrics.success(grouped, by="group")
        if table is by_suite and _is_small(rows) and len(by_group := metrics.paired(grouped, by="group")):
            yield "Success", "pairs_by_group", by_group
    if drops is not None and len(drops):
        yield "One keyword at a time", "drops", plots.drops(table)
        yield "One keyword at a time", "drops", drops
    if not _is_small(rows):
        yield "Pairs", "pairs", pairs
    elif len(pairs):
        yield "Pairs", "pairs", pairs
        yield "Pairs", "pairs", plots.paired_outcomes(table)
        yield "Pairs", "across_tasks", metrics.across_tasks(table)
        yield "Pairs", "across_tasks", plots.leads_across_tasks(table)
        compare = compare or (list(pairs.loc[0, ["a", "b"]]) if len(pairs) == 1 else None)
    elif len(rows.drop_duplicates(["suite", "configuration"])) > 1:
        yield "Pairs", "pairs", pairs  # its caption says why it is empty
    if compare:
        yield "Case by case", "cases", metrics.cases(table, *compare)
    yield "By task", "success_by_task", plots.success_by_task(table)
    if rows["score"].between(0, 100, inclusive="neither").any():
        yield "By task", "score_by_task", plots.score_by_task(table)
    yield "By task", "success_by_task", metrics.success(table, by="task")
    for column, (name, summary) in _OWN_TABLES.items():
        if len(measured := having(column, ("",), by_suite)):
            yield "Measures of a domain", name, summary(measured)
    if len(reviewed := having("operator_steps")):
        yield "Who did the work", "steps", metrics.steps(reviewed)
        yield "Who did the work", "steps", plots.step_shares(reviewed)
    if len(rewritten := having("rewritten_proposals")):
        yield "Who did the work", "rewrites", metrics.rewrites(rewritten)
    if len(ended := having("end")):
        yield "Ends and conduct", "ends", metrics.ends(ended)
        yield "Ends and conduct", "conduct", metrics.conduct(ended)
    if len(paid := having("usd")):
        yield "Cost", "cost", metrics.cost(paid)
        yield "Cost", "success_against_cost", plots.success_against_cost(paid)
