"""Markdown tables that also line up as plain text."""

import re
from collections.abc import Sequence


def code(text: str) -> str:
    """Text that stays text in a table, whatever it holds.

    >>> print(code("a|`b`"))
    `` a\\|`b` ``
    """
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    space = " " * (len(fence) > 1)
    return fence + space + " ".join(text.split()).replace("|", "\\|") + space + fence


def table(rows: Sequence[dict[str, str]]) -> str:
    """The keys are the header. A column that is empty throughout is left out."""
    names = [name for name in rows[0] if any(row[name] for row in rows)]
    widths = [max(len(name), *(len(row[name]) for row in rows)) for name in names]
    lines = [names, ["-" * width for width in widths], *([row[n] for n in names] for row in rows)]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
