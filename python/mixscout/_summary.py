"""The layout of `summary()`: plain text, and HTML in notebooks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from html import escape
from textwrap import wrap
from typing import Any, NamedTuple

import numpy as np

_LINE_WIDTH = 100
_MOST_LISTED = 10


class Section(NamedTuple):
    """A titled table. The first column names the rows."""

    title: str
    header: Sequence[Any]
    rows: Sequence[Sequence[Any]]
    #: Whether the last column is words, and so set to the left.
    ends_in_prose: bool = False


class Summary(str):
    """The description of a fitted model: a string, which notebooks show as tables."""

    _html: str

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return self._html


def listed(items: Any) -> str:
    """Return the first few items, and the number of the others."""
    n_more = len(items) - _MOST_LISTED
    return ", ".join(map(str, items[:_MOST_LISTED])) + f" and {n_more} more" * (n_more > 0)


def shortened(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def summarise(
    title: str, facts: Mapping[str, Any], sections: Sequence[Section], doubts: Sequence[str] = ()
) -> Summary:
    """Lay out a title, the facts that are not None, any doubts, and the tables that have rows."""
    lines = [(name, _cell(value)) for name, value in facts.items() if value is not None]
    tables = [
        (
            section,
            [[_cell(value) for value in row] for row in (section.header, *section.rows)],
        )
        for section in sections
        if len(section.rows) > 0
    ]
    width = max(len(name) for name, _ in lines)
    text = [title, *(f"  {name:<{width}}  {value}" for name, value in lines)]
    html = [f"<h4>{escape(title)}</h4><table>", *map(_html_row, lines), "</table>"]
    if sentences := list(map(_cell, doubts)):
        text += ["", "In doubt"]
        for sentence in sentences:
            text += wrap(sentence, _LINE_WIDTH, initial_indent="  - ", subsequent_indent="    ")
        html += ["<h5>In doubt</h5><ul>", *(f"<li>{escape(s)}</li>" for s in sentences), "</ul>"]
    for section, (header, *rows) in tables:
        text += ["", section.title, *_text_table([header, *rows], section.ends_in_prose)]
        html += [f"<table><caption>{escape(section.title)}</caption>", _html_row(header, "th")]
        html += [*map(_html_row, rows), "</table>"]
    summary = Summary("\n".join(text))
    # The classes keep MathJax from reading a $ in a name as mathematics.
    summary._html = '<div class="tex2jax_ignore mathjax_ignore">' + "".join(html) + "</div>"
    return summary


def _cell(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return f"{value:.0f}" if 1e5 <= abs(float(value)) < 1e12 else f"{value:.5g}"
    # A line break or terminal code in a name is shown, not obeyed.
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(value))


def _html_row(cells: Sequence[str], tag: str = "td") -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"


def _text_table(rows: list[list[str]], ends_in_prose: bool) -> list[str]:
    """Align the columns. Those that pass the line width continue in another block below."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    blocks: list[list[int]] = [[]]
    for column in range(1, len(widths)):
        is_prose = ends_in_prose and column == len(widths) - 1
        width = sum(widths[i] + 2 for i in (0, *blocks[-1], column))
        if blocks[-1] and width > _LINE_WIDTH and not is_prose:
            blocks.append([])
        blocks[-1].append(column)
    lines = []
    for block in blocks:
        for row in rows:
            cells = [row[0].ljust(widths[0]), *(row[i].rjust(widths[i]) for i in block)]
            if ends_in_prose and block is blocks[-1]:
                cells[-1] = row[-1]
            lines.append(("  " + "  ".join(cells)).rstrip())
        lines.append("")
    return lines[:-1]
