"""Runs Structured Text, from blark's parse tree, as strictly as a PLC would.

A REAL has single precision, types never mix, and an overflow of DINT, an index out of range, a
division by zero or a read of an unset VAR_TEMP is an error.
"""

import functools
import re

import numpy as np
from blark.parse import parse_source_code
from lark import Token, Tree

TYPES = {"REAL": np.float32, "LREAL": np.float64, "DINT": int, "BOOL": bool}
OPERATORS = {"AND": "&", "OR": "|", "=": "==", "MOD": "%"}
LITERAL = re.compile(r"-?\d+(\.\d+(E[+-]?\d+)?)?|TRUE|FALSE")
INITIALISER = re.compile(r"(?<=:= \[)[^\]]*(?=\];)")


def load(source):
    """Each function block by its name, as a function that makes an instance.

    blark's time grows with the cube of an array's initialiser, and is 8 s for 100 numbers. So it is
    shown a placeholder for each, and their elements are held to the standard's literals here.
    """
    lists = [text.replace(",", " ").split() for text in INITIALISER.findall(source)]
    assert all(LITERAL.fullmatch(each) for elements in lists for each in elements)
    places = iter(range(len(lists)))
    parsed = parse_source_code(INITIALISER.sub(lambda _: str(next(places)), source))
    assert parsed.exception is None, parsed.exception
    real = np.float64 if ": LREAL" in source else np.float32
    blocks = {}
    for tree in parsed.tree.children:
        name = next(each for each in tree.children[1:] if isinstance(each, Token))
        blocks[str(name)] = functools.partial(Block, _Translation(tree, lists, real), blocks)
    return blocks


class Block:
    """An instance. Call it with inputs, and read any variable as an item."""

    def __init__(self, translation, blocks):
        self.translation, self.variables = translation, {}
        for name, (_, kind, size, start) in translation.declared.items():
            if kind in blocks:
                self.variables[name] = blocks[kind]()
            else:
                values = list(map(TYPES[kind], start or [0] * (size or 1)))
                assert len(values) == (size or 1), name
                self.variables[name] = values if size else values[0]

    def names(self, section):
        return [name for name, each in self.translation.declared.items() if each[0] == section]

    def __getitem__(self, name):
        return self.variables[name.lower()]

    def __call__(self, **inputs):
        for name, value in inputs.items():
            section, kind, size, _ = self.translation.declared[name.lower()]
            assert section == "input_declarations"
            self.variables[name.lower()] = (
                list(map(TYPES[kind], value)) if size else TYPES[kind](value)
            )
        for name in self.names("temp_var_decls"):
            size = self.translation.declared[name][2]
            self.variables[name] = [None] * size if size else None
        with np.errstate(divide="raise", over="ignore", invalid="ignore"):
            self.translation.run(self.variables)


class _Translation:
    """One function block as Python. Types are checked once, here."""

    def __init__(self, tree, lists, real):
        self.declared, self.real = {}, "LREAL" if real is np.float64 else "REAL"
        self.scope = {"R": real, "whole": _whole, "place": _place, "np": np}
        *sections, body = (each for each in tree.children if isinstance(each, Tree))
        for section in sections:
            label = "constant" if any(section.find_data("variable_attributes")) else section.data
            for each in section.find_pred(lambda node: node.data.endswith("_init_decl")):
                self._declare(each, label, lists)
        exec("\n".join(["def run(v):", *self._statements(body)]), self.scope)
        self.run = self.scope["run"]

    def _declare(self, tree, section, lists):
        name, *words = _tokens(tree)
        size = None
        if tree.data == "array_var_init_decl":
            assert words[0] == "0"
            size, words = int(words[1]) + 1, words[2:]
        kind, start = words[0], words[1:]
        start = lists[int(start[0])] if size and start else start
        assert re.fullmatch(r"[a-z](_?[a-z0-9])*", name.lower())
        assert name.lower() not in self.declared
        assert all(("." in each) == kind.endswith("REAL") for each in start), name
        values = [each == "TRUE" if kind == "BOOL" else float(each) for each in start]
        self.declared[name.lower()] = section, kind, size, values

    def _statements(self, tree):
        return [f" {line}" for each in _trees(tree) for line in self._statement(each)]

    def _statement(self, tree):
        parts = _trees(tree)
        if tree.data == "statement_list":
            return [line[1:] for line in self._statements(tree)]
        if tree.data == "for_statement":
            counter, first, last = (self._typed(each, "DINT") for each in parts[:3])
            return [f"for {counter} in range({first}, {last} + 1):", *self._statements(parts[3])]
        if tree.data == "if_statement":
            condition, body = parts
            return [f"if {self._typed(condition, 'BOOL')}:", *self._statements(body)]
        if tree.data == "function_call_statement":
            block, *given = _trees(parts[0])
            pairs = (f"{_tokens(a)[0]}={self._value(b)[0]}" for a, b in map(_trees, given))
            return [f"{self._value(block)[0]}({', '.join(pairs)})"]
        assert tree.data == "assignment_statement", tree.data
        (target, kind), section = self._value(parts[0]), self.declared[_tokens(tree)[0].lower()][0]
        assert section not in ("constant", "input_declarations"), target
        return [f"{target} = {self._typed(parts[1], kind)}"]

    def _typed(self, tree, wanted):
        code, kind = self._value(tree)
        assert wanted is None or kind in (wanted, None), (code, kind, wanted)
        return code

    def _value(self, tree):
        """Its code, and its type: None for another block's variable."""
        parts = [each for each in tree.children if each is not None]
        if tree.data in ("integer_literal", "true", "false"):
            word = _tokens(tree)[0]
            return (word, "DINT") if tree.data == "integer_literal" else (word.title(), "BOOL")
        if tree.data == "real_literal":
            assert LITERAL.fullmatch(parts[0])
            self.scope[name := f"number_{len(self.scope)}"] = self.scope["R"](parts[0])
            return name, self.real
        if tree.data == "variable_name":
            return f"v[{parts[0].lower()!r}]", self.declared[parts[0].lower()][1]
        if tree.data == "multi_element_variable":
            return functools.reduce(self._select, parts[1:], self._value(parts[0]))
        if tree.data == "function_call":
            return self._call(_tokens(parts[0])[0], [self._value(each) for each in parts[1:]])
        if tree.data == "unary_expression" and len(parts) == 2:
            code, kind = self._value(parts[1])
            assert (parts[0] == "NOT") == (kind in ("BOOL", None))
            return f"({parts[0].lower()} {code})", kind
        code, kind = self._value(parts[0])
        for operator, operand in zip(parts[1::2], parts[2::2], strict=True):
            code = f"({code} {OPERATORS.get(operator, operator)} {self._typed(operand, kind)})"
            assert kind is None or (kind == "BOOL") == (operator in ("AND", "OR")), code
            assert operator != ("/" if kind == "DINT" else "MOD"), code
            kind = "BOOL" if operator in ("<", "<=", "=") else kind
            code = f"whole{code}" if kind == "DINT" else code
        return code, kind

    def _select(self, whole, selector):
        code, kind = whole
        if selector.data == "field_selector":
            return f"{code}.variables[{_tokens(selector)[0].lower()!r}]", None
        return f"{code}[place({self._typed(_trees(selector)[0], 'DINT')})]", kind

    def _call(self, name, operands):
        (codes, kinds), real = zip(*operands, strict=True), self.real
        template, wanted, kind = {
            "SEL": ("({1}, {2})[bool({0})]", ("BOOL", kinds[-1], kinds[-1]), kinds[-1]),
            "MIN": ("min({}, {})", (kinds[0],) * 2, kinds[0]),
            "MAX": ("max({}, {})", (kinds[0],) * 2, kinds[0]),
            "ABS": ("abs({})", kinds[:1], real),
            "SQRT": ("np.sqrt({})", (real,), real),
            "EXP": ("np.exp({})", (real,), real),
            "LN": ("np.log({})", (real,), real),
            "TRUNC": ("whole(int({}))", (real,), "DINT"),
            f"DINT_TO_{real}": ("R({})", ("DINT",), real),
        }[name]
        assert kinds == wanted, (name, codes, kinds)
        return template.format(*codes), kind


def _whole(number):
    assert -(2**31) <= number < 2**31
    return number


def _place(index):
    assert index >= 0  # a list refuses one that is too large
    return index


def _trees(tree):
    return [each for each in tree.children if isinstance(each, Tree)]


def _tokens(tree):
    return [str(each) for each in tree.scan_values(lambda each: isinstance(each, Token))]
