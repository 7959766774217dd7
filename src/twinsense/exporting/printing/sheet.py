"""`Sheet`: a program with all that its file says about it, in any language."""

import dataclasses
import re
import textwrap
import unicodedata

from twinsense.exporting.program import Precision, Program
from twinsense.exporting.values import Input
from twinsense.formats.records import Array

SIGNATURE = "Exported by twinsense"
TOLERANCE = 1e-3  # of the self-test, as a share of a continuous action's range
LONGEST_NAME = 48  # of an identifier

FAULT = (
    "Set for this step if a reading in use is NaN, infinite, absurdly large or not one of its "
    "choices. Its last good reading stands in for it, or before there is one, a typical reading. "
    "Also set by a mask that allows nothing, and by bounds or a guide that make no sense."
)
FAMILIARITY = "From 0 to 1: near 0 where the agent has had no experience, and 0 for a bad reading."


@dataclasses.dataclass(frozen=True)
class Signal:
    """A sensor, or an element of the action."""

    index: int
    name: str  # the user's own text
    meaning: str

    def __str__(self) -> str:
        named = self.name != str(self.index)
        return f"{quoted(self.name)}: {self.meaning}" if named else self.meaning


@dataclasses.dataclass(frozen=True, kw_only=True)
class Sheet:
    """The examples are successive steps from a fresh start, under the names of `Program.run`."""

    name: str  # an identifier
    program: Program
    precision: Precision
    title: str
    warnings: list[str]
    width: int  # of an observation
    sensors: list[Signal]  # those in use
    actions: list[Signal]
    examples: dict[str, Array]  # each is (steps, ...)
    tolerances: Array  # (elements,)

    @property
    def steps(self) -> int:
        """How many examples there are."""
        return len(self.examples["action"])

    @property
    def required(self) -> list[Input]:
        """The extras that cannot be left out."""
        return [extra for extra in self.program.extras if extra.default is None]

    def head(self, usage: list[str], entries: list[tuple[str, str]]) -> list[str]:
        """Lines for a comment: paragraphs, then what each input and output is."""
        unread = self.width - len(self.sensors)
        reads = f"It reads {len(self.sensors)} of {self.width} sensors, in the plant's own units"
        reads += f"; the other {unread} can hold anything." if unread else "."
        warnings = [f"WARNING: {warning}" for warning in self.warnings]
        lines = []
        for paragraph in (f"{SIGNATURE} {self.title}", *warnings, reads, *usage):
            lines += [*textwrap.wrap(paragraph, 96), ""]
        column = min(max(len(label) for label, _ in entries), 30) + 2
        for label, meaning in entries:
            first = f"{label}  ".ljust(column)
            lines += textwrap.wrap(
                meaning, 96, initial_indent=first, subsequent_indent=" " * column
            )
        return lines


def quoted(name: str) -> str:
    r"""A user's text, such that it can neither end a comment nor start another.

    >>> print(quoted("flow */ (*\n"), quoted("°C (m/s)"))
    'flow \x2a/ (\x2a\n' '°C (m/s)'
    """
    dangers = r"(?<=[/(])\*|\*(?=[/)])|\?(?=\?)|[{}]|/(?=/)"
    return re.sub(dangers, lambda found: f"\\x{ord(found[0]):02x}", repr(name))


def identifier(name: str) -> str:
    """The letters and digits of a user's text, joined by single underscores. It may be empty.

    >>> identifier("Température (°C) */")
    'Temperature_C'
    """
    bare = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    return "_".join(re.findall("[A-Za-z0-9]+", bare))[:LONGEST_NAME].rstrip("_")
