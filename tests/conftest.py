"""Fixtures."""

import pytest
from helpers import AGENTS

from twinsense.cli import main


@pytest.fixture(params=AGENTS)
def name(request):
    """Each agent in turn: the conformance suite is the tests that take this."""
    return request.param


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command in an empty folder, checks its exit status, and gives its output."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        code = stopped.value.code or 0
        assert (1 if isinstance(code, str) else code) == status, err
        return err if status == 2 else out

    return run
