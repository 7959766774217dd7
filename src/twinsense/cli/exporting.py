"""The command that takes a policy out of Python."""

from pathlib import Path

from twinsense.cli.terminal import compile_notice
from twinsense.errors import TwinsenseError, in_units


def export(run: Path, file: Path, /, *, double: bool = False, overwrite: bool = False) -> None:
    """Write a trained agent's frozen policy as C, Structured Text or ONNX.

    Args:
        run: A folder that train or fit wrote, or an agent's file.
        file: What to write. Its name ends in .c, .st or .onnx.
        double: Compute in double precision, for a sensor that single precision cannot follow.
        overwrite: Replace the file even if it is not an earlier export.
    """
    import twinsense as ts
    from twinsense.exporting.printing.sheet import SIGNATURE
    from twinsense.training.folder import checkpoint_in

    if not overwrite and file.is_file() and SIGNATURE.encode() not in file.read_bytes():
        raise TwinsenseError(
            f"{file} is in the way, and is not an earlier export; choose another name, or pass "
            "--overwrite"
        )
    with compile_notice():
        agent = ts.load(checkpoint_in(run))
    ts.export(agent, file, double=double)
    print(f"Wrote {file} ({in_units(file.stat().st_size)}). Its head says how to call it.")
