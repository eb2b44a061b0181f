"""The layout of `summary()`: plain text, and HTML in notebooks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any, NamedTuple

import numpy as np

_LINE_WIDTH = 100


class Section(NamedTuple):
    """A titled table. The first column names the rows."""

    title: str
    header: Sequence[Any]
    rows: Sequence[Sequence[Any]]


class Summary(str):
    """The description of a fitted model: a string, which notebooks show as tables."""

    _html: str

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return self._html


def summarise(title: str, facts: Mapping[str, Any], sections: Sequence[Section]) -> Summary:
    """Lay out a title, one line for each fact that is not None, and the tables that have rows."""
    lines = [(name, _cell(value)) for name, value in facts.items() if value is not None]
    tables = [
        (
            section.title,
            [[_cell(value) for value in row] for row in (section.header, *section.rows)],
        )
        for section in sections
        if len(section.rows) > 0
    ]
    width = max(len(name) for name, _ in lines)
    text = [title, *(f"  {name:<{width}}  {value}" for name, value in lines)]
    html = [f"<h4>{escape(title)}</h4><table>", *map(_html_row, lines), "</table>"]
    for heading, (header, *rows) in tables:
        text += ["", heading, *_text_table([header, *rows])]
        html += [f"<table><caption>{escape(heading)}</caption>", _html_row(header, "th")]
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


def _text_table(rows: list[list[str]]) -> list[str]:
    """Align the columns. Those that pass the line width continue in another block below."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    blocks: list[list[int]] = [[]]
    for column in range(1, len(widths)):
        if blocks[-1] and sum(widths[i] + 2 for i in (0, *blocks[-1], column)) > _LINE_WIDTH:
            blocks.append([])
        blocks[-1].append(column)
    lines = []
    for block in blocks:
        for row in rows:
            cells = [row[0].ljust(widths[0]), *(row[i].rjust(widths[i]) for i in block)]
            lines.append("  " + "  ".join(cells))
        lines.append("")
    return lines[:-1]
