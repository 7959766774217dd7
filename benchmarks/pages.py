"""The marked sections of the docs. Their tables are also the record of what was last measured."""

import re

from benchmarks.measuring import DOCS

PAGE = "benchmarks.md"


def write(page, section, text):
    before, _, after = _split(page, section)
    (DOCS / page).write_text(f"{before}<!-- {section} -->\n{text}\n<!-- /{section} -->{after}")


def stored_rows(section):
    """What `table` was given for a section of the benchmarks' page, less its empty columns."""
    lines = re.findall(r"^\|(.*)\|$", _split(PAGE, section)[1], re.MULTILINE)
    cells = [[cell.strip() for cell in line.split("|")] for line in lines]
    return [dict(zip(cells[0], row, strict=True)) for row in cells[2:]]


def number(cell):
    """The first number in a cell."""
    return float(re.search(r"-?\d[\d,.]*(e[-+]\d+)?", cell)[0].replace(",", ""))


def _split(page, section):
    return re.split(f"<!-- /?{section} -->", (DOCS / page).read_text())
