"""The `twinsense` command. Each subcommand imports the library when it runs, so help is quick."""

import sys
import warnings
from collections.abc import Callable

from cyclopts import App, CycloptsError, Parameter

from twinsense import __version__
from twinsense.cli import experiments, exporting, fitting, runs
from twinsense.errors import TwinsenseError

app = App(
    name="twinsense",
    help="Online reinforcement learning on a CPU, for many sensors and many switches.",
    version=__version__,
    help_format="plaintext",
    default_parameter=Parameter(negative=()),
)
COMMANDS: tuple[Callable[..., None], ...] = (
    runs.train,
    fitting.fit,
    runs.evaluate,
    runs.inspect,
    exporting.export,
    experiments.compare,
    experiments.reproduce,
    experiments.plot,
)
for place, command in enumerate(COMMANDS):
    app.command(command, sort_key=place)


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print("twinsense: warning:", message, file=sys.stderr)


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A mistake gets one line, and exit status 2."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            app(arguments, print_error=False, exit_on_error=False)
    except (CycloptsError, TwinsenseError, OSError) as error:
        print("twinsense:", *str(error).split(), file=sys.stderr)
        sys.exit(2)
