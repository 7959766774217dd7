"""A program as one C99 file."""

import re
from typing import ClassVar

import numpy as np

from twinsense.exporting.printing.loops import LOOSE, SUM, TIGHT, Loops, Text, wrapped
from twinsense.exporting.printing.sheet import FAMILIARITY, FAULT, TOLERANCE, Sheet
from twinsense.exporting.program import SINGLE
from twinsense.exporting.values import Constant, Input, Kind, Value
from twinsense.formats.records import Array

FILE = """\
/*
{head}
 */

#include <math.h>

typedef struct {{
    {real} past[{past}];
    int fault;
}} {name}_state;

{declarations}

#ifndef {macro}_DECLARATIONS_ONLY

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "-ffast-math would delete the checks for bad readings: add -fno-finite-math-only"
#endif

{tables}

{functions}

#endif
"""


class _Body(Loops):
    OPERATORS: ClassVar[dict[str, str]] = {
        "add": "+",
        "subtract": "-",
        "multiply": "*",
        "divide": "/",
        "modulo": "%",
        "less": "<",
        "at_most": "<=",
        "equal": "==",
        "and": "&&",
        "or": "||",
    }
    ASSIGNMENT = "{} = {};"
    INCREMENT = "{} += {};"
    LOOP = "for (int {0} = 0; {0} < {size}; {0}++) {{", "}"

    def __init__(self, sheet: Sheet) -> None:
        super().__init__(sheet.precision)
        self.prefix, self.helpers = f"{sheet.name}_", dict[str, str]()
        self.past = sheet.program.past
        self.real, self.suffix = ("float", "f") if sheet.precision is SINGLE else ("double", "")

    def type_of(self, kind: Kind) -> str:
        return {Kind.REAL: self.real, Kind.WHOLE: "int", Kind.FLAG: "unsigned char"}[kind]

    def spell(self, number: Array, kind: Kind) -> str:
        return f"{number!s}{self.suffix}" if kind is Kind.REAL else str(int(number))

    def call(self, function: str, kind: Kind, operands: list[Text]) -> Text:
        if function == "where":
            return Text("{} ? {} : {}".format(*(each.within(SUM) for each in operands)), LOOSE)
        if function in ("not", "truncate", "real"):
            operator = "!" if function == "not" else f"({self.type_of(kind)})"
            return Text(operator + operands[0].within(TIGHT), LOOSE if function == "not" else TIGHT)
        name = {"abs": "fabs"}.get(function, function) + self.suffix
        if function in ("minimum", "maximum"):  # fminf is a slow call on most processors
            type_, sign = self.type_of(kind), "<" if function == "minimum" else ">"
            name = f"{self.prefix}{function[:3]}{'i' * (kind is Kind.WHOLE)}"
            self.helpers[name] = (
                f"static {type_} {name}({type_} a, {type_} b) {{ return a {sign} b ? a : b; }}"
            )
        return Text(f"{name}({', '.join(each.code for each in operands)})")

    def declare(self, name: str, kind: Kind, size: int | None, start: str = "") -> None:
        self.say(f"{self.type_of(kind)} {name}{f'[{size}]' if size else start and f' = {start}'};")

    def element(self, value: Value, name: str, index: str) -> Text:
        if isinstance(value, Constant):
            return Text(f"{self.prefix}{name}[{index}]")
        if value is self.past:
            return Text(f"state->past[{index}]")
        if isinstance(value, Input) and value.default is not None:
            (default,) = self.numbers(np.asarray(value.default), value.kind)
            return Text(f"{name} ? {name}[{index}] : {default}", LOOSE)
        return Text(f"{name}[{index}]")

    def table(self, name: str, data: Array, kind: Kind) -> str:
        first = f"static const {self.type_of(kind)} {self.prefix}{name}[{data.size}] = {{"
        return "\n".join([first, *wrapped(", ".join(self.numbers(data, kind))), "};"])


def render(sheet: Sheet) -> bytes:
    """It needs only math.h, and allocates nothing."""
    body = _Body(sheet)
    functions = _acting(sheet, body) | _judging(sheet, body)
    constants = [body.table(name, each.data, each.kind) for name, each in body.tables.items()]
    examples, test = _self_test(sheet, body)
    functions |= test
    definitions = [_definition(*function) for function in functions.items()]
    return FILE.format(
        head="\n".join(f" * {line}".rstrip() for line in _head(sheet)),
        real=body.real,
        past=sheet.program.past.axes[0].size,
        name=sheet.name,
        macro=sheet.name.upper(),
        declarations="\n".join(
            line
            for signature in functions
            if not signature.startswith("static")
            for line in wrapped(f"{signature};", 0, hanging=2)
        ),
        tables="\n\n".join(constants + examples),
        functions="\n\n".join([*body.helpers.values(), *definitions]),
    ).encode()


def _head(sheet: Sheet) -> list[str]:
    name, program = sheet.name, sheet.program
    usage = [
        f"Call {name}_reset at the start of an episode, and {name}_act once a step, with a state "
        f"for each unit. {name}_act_with also takes the optional inputs, any of which can be a "
        f"null pointer. {name}_self_test replays {sheet.steps} recorded steps, and returns how "
        "many came out wrong: 0 if all is well.",
        f"To use this file as its own header, define {name.upper()}_DECLARATIONS_ONLY first.",
    ]
    entries = [(f"observation[{each.index}]", str(each)) for each in sheet.sensors]
    entries += [(f"{each.name}[{each.axes[0].size}]", each.meaning) for each in program.extras]
    entries += [(f"action[{each.index}]", str(each)) for each in sheet.actions]
    entries += [("state->fault", FAULT)]
    entries += [(f"{name}_familiarity", FAMILIARITY)] * bool(program.familiarity)
    return sheet.head(usage, entries)


def _acting(sheet: Sheet, body: _Body) -> dict[str, list[str]]:
    name, program, real = sheet.name, sheet.program, body.real
    body.reserve(program.names() | {"state", "gather", "act", "step", "reset"})
    body.prepare([program.action, program.fault, program.next_past])
    body.lines.append("")
    body.write("action", program.action, (program.head,))
    body.write("state->fault", program.fault, ())
    body.write("state->past", program.next_past, program.past.axes)

    def signature(start: str, source: str, extras: list[Input]) -> str:
        more = "".join(f"const {body.type_of(each.kind)} *{each.name}, " for each in extras)
        return f"{start}({name}_state *state, const {real} *{source}, {more}{real} *action)"

    extras = list(program.extras)
    passed = "".join(f"{each.name}, " for each in extras)
    return {
        f"static void {name}_gather(const {real} *observation, {real} *readings)": [
            f"    readings[{at}] = observation[{index}];" for at, index in enumerate(program.in_use)
        ],
        signature(f"static void {name}_step", "readings", extras): body.take(),
        f"void {name}_reset({name}_state *state)": [
            f"    static const {name}_state fresh = {{{{0}}, 0}};",
            "    *state = fresh;",
        ],
        signature(f"void {name}_act_with", "observation", extras): [
            *_gathering(sheet, body),
            f"    {name}_step(state, readings, {passed}action);",
        ],
        signature(f"void {name}_act", "observation", sheet.required): [
            f"    {name}_act_with(state, observation, {_or_null(sheet, '{}')}action);"
        ],
    }


def _judging(sheet: Sheet, body: _Body) -> dict[str, list[str]]:
    name, real, familiarity = sheet.name, body.real, sheet.program.familiarity
    if not familiarity:
        return {}
    body.prepare([familiarity])
    body.declare("familiarity", Kind.REAL, None)
    body.write("familiarity", familiarity, ())
    return {
        f"static {real} {name}_judge(const {real} *readings)": [
            *body.take(),
            "    return familiarity;",
        ],
        f"{real} {name}_familiarity(const {real} *observation)": [
            *_gathering(sheet, body),
            f"    return {name}_judge(readings);",
        ],
    }


def _self_test(sheet: Sheet, body: _Body) -> tuple[list[str], dict[str, list[str]]]:
    name, elements, examples = sheet.name, len(sheet.actions), sheet.examples
    tables = [
        body.table(f"example_{key}", data if data.size else np.zeros(1), Kind.REAL)
        for key, data in (examples | {"tolerance": sheet.tolerances}).items()
    ]
    example = f"{name}_example"
    given = _or_null(sheet, f"{example}_{{}} + {elements} * step")
    absolute, (tolerance,) = f"fabs{body.suffix}", body.numbers(np.asarray(TOLERANCE), Kind.REAL)
    judged = f"{name}_judge(readings) - {example}_familiarity[step]"
    lines = [
        f"    {name}_state state;",
        "    int wrong = 0;",
        f"    {name}_reset(&state);",
        f"    for (int step = 0; step < {sheet.steps}; step++) {{",
        f"        const {body.real} *readings = {example}_readings + {len(sheet.sensors)} * step;",
        f"        const {body.real} *expected = {example}_action + {elements} * step;",
        f"        {body.real} action[{elements}];",
        f"        {name}_step(&state, readings, {given}action);",
        "        int right = !state.fault;",
        f"        for (int at = 0; at < {elements}; at++) {{",
        f"            right &= {absolute}(action[at] - expected[at]) <= {example}_tolerance[at];",
        "        }",
        *[f"        right &= {absolute}({judged}) <= {tolerance};"] * ("familiarity" in examples),
        "        wrong += !right;",
        "    }",
        "    return wrong;",
    ]
    return tables, {f"int {name}_self_test(void)": lines}


def _gathering(sheet: Sheet, body: _Body) -> list[str]:
    return [
        f"    {body.real} readings[{max(len(sheet.sensors), 1)}] = {{0}};",
        f"    {sheet.name}_gather(observation, readings);",
    ]


def _or_null(sheet: Sheet, form: str) -> str:
    """Arguments for the extras: this form of each required one's name, and null for the rest."""
    extras = sheet.program.extras
    return "".join(f"{form.format(e.name) if e in sheet.required else 0}, " for e in extras)


def _definition(signature: str, lines: list[str]) -> str:
    text = "\n".join(lines)
    unused = [
        f"    (void){parameter};"
        for parameter in re.findall(r"\*(\w+)", signature)
        if not re.search(rf"\b{parameter}\b", text)
    ]
    return "\n".join([*wrapped(signature, 0, hanging=2), "{", *unused, *lines, "}"])
