"""`episodes.csv` as a spreadsheet or an editor leaves it."""

import pytest

import twinsense as ts
from twinsense.training import tables
from twinsense.training.trial import Trial

HEADER = "task,agent,settings,noise,correlation,seed,episode,return,length"
ROWS = [
    'Plant-v0,cacla,"{""beta"": 2.5}",4,0.9,7,0,-1.5,10',
    'Plant-v0,cacla,"{""beta"": 2.5}",4,0.9,7,1,2.25,1200',
]
CLEAN = "\n".join([HEADER, *ROWS, ""])


def read(folder, text, encoding="utf-8"):
    (folder / "episodes.csv").write_bytes(text.encode(encoding))
    return tables.read_episodes(folder)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace("0.9", "0,9").replace("1.5", "1,5").replace("2.25", "2,25"),
        CLEAN.replace(",", ", "),
        "\n".join(["My results,,", "", HEADER.upper(), ROWS[1], ",,,,,,,,", ROWS[0], ""]),
        "\n".join([f"note,{HEADER}", *(f"fine,{row}" for row in ROWS)]),
    ],
)
def test_the_same_result_as_a_clean_file(tmp_path, text):
    ((trial, history),) = read(tmp_path, text).items()
    assert trial == Trial(
        task="Plant-v0", agent="cacla", settings={"beta": 2.5}, noise=4, correlation=0.9, seed=7
    )
    assert (history.returns.tolist(), history.lengths.tolist()) == ([-1.5, 2.25], [10, 1200])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("1200", "1.200"), "line 3: length is '1.200'"),
        (CLEAN.replace("1200", "1,200"), "line 3: more cells"),
        (CLEAN.replace("2.25", "n/a"), "line 3: return is 'n/a'"),
        (CLEAN.replace("return", "reward"), "needs a header"),
        (CLEAN + ROWS[1], "lacks or repeats"),
    ],
)
def test_an_ambiguous_file_is_named(tmp_path, text, message):
    with pytest.raises(ts.TwinsenseError, match=message):
        read(tmp_path, text)


def test_what_is_read_is_written_back_the_same(tmp_path):
    ((trial, history),) = read(tmp_path, CLEAN).items()
    assert (
        tables.as_text(trial, tables.episode_rows(history.returns, history.lengths)).splitlines()
        == ROWS
    )


def test_another_encoding_is_named(tmp_path):
    with pytest.raises(ts.TwinsenseError, match="UTF-8"):
        read(tmp_path, CLEAN, "utf-16")


def test_no_name_can_become_a_formula():
    with pytest.raises(ts.TwinsenseError, match="letter"):
        ts.register_agent("=1+1", ts.Settings)
    with pytest.raises(ts.TwinsenseError, match="unknown environment"):
        Trial(task="-1").make_env()
