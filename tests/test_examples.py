"""The examples, and every example in the docs."""

import re
import shlex
from pathlib import Path

import pytest
from helpers import TESTS, python

from twinsense.cli import app

ROOT = TESTS.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|sh|toml)\n(.*?)^```", re.MULTILINE | re.DOTALL)
RUN_ELSEWHERE = {"reproduce", "--scheduler"}  # test_papers and test_compare; here they are parsed


@pytest.mark.parametrize(
    ("example", "low", "high"),
    [
        ("control_loop", 0, 1),  # degrees; a heater left on low misses by 3.3
        ("loaded_heater", 0, 0.6),  # of the cost of the PI that guides it
        ("switch_bank", 0, 0.08),  # random switching misses by about 0.25
        ("tune_with_optuna", 0, 1),
        ("new_approximator", -180, 0),  # never arriving scores -200
    ],
)
def test_an_example_ends_with_a_good_figure(example, low, high, tmp_path):
    output = python(ROOT / "examples" / f"{example}.py", cwd=tmp_path)
    assert low < float(output.split()[-1]) < high
    assert "vibration" not in output


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_a_pages_examples_run_in_order(page, cli):
    names = {"__name__": "example"}
    Path("examples").symlink_to(ROOT / "examples")
    for language, code in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(compile(code, page, "exec"), names)
        elif language == "toml":
            Path(code.split()[1]).write_text(code)  # its first line is "# name.toml"
        for line in re.findall("^twinsense (.*)", code.replace("\\\n", ""), re.MULTILINE):
            arguments = shlex.split(line, comments=True)
            if RUN_ELSEWHERE & set(arguments):
                app.parse_args(arguments, exit_on_error=False)
            else:
                assert cli(*arguments)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[#)]", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
