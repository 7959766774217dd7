"""Which steps a log holds: from arrays, data frames and Minari."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from gymnasium import spaces

import twinsense as ts

NAN = np.nan
COUNT = np.arange(8.0)


def pairs(log):
    return list(zip(log.steps.rows.tolist(), log.steps.successors.tolist(), strict=True))


def losses(log):
    return {loss.reason: (loss.rows, loss.first) for loss in log.losses}


def flags(*rows):
    return np.isin(np.arange(8), rows)


def test_a_terminal_row_is_a_step_and_a_truncated_one_only_an_outcome():
    log = ts.Log(COUNT, COUNT, COUNT, terminated=flags(1), truncated=flags(1, 4))
    assert pairs(log) == [(0, 1), (1, 1), (2, 3), (3, 4), (5, 6), (6, 7)]
    assert log.steps.terminated.tolist() == [0, 1, 0, 0, 0, 0]
    assert log.steps.truncated.tolist() == [0, 0, 0, 1, 0, 1]
    assert losses(log) == {
        "an episode was cut, and its outcome is not known": (1, 5),
        "the last row has no outcome": (1, 8),
    }


def test_a_bad_reading_costs_two_rows_and_a_bad_reward_one():
    log = ts.Log(np.where(flags(2), 3.4e38, COUNT), COUNT, np.where(flags(5), NAN, COUNT))
    assert pairs(log) == [(0, 1), (3, 4), (4, 5), (6, 7)]
    assert log.steps.truncated.tolist() == [1, 0, 1, 1]
    assert losses(log)["sensor 0 is empty or not a number"] == (2, 2)
    assert losses(log)["the reward is empty or not a number"] == (1, 6)


def test_outcomes_that_are_given_lose_no_row():
    assert pairs(ts.Log(np.arange(9), COUNT, COUNT)) == [(row, row + 1) for row in range(8)]
    now, then = {"a": COUNT, "b": -COUNT}, {"b": -COUNT - 1, "a": COUNT + 1}
    log = ts.Log(now, COUNT, COUNT, truncated=flags(3), next_observations=then)
    assert log.outcomes.take(log.steps.successors, [0])[:, 0].tolist() == list(range(1, 9))


def test_arrays_are_not_copied():
    table = np.ones((8, 3), np.float32)
    assert np.shares_memory(ts.Log(table, COUNT, COUNT).observations.values[2], table)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_data_frame_gives_names_and_its_text_is_read(frame):
    data = frame(
        {
            "level": ["1.5", "Bad", "2", "3", "4", "5"],
            "pump": [True, False, True, True, None, False],
            "fan": ["ON", "off", "ON", "ON", "ON", "OFF"],
            "gain": [1, 2, 3, 4, 5, 6],
        }
    )
    with pytest.warns(UserWarning, match="give no step, because 'level'"):
        log = ts.Log(data[["level", "pump"]], data["fan"], data["gain"])
    assert (log.sensor_names, log.action_names) == (["level", "pump"], ["fan"])
    assert pairs(log) == [(2, 3)]
    assert log.observations.take([0, 5], [0, 1]).tolist() == [[1.5, 1], [5, 0]]
    assert log.action_space == spaces.Discrete(2)


@pytest.mark.parametrize("zone", [None, "Europe/Oslo"])
def test_a_frames_index_of_times_shows_gaps(zone):
    times = pd.date_range("2024-01-01", periods=9, freq="10s", tz=zone).delete(4)
    data = pd.DataFrame({"x": COUNT}, times)
    assert losses(ts.Log(data, COUNT, COUNT))["there is a gap in time"] == (1, 4)
    assert len(ts.Log(pl.DataFrame({"x": COUNT}), COUNT, COUNT, time=pl.Series(COUNT))) == 7


STAMPS = pd.date_range("2024-01-01", periods=9, freq="min")


@pytest.mark.parametrize(
    "index", [STAMPS.astype(str), STAMPS.strftime("%d.%m.%Y %H:%M"), STAMPS.to_period(), range(9)]
)
def test_an_index_of_text_or_of_row_numbers_shows_what_dropna_took(index):
    data = pd.DataFrame({"x": np.insert(COUNT, 4, NAN)}, index).dropna()
    assert losses(ts.Log(data, COUNT, COUNT))["there is a gap in time"] == (1, 4)


@pytest.mark.parametrize(
    "index",
    [[5, 2, 7, 0, 1, 6, 3, 4], range(8, 0, -1), list("abcdefgh"), [["a"] * 8, STAMPS[:8]]],
)
def test_any_other_index_is_ignored(index):
    log = ts.Log(pd.DataFrame({"x": COUNT}, index), COUNT, COUNT)
    assert pairs(log) == [(row, row + 1) for row in range(7)]


def test_rows_and_parts_nest_alike():
    rows = [{"pos": np.array([n, -n]), "gear": (n % 2, np.ones(2))} for n in range(8)]
    parts = {"pos": np.c_[COUNT, -COUNT], "gear": (COUNT % 2, np.ones((8, 2)))}
    for observations in (rows, tuple(rows), parts):
        log = ts.Log(observations, COUNT, COUNT)
        assert log.sensor_names == ["pos[0]", "pos[1]", "gear.0", "gear.1[0]", "gear.1[1]"]
        assert log.observations.take([3], range(5)).tolist() == [[3, -3, 1, 1, 1]]


@pytest.mark.parametrize(
    ("actions", "space"),
    [
        (COUNT % 2, spaces.Discrete(2)),
        (COUNT % 3 - 1, spaces.Discrete(3, start=-1)),
        (COUNT % 3 * 50, spaces.Box(0, 100, (1,), np.float64)),
        (COUNT[:, None] / 4, spaces.Box(0, 1.5, (1,), np.float64)),
        (np.c_[COUNT % 2, COUNT > 3], spaces.MultiBinary(2)),
        (np.c_[COUNT % 2, COUNT % 4], spaces.MultiDiscrete([2, 4])),
        (
            pd.DataFrame({"pump": COUNT % 2, "valve": COUNT / 4}),
            spaces.Dict(pump=spaces.Discrete(2), valve=spaces.Box(0, 1.5, (1,), np.float64)),
        ),
    ],
)
def test_a_log_suggests_an_action_space(actions, space):
    assert ts.Log(COUNT, actions, COUNT).action_space == space


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"actions": COUNT[1:]}, "actions has 7 rows, but rewards has 8"),
        ({"rewards": np.ones((8, 2))}, "rewards has 2 columns"),
        ({"rewards": COUNT * NAN}, "nothing to learn from: 8 .* the reward is empty"),
        ({"terminated": COUNT}, "terminated is 2.0 in row 3"),
        ({"observations": [[1, 2], [3]] * 4}, "rows of observations differ"),
        ({"observations": None}, "a row for each step"),
        ({"observations": pd.DataFrame({"mode": ["auto"] * 8})}, "'mode'. holds no numbers"),
        ({"time": ["soon"] * 8}, "'soon', which is not a time stamp"),
    ],
)
def test_what_is_no_log_is_refused(changed, message):
    with pytest.raises(ts.DataError, match=message):
        ts.Log(**{"observations": COUNT, "actions": COUNT, "rewards": COUNT} | changed)
