"""Tables and figures as one HTML page, and tables as LaTeX."""

import base64
import html
import textwrap
from collections.abc import Iterable, Mapping
from itertools import repeat

import pandas as pd

from lib.core.typed import valid_text
from lib.metrics.display import Shown
from lib.report.terms import TERMS

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #262626; max-width: 60em; margin: 2em auto }
body { padding: 0 12px; overflow-wrap: break-word }
table { border-collapse: collapse; font-size: 12px; font-variant-numeric: tabular-nums; margin-bottom: 1em }
th, td { padding: 0.25em 5px; text-align: right; border-bottom: 1px solid #ddd } th { vertical-align: bottom }
td.number { white-space: nowrap } .text, .long { text-align: left }
.long { overflow-wrap: anywhere; min-width: 10em }
.caption, summary { font-size: 0.85em; color: #595959 } details { margin: 1em 0 } summary { cursor: pointer }
dl { display: grid; grid-template-columns: auto 1fr; gap: 0.2em 1em; font-size: 0.9em } dd { margin: 0 }
h2 { margin-top: 2em } img { max-width: 100% } nav a { margin-right: 1em; white-space: nowrap }
"""
_HEADING_CHARACTERS, _CELL_CHARACTERS = 10, 26
# A table must fit a window 800 px wide, in the widest of the usual fonts.
_TABLE_PX, _CHARACTER_PX, _PADDING_PX = 770, 7.7, 10
_LONG_CHARACTERS = 16  # longer text may be broken, down to about this width
_MOST_OPEN_ROWS = 15
_KEY_COLUMNS = ("suite", "configuration", "A", "B", "task", "seed", "group", "axis", "level", "per")
_SHRINK_TO_LINE = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
_LATEX = str.maketrans(
    {symbol: f"\\{symbol}" for symbol in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"}
    | {"†": r"\dag{}", "‡": r"\ddag{}", "\n": " ", "\r": " "}
)


def html_page(
    title: str, answer: Iterable[str], caveats: str, sections: Mapping[str, list[Shown | bytes]]
) -> str:
    """Return a page that needs no other file. Each section lists tables, and figures as PNG bytes.

    It opens with the paragraphs of `answer` and the `caveats`, which the tables' captions then leave out.
    """
    links = "".join(f'<a href="#s{at}">{html.escape(name)}</a> ' for at, name in enumerate(sections))
    opening = "".join(f"<p>{html.escape(text)}</p>" for text in (*answer, caveats) if text)
    terms = "".join(f"<dt><b>{term}</b></dt><dd>{html.escape(text)}</dd>" for term, text in TERMS.items())
    body = [f"<h1>{html.escape(title)}</h1>{opening}<dl>{terms}</dl><nav>{links}</nav>"]
    for at, (name, parts) in enumerate(sections.items()):
        body.append(f'<h2 id="s{at}">{html.escape(name)}</h2>')
        body += [
            _html_table(part, caveats) if isinstance(part, Shown) else _image(part, name) for part in parts
        ]
    head = f'<meta charset="utf-8"><title>{html.escape(title)}</title><style>{_STYLE}</style>'
    return valid_text(
        f'<!doctype html><html lang="en"><head>{head}</head><body>{"".join(body)}</body></html>'
    )


def _html_table(table: Shown, caveats: str) -> str:
    """Return a table that fits a narrow window. A long one is folded, and opens on a click."""
    cells, caption = _without_lone_suite(table)
    caption = caption.replace(caveats, "").strip()
    if cells.empty:
        return f'<p class="caption">{html.escape(caption)}</p>'
    if zeros := [name for name in cells if name not in _KEY_COLUMNS and set(cells[name]) == {"0"}]:
        cells, caption = cells.drop(columns=zeros), f"{caption} In every row 0: {', '.join(zeros)}."
    text = "".join(map(_html_block, _narrow_parts(cells))) + f'<p class="caption">{html.escape(caption)}</p>'
    if len(cells) <= _MOST_OPEN_ROWS:
        return text
    headings = html.escape(", ".join(cells.columns))
    return f"<details><summary>A table of {len(cells):,} rows: {headings}</summary>{text}</details>"


def _html_block(cells: pd.DataFrame) -> str:
    kinds = [_kind(column) for _, column in cells.items()]

    def row(tag: str, texts: Iterable[str]) -> str:
        both = zip(map(html.escape, texts), kinds, strict=True)
        return "<tr>" + "".join(f'<{tag} class="{kind}">{text}</{tag}>' for text, kind in both) + "</tr>"

    return f"<table>{row('th', cells.columns)}{''.join(row('td', each) for each in cells.to_numpy())}</table>"


def _kind(column: pd.Series) -> str:
    """Return a column's CSS class, which says how its cells may wrap."""
    if _is_number(column):
        return "number"
    return "long" if column.str.len().max() > _LONG_CHARACTERS else "text"


def _narrow_parts(cells: pd.DataFrame) -> list[pd.DataFrame]:
    """Split a table that is too wide into several, each with the columns that name its rows.

    It fills them from the right, so that a difference stays beside its interval and its p.
    """

    def least_px(name: str, column: pd.Series) -> float:
        characters = _LONG_CHARACTERS if _kind(column) == "long" else column.str.len().max()
        return _CHARACTER_PX * max(characters, *map(len, name.split())) + _PADDING_PX

    widths_px = [least_px(str(name), column) for name, column in cells.items()]
    keys = [at for at, name in enumerate(cells) if name in _KEY_COLUMNS] or [0]
    parts: list[list[int]] = [[]]
    for at in (at for at in reversed(range(len(widths_px))) if at not in keys):
        if parts[0] and sum(widths_px[each] for each in (*keys, *parts[0], at)) > _TABLE_PX:
            # An interval goes with the estimate on its left.
            parts.insert(0, [parts[0].pop()] if parts[0][1:] and "interval" in cells.columns[at + 1] else [])
        parts[0].append(at)
    return [cells.iloc[:, sorted([*keys, *part])] for part in parts]


def _without_lone_suite(table: Shown) -> tuple[pd.DataFrame, str]:
    """Return a table's cells and caption. If all rows are of one suite, only the caption names it."""
    cells, caption = table.cells, table.caption
    if "suite" in cells and cells["suite"].nunique() == 1:
        return cells.drop(columns="suite"), f"{cells['suite'].iloc[0]}: {caption}".removeprefix(": ")
    return cells, caption


def _is_number(column: pd.Series) -> bool:
    return bool(column.str.fullmatch(r"[-+<$\d.,% ]*(?:to [-+\d.%]+)?").all())


def _image(png: bytes, section: str) -> str:
    source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    return f'<p><img alt="A figure: {html.escape(section)}" width="880" src="{source}"></p>'


def latex_table(table: Shown, name: str) -> str:
    """Return a LaTeX table for a document with booktabs and graphicx. It shrinks to the line if too wide."""
    cells, caption = _without_lone_suite(table)
    sides = ["r" if _is_number(column) else "l" for _, column in cells.items()]

    def row(texts: Iterable[object], characters: int) -> str:
        return " & ".join(map(_cell, texts, sides, repeat(characters))) + r" \\"

    lines = [
        r"\begin{table}",
        r"\centering\small\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{caption.translate(_LATEX)}}}\label{{tab:{name}}}\smallskip",
        _SHRINK_TO_LINE,
        rf"\begin{{tabular}}{{{''.join(sides)}}}",
        *(r"\toprule", row(cells.columns, _HEADING_CHARACTERS), r"\midrule"),
        *(row(texts, _CELL_CHARACTERS) for texts in cells.to_numpy()),
        *(r"\bottomrule", r"\end{tabular}}", r"\end{table}"),
    ]
    return valid_text("\n".join(lines)) + "\n"


def latex_figure(caption: str, name: str) -> str:
    """Return a LaTeX figure with its caption, for a document with graphicx that lies beside figures/."""
    lines = [
        r"\begin{figure}",
        r"\centering",
        _SHRINK_TO_LINE,
        rf"\includegraphics{{figures/{name}.pdf}}}}",
        rf"\caption{{{caption.translate(_LATEX)}}}\label{{fig:{name}}}",
        r"\end{figure}",
    ]
    return valid_text("\n".join(lines)) + "\n"


def _cell(text: object, side: str, characters: int) -> str:
    """Return the LaTeX for one table cell. Long text is wrapped, so that the table need not shrink."""
    lines = [line.translate(_LATEX) for line in textwrap.wrap(str(text), characters, break_long_words=False)]
    stacked = r"\\".join(lines)
    return rf"\begin{{tabular}}[t]{{@{{}}{side}@{{}}}}{stacked}\end{{tabular}}" if len(lines) > 1 else stacked
