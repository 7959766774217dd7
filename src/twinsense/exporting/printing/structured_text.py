"""A program as a function block in IEC 61131-3 Structured Text, with another that tests it."""

import re
from typing import ClassVar

import numpy as np

from twinsense.exporting.printing.loops import LOOSE, TIGHT, Loops, Text, wrapped
from twinsense.exporting.printing.sheet import (
    FAMILIARITY,
    FAULT,
    TOLERANCE,
    Sheet,
    Signal,
    identifier,
)
from twinsense.exporting.program import SINGLE
from twinsense.exporting.values import Axis, Kind
from twinsense.formats.records import Array


class _Block(Loops):
    OPERATORS: ClassVar[dict[str, str]] = {
        "add": "+",
        "subtract": "-",
        "multiply": "*",
        "divide": "/",
        "modulo": "MOD",
        "less": "<",
        "at_most": "<=",
        "equal": "=",
        "and": "AND",
        "or": "OR",
    }
    ASSIGNMENT = "{} := {};"
    INCREMENT = "{0} := {0} + {1};"
    LOOP = "FOR {0} := 0 TO {last} DO", "END_FOR;"

    def __init__(self, sheet: Sheet) -> None:
        super().__init__(sheet.precision)
        self.real = "REAL" if sheet.precision is SINGLE else "LREAL"
        self.variables: dict[str, str] = {}

    def type_of(self, kind: Kind, size: int | None = None) -> str:
        scalar = {Kind.REAL: self.real, Kind.WHOLE: "DINT", Kind.FLAG: "BOOL"}[kind]
        return f"ARRAY[0..{size - 1}] OF {scalar}" if size else scalar

    def spell(self, number: Array, kind: Kind) -> str:
        if kind is Kind.REAL:  # the standard wants a point before any exponent
            return re.sub(r"^(-?\d+)E", r"\1.0E", str(number).upper())
        return str(number).upper()

    def call(self, function: str, kind: Kind, operands: list[Text]) -> Text:
        if function == "not":
            return Text(f"NOT {operands[0].within(TIGHT)}", LOOSE)
        if function == "where":
            operands = [operands[0], operands[2], operands[1]]
        names = {"where": "SEL", "minimum": "MIN", "maximum": "MAX", "log": "LN"}
        names |= {"truncate": "TRUNC", "real": f"DINT_TO_{self.real}"}
        name = names.get(function, function.upper())
        return Text(f"{name}({', '.join(each.code for each in operands)})")

    def declare(self, name: str, kind: Kind, size: int | None, start: str = "") -> None:
        self.variables[name] = self.type_of(kind, size)
        if start:
            self.say(f"{name} := {start};")

    def open(self, axis: Axis) -> None:
        self.declare(axis.name, Kind.WHOLE, None)
        super().open(axis)

    def table(self, data: Array, kind: Kind) -> str:
        return f"{self.type_of(kind, data.size)} := [{', '.join(self.numbers(data, kind))}]"

    def finish(self, name: str, sections: dict[str, dict[str, str]]) -> list[str]:
        lines = [f"FUNCTION_BLOCK {name}"]
        for section, variables in (sections | {"VAR_TEMP": self.variables}).items():
            declarations = [wrapped(f"{key} : {variables[key]};", hanging=1) for key in variables]
            if declarations:
                lines += [section, *(line for each in declarations for line in each), "END_VAR"]
        return [*lines, "", *self.lines, "END_FUNCTION_BLOCK", ""]


def render(sheet: Sheet) -> bytes:
    """Users' names get a prefix, so that none is a keyword of any vendor's."""
    inputs, outputs = _identifiers("in", sheet.sensors), _identifiers("out", sheet.actions)
    usage = [
        f"Call an instance of FB_{sheet.name} once a step, one for each unit. An instance of "
        f"FB_{sheet.name}_self_test replays {sheet.steps} recorded steps, one at each call. Once "
        "it is done, passed says whether all came out right."
    ]
    sensors = zip(inputs, sheet.sensors, strict=True)
    entries = [(name, f"observation[{each.index}], {each}") for name, each in sensors]
    entries += [("restart", "TRUE for the first step of an episode: it forgets the past.")]
    entries += [(each.name, each.meaning) for each in sheet.program.extras]
    actions = zip(outputs, sheet.actions, strict=True)
    entries += [(name, f"action[{each.index}], {each}") for name, each in actions]
    entries += [("fault", FAULT)] + [("familiarity", FAMILIARITY)] * bool(sheet.program.familiarity)
    head = [f"   {line}".rstrip() for line in sheet.head(usage, entries)]
    blocks = _policy(sheet, inputs, outputs) + _self_test(sheet, inputs, outputs)
    return "\n".join(["(*", *head, "*)", "", *blocks]).encode()


def _policy(sheet: Sheet, inputs: list[str], outputs: list[str]) -> list[str]:
    block, program = _Block(sheet), sheet.program
    block.reserve(program.names() | {"restart", "actions", *map(str.lower, inputs + outputs)})
    (past,), results = program.past.axes, program.outputs()
    block.say("past[0] := SEL(restart, past[0], 0.0);")
    if inputs:
        block.declare("readings", Kind.REAL, len(inputs))
    for at, name in enumerate(inputs):
        block.say(f"readings[{at}] := {name};")
    block.prepare(value for value, _ in results.values())
    block.lines.append("")
    block.declare("actions", Kind.REAL, len(outputs))  # ACTION is a keyword
    for name in sorted(results, key=lambda name: name == "next_past"):
        block.write({"action": "actions", "next_past": "past"}.get(name, name), *results[name])
    for at, name in enumerate(outputs):
        block.say(f"{name} := actions[{at}];")

    extras = {}
    for each in program.extras:
        size = each.axes[0].size
        extras[each.name] = block.type_of(each.kind, size)
        if each.default is not None:
            extras[each.name] = block.table(np.full(size, each.default), each.kind)
    signals = {
        name: block.type_of(value.kind) for name, (value, axes) in results.items() if not axes
    }
    sections = {
        "VAR_INPUT": dict.fromkeys(inputs, block.real) | {"restart": "BOOL"} | extras,
        "VAR_OUTPUT": dict.fromkeys(outputs, block.real) | signals,
        "VAR": {"past": block.type_of(Kind.REAL, past.size)},
        "VAR CONSTANT": {
            key: block.table(each.data, each.kind) for key, each in block.tables.items()
        },
    }
    return block.finish(f"FB_{sheet.name}", sections)


def _self_test(sheet: Sheet, inputs: list[str], outputs: list[str]) -> list[str]:
    block, elements = _Block(sheet), len(outputs)

    def check(output: str, expected: str, tolerance: float) -> str:
        (allowed,) = block.numbers(np.asarray(tolerance), Kind.REAL)
        return f"agrees := agrees AND (ABS(policy.{output} - example_{expected}) <= {allowed});"

    judged = "familiarity" in sheet.examples
    statements = [
        *(
            f"policy.{name} := example_readings[{len(inputs)} * count + {at}];"
            for at, name in enumerate(inputs)
        ),
        *(
            f"policy.{each.name}[{at}] := example_{each.name}[{elements} * count + {at}];"
            for each in sheet.required
            for at in range(elements)
        ),
        "policy(restart := count = 0);",
        "agrees := agrees AND NOT policy.fault;",
        *(
            check(name, f"action[{elements} * count + {at}]", sheet.tolerances[at])
            for at, name in enumerate(outputs)
        ),
        *[check("familiarity", "familiarity[count]", TOLERANCE)] * judged,
        "count := count + 1;",
    ]
    block.say(f"IF count < {sheet.steps} THEN")
    block.lines += [line for statement in statements for line in wrapped(statement, 2, hanging=2)]
    for statement in ("END_IF;", f"done := count = {sheet.steps};", "passed := done AND agrees;"):
        block.say(statement)
    sections = {
        "VAR_OUTPUT": {"done": "BOOL", "passed": "BOOL"},
        "VAR": {"policy": f"FB_{sheet.name}", "count": "DINT", "agrees": "BOOL := TRUE"},
        "VAR CONSTANT": {
            f"example_{key}": block.table(data, Kind.REAL)
            for key, data in sheet.examples.items()
            if data.size
        },
    }
    return block.finish(f"FB_{sheet.name}_self_test", sections)


def _identifiers(prefix: str, signals: list[Signal]) -> list[str]:
    """One for each, and no two alike even if case is ignored, as the language does."""
    names: dict[str, str] = {}
    for signal in signals:
        name = f"{prefix}_{identifier(signal.name) or signal.index}"
        while name.lower() in names:
            name += f"_{signal.index}"
        names[name.lower()] = name
    return list(names.values())
