"""The marked sections of the docs. Their tables are also the record of what was last measured."""

import re

from benchmarks.measuring import DOCS

PAGE = "benchmarks.md"


def write(page, section, text):
    before, _, after = _split(page, section)
    (DOCS / page).write_text(f"{before}<!-- {section} -->\n{text}\n<!-- /{section} -->{after}")


def stored_tables(section, page=PAGE):
    """What `table` was given for each table of a section, less its empty columns."""
    tables = re.findall(r"(?:^\|.*\|\n)+", _split(page, section)[1], re.MULTILINE)
    return [_rows(text) for text in tables]


def stored_rows(section, page=PAGE):
    """Those of all its tables."""
    return [row for rows in stored_tables(section, page) for row in rows]


def number(cell):
    """The first number in a cell."""
    return float(re.search(r"-?\d[\d,.]*(e[-+]\d+)?", cell)[0].replace(",", ""))


def _split(page, section):
    return re.split(f"<!-- /?{section} -->", (DOCS / page).read_text())


def _rows(text):
    cells = [[cell.strip() for cell in line[1:-1].split("|")] for line in text.splitlines()]
    return [dict(zip(cells[0], row, strict=True)) for row in cells[2:]]
