"""The benchmarks' tables: rows are measured apart, and the README repeats what is stored."""

import joblib
import pytest
from gymnasium.spaces import Box, Discrete

from benchmarks import headlines, pages, tuning, worth
from benchmarks.measuring import ROOT
from benchmarks.targets import Row, as_table, at_least, at_most, updated


def test_rows_are_measured_apart_and_kept_in_order(tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "DOCS", tmp_path)
    (tmp_path / pages.PAGE).write_text("Before\n<!-- some -->\n<!-- /some -->\nAfter")
    rows = {
        "a": Row("A", lambda seed, _: (1000 * seed, 3), {"x": at_least(900), "y": at_most(2)}, "P"),
        "b": Row("B", lambda seed, _: -(seed**2), {"x": at_most(-4)}),
    }
    with joblib.parallel_config("sequential"):
        for name, seeds in ("b", None), ("a", 1), ("a", 3):
            pages.write(pages.PAGE, "some", as_table(updated("some", rows, [name], seeds)))
    stored = pages.stored_rows("some")
    assert [[row[key] for key in ("Task", "Seeds", "Median", "Met")] for row in stored] == [
        ["A", "3", "1,000; 3", "**no**"],
        ["B", "5", "-4", "yes"],
    ]
    assert [pages.number(row["Median"]) for row in stored] == [1000, -4]
    assert (tmp_path / pages.PAGE).read_text().endswith("|\n<!-- /some -->\nAfter")


def test_the_readmes_figures_are_those_of_the_stored_tables():
    assert headlines.report() in (ROOT / "README.md").read_text()  # python -m benchmarks readme


@pytest.mark.parametrize("actions", [Discrete(2), Box(0, 1)])
def test_each_part_can_be_left_out_with_either_learner(actions):
    for settings in (*worth.TABLES_PARTS.values(), *worth.NETWORKS_PARTS.values()):
        agent = tuning.maker(settings)(Box(0, 1, (3,)), actions, 0)
        assert agent.act([0, 0, 0]) in actions


def test_the_constants_that_are_grouped_exist():
    assert (
        tuning.CONSTANTS.keys()
        >= tuning.UNEXERCISED | worth.NETWORKS_CONSTANTS | worth.PASTS_CONSTANTS
    )
