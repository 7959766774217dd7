"""A frozen policy as C, Structured Text or ONNX (docs/export.md).

`lowering` describes what a stored policy computes, in `values`, and `printing` writes that out.
"""

import importlib
import warnings
from pathlib import Path

from twinsense.agents.agent import Agent
from twinsense.errors import TwinsenseError
from twinsense.exporting.describing import describe
from twinsense.exporting.program import DOUBLE, SINGLE
from twinsense.storage import PathLike, write_atomically

PRINTERS = {".c": "c", ".st": "structured_text", ".onnx": "onnx_model"}


def export(agent: Agent, path: PathLike, *, double: bool = False) -> None:
    """Write what `best_action` does now as a .c, .st or .onnx file, which needs no twinsense.

    It works in single precision unless `double`, and warns of any signal that is too fine for that.
    """
    if not isinstance(agent, Agent):
        raise TwinsenseError(f"expected an agent from make_agent or load, not {agent!r:.80}")
    file = Path(path)
    if (language := PRINTERS.get(file.suffix.lower())) is None:
        raise TwinsenseError(
            f"cannot tell what to write in {file}: end its name with .c (C99), "
            ".st (Structured Text) or .onnx"
        )
    printer = importlib.import_module(f"{__name__}.printing.{language}")
    sheet = describe(agent, file.stem, DOUBLE if double else SINGLE)
    for warning in sheet.warnings:
        warnings.warn(warning, stacklevel=2)
    write_atomically(file, printer.render(sheet))
