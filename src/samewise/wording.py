"""Put numbers and users' text into words, for a terminal or a notebook. It imports nothing heavy."""

import re
from collections.abc import Iterable, Sequence
from html import escape
from typing import TextIO

# Control codes, line separators, and the marks that reverse the direction of text.
NOT_TEXT = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
NO_MATHS = "tex2jax_ignore mathjax_ignore"  # without these classes, Jupyter typesets text between two $


def percent(share: float) -> str:
    """Format a share, with more decimals near the ends, so that only certainty reads as 0% or 100%."""
    gap = min(share, 1 - share)
    if 0 < gap < 0.00005:
        return "under 0.01%" if share < 0.5 else "over 99.99%"
    digits = f"{100 * share:.{1 if gap >= 0.001 else 2}f}"
    return digits.rstrip("0").rstrip(".") + "%"


def points(odds: float) -> str:
    """Format log-odds with a sign and one decimal."""
    return f"{odds:+.1f}" if round(odds, 1) else "0.0"


def counted(number: int, singular: str, plural: str | None = None) -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"


def printable(text: str) -> str:
    """Return the text with its control codes spelled out, so that a terminal does not obey them."""
    return NOT_TEXT.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def say(*lines: str, file: TextIO | None = None) -> None:
    """Print each line, made `printable`."""
    for line in lines:
        print(printable(line), file=file, flush=True)


def notebook_html(sentences: Iterable[str], table: Sequence[Sequence[str]] = ()) -> str:
    """Return sentences, the first in bold, above a table whose first row is its header. All is escaped."""

    def row(tag: str, cells: Sequence[str]) -> str:
        return "".join(f'<{tag} style="text-align: left">{escape(cell)}</{tag}>' for cell in cells)

    first, *rest = map(escape, sentences)
    html = "<br>".join([f"<b>{first}</b>", *rest])
    if table:
        body = "".join(f"<tr>{row('td', cells)}</tr>" for cells in table[1:])
        html += f"<table><thead><tr>{row('th', table[0])}</tr></thead><tbody>{body}</tbody></table>"
    return f'<div class="{NO_MATHS}">{html}</div>'
