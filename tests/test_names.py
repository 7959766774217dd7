"""Observations and actions that come with their names, or as a plain number."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from gymnasium.spaces import Box

import twinsense as ts


@pytest.fixture
def agent():
    agent = ts.make_agent("default", Box(0, 9, (2,)), Box(0, 9, (2,)), seed=0, reach=0)
    agent.sensor_names, agent.action_names = ["level", "flow"], ["inlet", "outlet"]
    return agent


@pytest.mark.parametrize("row", [dict, pd.Series])
def test_a_row_is_read_by_its_names(agent, row):
    reading = row({"time": "noon", "flow": 2.0, "level": 1.0})
    assert agent.act(reading, guide=row({"outlet": 4, "inlet": 3})).tolist() == [3, 4]
    agent.observe(reading, 0.0, False, False)
    assert agent.core.learner.recollection().readings[0, :2].tolist() == [1, 2]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_frame_is_read_by_its_names(agent, frame):
    data = frame({"outlet": [1, 2, 3], "flow": [4, 5, 6], "level": [7, 8, 9], "inlet": [0, 0, 5]})
    assert agent.sensors.rows(data)[0].tolist() == [[7, 4], [8, 5], [9, 6]]
    assert agent.predict(data, guide=data)[0].tolist() == [[0, 1], [0, 2], [5, 3]]


def test_labels_must_have_all_of_the_names_or_none(agent):
    assert agent.sensors.rows(pd.Series({"b": 1, "a": 2}))[0].tolist() == [[1, 2]]
    with pytest.raises(ts.DataError, match="observation has nothing called 'level'"):
        agent.act(pd.Series({"flow": 2.0, "levl": 1.0}))
    with pytest.raises(ts.DataError, match=r"observation\['flow'\] must hold real numbers"):
        agent.act({"flow": "Bad", "level": 1.0})


def test_a_plain_number_is_an_action_of_one_element_only(agent):
    valve = ts.make_agent("default", Box(0, 9, (2,)), Box(0, 9, (1,)), seed=0, reach=0)
    assert valve.act([1, 2], guide=4.5).tolist() == [4.5]
    assert valve.predict(np.ones((2, 2)), guide=[3, 5])[0].tolist() == [[3], [5]]
    with pytest.raises(ts.DataError, match=r"guide has shape \(\)"):
        agent.act([1, 2], guide=4.5)
