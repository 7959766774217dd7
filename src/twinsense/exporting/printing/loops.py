"""Values as assignments inside counted loops, for any language that has those."""

import contextlib
import math
import re
import textwrap
from collections.abc import Iterable, Iterator
from typing import ClassVar, NamedTuple

from twinsense.exporting.program import Precision, shape
from twinsense.exporting.values import (
    Apply,
    Axis,
    Constant,
    Counter,
    Fold,
    Input,
    Joined,
    Kept,
    Kind,
    Local,
    Lookup,
    Value,
)
from twinsense.formats.records import Array

WIDTH, INDENT = 100, "    "
# How tightly each operator binds. Comparisons and logic are always put in brackets.
LOOSE, SUM, PRODUCT, TIGHT = range(4)
BINDING = {"add": SUM, "subtract": SUM, "multiply": PRODUCT, "divide": PRODUCT, "modulo": PRODUCT}


class Text(NamedTuple):
    """An expression."""

    code: str
    binding: int = TIGHT

    def within(self, binding: int) -> str:
        """As an operand that must bind at least this tightly."""
        return self.code if self.binding >= binding else f"({self.code})"


Places = dict[Axis, Text]  # where the program is along each axis


class Loops:
    """Writes the statements of one routine. A language fills in how each is spelled."""

    OPERATORS: ClassVar[dict[str, str]]  # any other function goes to `call`
    ASSIGNMENT: ClassVar[str]
    INCREMENT: ClassVar[str]
    LOOP: ClassVar[tuple[str, str]]  # its first and last lines

    def __init__(self, precision: Precision) -> None:
        self.precision = precision
        self.lines: list[str] = []
        self.tables: dict[str, Constant] = {}
        self._open: list[Axis] = []  # the loops that it is inside
        self._names: set[str] = set()
        self._arrays: dict[Value, str] = {}
        self._locals: dict[tuple[Value, tuple[Text, ...]], Text] = {}

    def spell(self, number: Array, kind: Kind) -> str:
        """A number that is already of the program's own type."""
        raise NotImplementedError

    def call(self, function: str, kind: Kind, operands: list[Text]) -> Text:
        """A function that is no operator, with a result of this kind."""
        raise NotImplementedError

    def declare(self, name: str, kind: Kind, size: int | None, start: str = "") -> None:
        """A variable and what it starts as, or with a size an array."""
        raise NotImplementedError

    def element(self, value: Value, name: str, index: str) -> Text:
        """One element of an array."""
        return Text(f"{name}[{index}]")

    def numbers(self, data: Array, kind: Kind) -> list[str]:
        """A table's elements, in order."""
        return [self.spell(number, kind) for number in self.precision.cast(data, kind).flat]

    def say(self, line: str) -> None:
        """Add a statement."""
        self.lines += wrapped(line, 1 + len(self._open), hanging=2)

    def prepare(self, values: Iterable[Value]) -> None:
        """Work out every array that these need."""
        seen = set(self._arrays)
        for each in [part for value in values for part in value.walk(seen)]:
            if isinstance(each, Kept | Joined):
                self._keep(each)

    def write(self, name: str, value: Value, axes: tuple[Axis, ...], first: int = 0) -> None:
        """Assign a prepared value to a variable, or to an array from this element on."""
        with self._loops(axes, {}, value) as places:
            self._assign(self._target(name, axes, places, first), self._text(value, places))

    def _keep(self, value: Value) -> None:
        name, axes, content = self._fresh(value.name), value.axes, value.parts[0]
        self.lines += [""] * bool(self.lines)
        self.declare(name, value.kind, math.prod(shape(axes)) if axes else None)
        if isinstance(value, Joined):
            first = 0
            for part, axis in zip(value.parts, value.along, strict=True):
                self.write(name, part, (axis,), first)
                first += axis.size
        elif isinstance(content, Fold):  # with its own axes innermost, a compiler can vectorise it
            self.write(name, content.parts[1], axes)
            with self._loops(content.over + axes, {}, content.parts[0]) as places:
                self._accumulate(self._target(name, axes, places), content, places)
        else:
            self.write(name, content, axes)
        self._arrays[value] = name

    def _text(self, value: Value, places: Places) -> Text:
        match value:
            case Constant() if not value.axes:
                (number,) = self.numbers(value.data, value.kind)
                return Text(number, SUM if number.startswith("-") else TIGHT)
            case Counter():
                return places[value.axes[0]]
            case Apply():
                operands = [self._text(part, places) for part in value.parts]
                return self._apply(value.function, value.kind, operands)
            case Lookup():
                source, index = value.parts
                return self._text(source, places | {value.axis: self._text(index, places)})
            case Local() | Fold():
                return self._local(value, places)
        if value not in self._arrays:
            is_given = isinstance(value, Input)
            self._arrays[value] = value.name if is_given else self._fresh(value.name)
        name = self._arrays[value]
        if isinstance(value, Constant):
            self.tables[name] = value
        return self.element(value, name, _index(value.axes, places)) if value.axes else Text(name)

    def _apply(self, function: str, kind: Kind, operands: list[Text]) -> Text:
        if function not in self.OPERATORS:
            return self.call(function, kind, operands)
        (left, right), binding = operands, BINDING.get(function, LOOSE)
        sides = left.within(max(binding, SUM)), right.within(binding + 1)
        return Text(f" {self.OPERATORS[function]} ".join(sides), binding)

    def _local(self, value: Value, places: Places) -> Text:
        key = value, tuple(places[axis] for axis in value.axes)
        if key not in self._locals:
            name = self._fresh(value.name or "total")
            content = value.parts[0] if isinstance(value, Local) else value
            start = content.parts[1] if isinstance(content, Fold) else content
            self.declare(name, value.kind, None, self._text(start, places).code)
            if isinstance(content, Fold):
                with self._loops(content.over, places, content.parts[0]) as inner:
                    self._accumulate(name, content, inner)
            self._locals[key] = Text(name)
        return self._locals[key]

    def _accumulate(self, target: str, fold: Fold, places: Places) -> None:
        term = self._text(fold.parts[0], places)
        if fold.function == "add":
            self.say(self.INCREMENT.format(target, term.within(PRODUCT)))
        else:
            self._assign(target, self._apply(fold.function, fold.kind, [Text(target), term]))

    def _assign(self, target: str, text: Text) -> None:
        self.say(self.ASSIGNMENT.format(target, text.code))

    def _target(self, name: str, axes: tuple[Axis, ...], places: Places, first: int = 0) -> str:
        return f"{name}[{_index(axes, places, first)}]" if axes else name

    @contextlib.contextmanager
    def _loops(self, axes: tuple[Axis, ...], places: Places, body: Value) -> Iterator[Places]:
        outside, depth, places = dict(self._locals), len(self._open), dict(places)
        for at, axis in enumerate(axes):
            if axis.size == 1:
                places[axis] = Text("0")
                continue
            self._hoist(body, {each: places[each] for each in places if each not in axes[at:]})
            outside = dict(self._locals) if len(self._open) == depth else outside
            name = axis.name + "_again" * sum(each.name == axis.name for each in self._open)
            self.open(Axis(name, axis.size))
            places[axis] = Text(name)
            self._open.append(axis)
        yield places
        while len(self._open) > depth:
            self._open.pop()
            self.say(self.LOOP[1])
        self._locals = outside

    def open(self, axis: Axis) -> None:
        """Start a loop."""
        self.say(self.LOOP[0].format(axis.name, size=axis.size, last=axis.size - 1))

    def _hoist(self, value: Value, places: Places) -> None:
        """Work out the variables that the coming loop would not change."""
        if isinstance(value, Local) and places.keys() >= set(value.axes):
            self._local(value, places)
        elif isinstance(value, Apply | Local | Lookup):
            for part in value.parts[isinstance(value, Lookup) :]:
                self._hoist(part, places)

    def _fresh(self, name: str) -> str:
        fresh, count = name, 1
        while fresh in self._names:
            count += 1
            fresh = f"{name}_{count}"
        self._names.add(fresh)
        return fresh

    def reserve(self, names: Iterable[str]) -> None:
        """Keep variables from taking these names."""
        self._names.update(names)

    def take(self) -> list[str]:
        """The statements so far. The next routine shares only the tables with them."""
        lines, self.lines, self._locals = self.lines, [], {}
        self._arrays = {value: name for name, value in self.tables.items()}
        return lines


def wrapped(line: str, depth: int = 1, hanging: int = 0) -> list[str]:
    """Code, indented and broken at spaces, though not inside a subscript."""
    lines = textwrap.wrap(
        re.sub(r"(?<=\w)\[[^\]]*", lambda subscript: subscript[0].replace(" ", "~"), line),
        WIDTH,
        initial_indent=INDENT * depth,
        subsequent_indent=INDENT * (depth + hanging),
        break_long_words=False,
        break_on_hyphens=False,
    )
    return [each.replace("~", " ") for each in lines]


def _index(axes: tuple[Axis, ...], places: Places, first: int = 0) -> str:
    """Every array is flat, with its last axis running fastest."""
    terms = [str(first)] * bool(first)
    for at, axis in enumerate(axes):
        place, stride = places[axis], math.prod(shape(axes[at + 1 :]))
        if place.code != "0":
            terms.append(f"{stride} * {place.within(TIGHT)}" if stride > 1 else place.within(SUM))
    return " + ".join(terms) or "0"
