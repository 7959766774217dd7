"""A program as an ONNX model of standard operators."""

import functools
import json
import math
from typing import Any

import numpy as np

from twinsense.errors import missing_extra
from twinsense.exporting.printing.sheet import FAMILIARITY, FAULT, TOLERANCE, Sheet
from twinsense.exporting.program import shape
from twinsense.exporting.values import (
    Apply,
    Axis,
    Constant,
    Counter,
    Fold,
    Input,
    Joined,
    Kind,
    Lookup,
    Value,
)
from twinsense.formats.records import Array

try:
    from onnx import ModelProto, helper, numpy_helper
except ImportError:
    raise missing_extra("Exporting to ONNX", "onnx") from None

OPSET, IR_VERSION = 18, 8
OPERATORS = {  # any other function has its own name, with a capital
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "modulo": "Mod",
    "minimum": "Min",
    "maximum": "Max",
    "at_most": "LessOrEqual",
}
REDUCTIONS = {"add": "ReduceSum", "minimum": "ReduceMin", "maximum": "ReduceMax"}


class _Graph:
    def __init__(self, sheet: Sheet) -> None:
        self.precision, self.program = sheet.precision, sheet.program
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.own = functools.cache(self._own)
        self.wholes = functools.cache(lambda *numbers: self.constant(np.array(numbers, np.int64)))

    def type_of(self, kind: Kind) -> int:
        return helper.np_dtype_to_tensor_dtype(self.precision.cast(0, kind).dtype)

    def constant(self, array: Array, label: str = "") -> str:
        name = f"{label or 'constant'}.{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(array, name))
        return name

    def node(self, operator: str, *inputs: str, label: str = "", **attributes: Any) -> str:
        name = f"{label or operator}:{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def aligned(self, value: Value, axes: tuple[Axis, ...]) -> str:
        """In a shape that broadcasts over these axes."""
        name, order = self.own(value), [value.axes.index(a) for a in axes if a in value.axes]
        if order != sorted(order):
            name = self.node("Transpose", name, perm=order)
        if set(axes[len(axes) - len(order) :]) != set(value.axes):
            missing = [at for at, axis in enumerate(axes) if axis not in value.axes]
            name = self.node("Unsqueeze", name, self.wholes(*missing))
        return name

    def spread(self, value: Value, axes: tuple[Axis, ...]) -> str:
        """With exactly these axes."""
        name = self.aligned(value, axes)
        is_whole = len(value.axes) == len(axes)
        return name if is_whole else self.node("Expand", name, self.wholes(*shape(axes)))

    def _own(self, value: Value) -> str:
        axes, parts = value.axes, value.parts
        match value:
            case Constant():
                return self.constant(self.precision.cast(value.data, value.kind), value.name)
            case Input() if value is self.program.readings:
                return self.node("Gather", "observation", self.wholes(*self.program.in_use))
            case Input():
                return value.name
            case Counter():
                return self.wholes(*range(axes[0].size))
            case Apply() if value.function in ("truncate", "real"):
                return self.node("Cast", self.own(parts[0]), to=self.type_of(value.kind))
            case Apply():
                return self._apply(value.function, *(self.aligned(part, axes) for part in parts))
            case Lookup():
                return self._look_up(value)
            case Fold():
                terms, over = self.spread(parts[0], value.over + axes), range(len(value.over))
                reduction = REDUCTIONS[value.function]
                folded = self.node(reduction, terms, self.wholes(*over), keepdims=0)
                return self._apply(value.function, self.aligned(parts[1], axes), folded)
            case Joined():
                pieces = [self.spread(p, (a,)) for p, a in zip(parts, value.along, strict=True)]
                return self.node("Concat", *pieces, label=value.name, axis=0)
        return self.node("Identity", self.own(parts[0]), label=value.name)

    def _apply(self, function: str, *inputs: str) -> str:
        return self.node(OPERATORS.get(function, function.capitalize()), *inputs)

    def _look_up(self, value: Lookup) -> str:
        """As one Gather from the flattened source, since the index can share its other axes."""
        (source, index), axes = value.parts, value.axes
        strides = {a: math.prod(shape(source.axes[at + 1 :])) for at, a in enumerate(source.axes)}
        places = self.aligned(index, axes)
        if len(source.axes) == 1:
            return self.node("Gather", self.own(source), places)
        places = self.node("Mul", places, self.constant(np.asarray(strides.pop(value.axis))))
        for axis, counted in zip(axes, np.indices(shape(axes), sparse=True), strict=True):
            if axis in strides:
                places = self.node("Add", places, self.constant(counted * strides[axis]))
        return self.node("Gather", self.node("Reshape", self.own(source), self.wholes(-1)), places)


def render(sheet: Sheet) -> bytes:
    """An optional input is one that has an initializer, and the examples are metadata."""
    graph, program = _Graph(sheet), sheet.program

    def port(name: str, kind: Kind, sizes: list[int]) -> Any:
        return helper.make_tensor_value_info(name, graph.type_of(kind), sizes)

    inputs, outputs = [port("observation", Kind.REAL, [sheet.width])], []
    for each in (program.past, *program.extras):
        inputs.append(port(each.name, each.kind, shape(each.axes)))
        default = 0.0 if each is program.past and not program.remembers else each.default
        if default is not None:
            array = sheet.precision.cast(np.full(shape(each.axes), default), each.kind)
            graph.constants.append(numpy_helper.from_array(array, each.name))
    for name, (value, axes) in program.outputs().items():
        graph.nodes.append(helper.make_node("Identity", [graph.spread(value, axes)], [name]))
        outputs.append(port(name, value.kind, shape(axes)))
    model: ModelProto = helper.make_model(
        helper.make_graph(graph.nodes, sheet.name, inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="twinsense",
        doc_string="\n".join(_head(sheet)),
    )
    helper.set_model_props(model, {"self_test": json.dumps(_self_test(sheet))})
    return bytes(model.SerializeToString())


def _head(sheet: Sheet) -> list[str]:
    program = sheet.program
    usage = [
        f"Run it once a step. The metadata under self_test is JSON: {sheet.steps} recorded steps "
        "from a past of zeros, each with its inputs and outputs, and each output's tolerance."
    ]
    past = "Zeros at the start of an episode, and then the last step's next_past."
    past += " Optional: it only holds the last good readings." * (not program.remembers)
    entries = [(f"observation[{each.index}]", str(each)) for each in sheet.sensors]
    entries += [("past", past), *((each.name, each.meaning) for each in program.extras)]
    entries += [(f"action[{each.index}]", str(each)) for each in sheet.actions]
    entries += [("next_past", "To be given as the next step's past."), ("fault", FAULT)]
    entries += [("familiarity", FAMILIARITY)] * bool(program.familiarity)
    return sheet.head(usage, entries)


def _self_test(sheet: Sheet) -> dict[str, Any]:
    observations = np.zeros((sheet.steps, sheet.width))
    observations[:, sheet.program.in_use] = sheet.examples["readings"]
    inputs = {"observation": observations}
    inputs |= {each.name: sheet.examples[each.name] for each in sheet.required}
    tolerances = {"action": sheet.tolerances.tolist(), "familiarity": TOLERANCE}
    tolerances = {name: each for name, each in tolerances.items() if name in sheet.examples}
    steps = [
        {
            "inputs": {name: rows[step].tolist() for name, rows in inputs.items()},
            "outputs": {name: sheet.examples[name][step].tolist() for name in tolerances},
        }
        for step in range(sheet.steps)
    ]
    return {"steps": steps, "tolerances": tolerances}
