"""CSV files as people and historians save them."""

import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

import twinsense as ts
from twinsense.logs import sheet

ROWS = 12
START = datetime(2024, 2, 1, 23, 30)  # across a midnight, on a date that can be read two ways
HEADER = ["time", "temp °C", "load", "pump", "valve", "profit"]
VALUES = np.array([[20.5 + n / 4, 1200.5 + n, n % 2, n % 4 / 4, -1.5 * n] for n in range(ROWS)])


def text(stamp=str, number=str, switch=("0", "1"), separator=",", start=START, header=HEADER):
    lines = [header]
    for n, (temp, load, pump, valve, profit) in enumerate(VALUES.tolist()):
        cells = [number(temp), number(load), switch[int(pump)], number(valve), number(profit)]
        lines.append([stamp(start + timedelta(minutes=5 * n)), *cells])
    return "".join(separator.join(line) + "\n" for line in lines)


def edited(change):
    return "\n".join(change(text().splitlines())) + "\n"


def styled(style):
    return text(stamp=lambda moment: moment.strftime(style))


def local(zone, start, style="%Y-%m-%d %H:%M"):
    return text(lambda moment: moment.astimezone(ZoneInfo(zone)).strftime(style), start=start)


@pytest.fixture
def read(tmp_path):
    def read(content, actions="valve", **options):
        path = tmp_path / "log.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return ts.Log.from_csv(path, actions, "profit", **options)

    return read


SAME = {
    "clean": text(),
    "bom": text().encode("utf-8-sig"),
    "utf-16": text(separator="\t").replace("\n", "\r\n").encode("utf-16"),
    "windows-1252": text().encode("cp1252"),
    "cr": text().replace("\n", "\r"),
    "decimal comma": text(number=lambda x: str(x).replace(".", ","), separator=";"),
    "quoted decimal comma": text(number=lambda x: f'"{x}"'.replace(".", ",")),
    "thousands": text(number=lambda x: f'"{x:,}"'),
    "thousands points": text(
        number=lambda x: f"{x:_}".replace(".", ",").replace("_", "."), separator=";"
    ),
    "minus signs": text().replace(",-", ",\N{MINUS SIGN}"),
    "quoted": re.sub(r"[^,\n]+", r'"\g<0>"', text()),
    "padded": text(separator=" , "),
    "capitals": text().replace("valve,profit", "VALVE,Profit"),
    "true": text(switch=("False", "True")),
    "on": text(switch=("OFF", "on")),
    "title": "sep=,\nPlant 4; profit\n\n" + text(),
    "units": edited(lambda lines: [lines[0], ",°C,kW,,%,EUR", *lines[1:]]),
    "blank lines": edited(lambda lines: [*lines[:4], "", ",,,,,", " ", *lines[4:], ",,,,,"]),
    "header again": edited(lambda lines: [*lines[:4], lines[0], *lines[4:]]),
    "totals": text() + "Total,1,2,3,4,5\n",
    "trailing separator": edited(lambda lines: [lines[0], *(line + "," for line in lines[1:])]),
    "index": edited(lambda lines: [f"{n or ''},{line}" for n, line in enumerate(lines)]),
    "text column": edited(lambda lines: [lines[0] + ",mode", *(f"{x},auto" for x in lines[1:])]),
    "columns twice": edited(lambda lines: [f"{line},{line}" for line in lines]),
    "newest first": edited(lambda lines: [lines[0], *lines[:0:-1]]),
    "row twice": edited(lambda lines: [*lines[:5], *lines[4:]]),
    "time with no name": edited(lambda lines: [f"{line}," for line in lines]).removeprefix("time"),
    "day first": styled("%d/%m/%Y %H:%M"),
    "month first": styled("%m/%d/%y %I:%M:%S %p"),
    "dots": styled("%d.%m.%Y %H:%M:%S.000"),
    "month's name": styled("%d-%b-%y %H:%M:%S CET"),
    "iso": styled("%Y-%m-%dT%H:%M:%SZ"),
    "clock alone": styled("%H:%M:%S"),
    "clock without seconds": styled("%I:%M %p"),
    "elapsed": text(stamp=lambda moment: f"{moment.day * 24 + moment.hour - 24}:{moment:%M:%S}"),
    "date and clock": styled("%d/%m/%Y,%H:%M").replace("time", "date,clock"),
    "epoch": text(stamp=lambda moment: str(moment.replace(tzinfo=UTC).timestamp())),
    "spring": local("Europe/Berlin", datetime(2024, 3, 31, 0, 30, tzinfo=UTC)),
    "autumn": local("America/Chicago", datetime(2024, 11, 3, 6, 30, tzinfo=UTC)),
    "offsets": local("Europe/Berlin", datetime(2024, 10, 27, 0, 30, tzinfo=UTC), "%x %X%z"),
}


@pytest.mark.parametrize("form", SAME)
def test_a_file_gives_the_clean_files_steps(form, read):
    log = read(SAME[form])
    rows = log.steps.rows
    assert (log.sensor_names, log.action_names) == (HEADER[1:4], ["valve"])
    found = np.c_[log.observations.take(rows, range(3)), log.actions.take(rows, [0])]
    np.testing.assert_array_equal(np.c_[found, log.rewards[rows]], VALUES[:-1])
    assert log.outcomes.take(log.steps.successors, [0])[:, 0].tolist() == VALUES[1:, 0].tolist()
    assert log.steps.truncated.tolist() == [False] * (ROWS - 2) + [True]


@pytest.mark.parametrize(
    "form", ["time with no name", "day first", "month's name", "clock alone", "epoch"]
)
def test_a_missing_row_is_a_gap(form, read):
    lines = SAME[form].splitlines(keepends=True)
    log = read("".join(lines[:6] + lines[7:]))
    assert log.steps.rows.tolist() == [0, 1, 2, 3, 5, 6, 7, 8, 9]
    assert "1  there is a gap in time (first: row 5)" in log.summary
    assert len(read("".join(lines[:6] + lines[7:]), sensors="load", time=[])) == 10


def test_a_lost_hour_is_a_gap_if_no_clocks_changed(read):
    late = text(lambda moment: str(moment + timedelta(hours=moment.day - 1)))
    assert "1  there is a gap in time (first: row 6)" in read(late).summary


@pytest.mark.parametrize("cell", ["", "Bad", "Shutdown", "#DIV/0!", "inf", "OFF", "3.4e38"])
def test_a_bad_cell_breaks_the_stream(cell, read, monkeypatch):
    monkeypatch.setattr(sheet, "CELLS_AT_ONCE", 20)
    log = read(text().replace("1205.5", cell))
    assert log.steps.rows.tolist() == [0, 1, 2, 3, 6, 7, 8, 9, 10]
    assert log.steps.truncated.nonzero()[0].tolist() == [3, 8]
    assert "2  'load' is empty or not a number (first: row 5)" in log.summary


def test_a_column_that_is_nearly_all_bad_is_a_sensor_only_if_named(read):
    content = re.sub(r"12(0[3-9]|1\d)\.5", "Bad", text())
    with pytest.warns(UserWarning, match="'load' has a number in only 3 of 12 rows"):
        assert len(read(content)) == 11
    with pytest.warns(UserWarning, match="10 of the log's 12 rows give no step, because 'load'"):
        assert len(read(content, sensors=["load"])) == 2


def test_stamps_without_their_seconds_still_show_gaps(read):
    minutes = [0, 0, 0, 1, 1, 1, 2, 2, 2, 7, 7, 7]
    log = read(text(lambda moment: f"10:0{minutes[(moment - START).seconds // 300]}"))
    assert log.steps.rows.tolist() == [0, 1, 2, 3, 4, 5, 6, 7, 9, 10]


def test_columns_can_be_renamed_and_episodes_are_found(read):
    log = read(text().replace("pump", "Terminated"), {"heat": "valve"}, sensors={"kW": "load"})
    assert (log.sensor_names, log.action_names) == (["kW"], ["heat"])
    assert log.steps.terminated.tolist() == [False, True] * 6


def test_a_number_that_can_be_read_two_ways_needs_the_mark(read):
    content = "load;valve;profit\n1,200;1;2\n1,300;0;1\n"
    with pytest.raises(ts.DataError, match=r"'1,200' in the column 'load' can be 1200 or 1\.2"):
        read(content)
    assert read(content, decimal=",").observations.values[0].tolist() == [1.2, 1.3]
    assert read(content, decimal=".").observations.values[0].tolist() == [1200, 1300]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (text(), {"actions": "vlave"}, "unknown column 'vlave'; did you mean 'valve'"),
        (text(), {"sensors": ["load", "valve"]}, "'valve' is named twice"),
        (text(), {"actions": "time"}, "'time' of .* holds no numbers"),
        (text().replace("pump", "load"), {}, "columns 3 and 4 .* both called 'load'"),
        (text().replace("21.5", "21,5"), {}, "more cells than its header.* row 5"),
        (text(lambda moment: f"{moment:%H}:00"), {}, "many rows share a time stamp"),
        (",".join(HEADER), {}, "no rows below its header"),
        ("1,2,3\n4,5,6\n", {}, "no row of column names"),
        ("", {}, "is empty"),
        (bytes(range(256)), {}, "is not text"),
    ],
    ids=range(10),
)
def test_a_refusal_names_its_cause(content, options, message, read):
    with pytest.raises(ts.TwinsenseError, match=message):
        read(content, **options)
