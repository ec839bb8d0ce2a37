import dataclasses
import inspect

import pandas as pd
import pytest

import jaxsleep as js
from jaxsleep.data.options import Options

FRAME = pd.DataFrame({"r": [1, 1], "a": [1, 2], "x": [1, 2]})
LONG = {"round": "r", "action": "a", "loss": "x"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "no layout is named.* wide='loss'"),
        ({"round": "r"}, "action= and rank= are missing"),
        ({"round": "r", "loss": "x"}, "action= is missing"),
        ({"winner": "a"}, "loser= is missing"),
        (LONG | {"rank": "x"}, "loss= is of no use with round=, action=, rank="),
        (LONG | {"top": 2}, "top= is of no use"),
        (LONG | {"draws": "drop"}, "draws= is of no use"),
        (LONG | {"action": "r"}, "named twice"),
        (LONG | {"action": ["a", "r"]}, "must name one column"),
        (LONG | {"round": {"r"}}, "must be text or a list"),
        (LONG | {"loss_range": (2, 1)}, "smaller first"),
        (LONG | {"loss_range": (0, float("inf"))}, "two finite numbers"),
        (LONG | {"separator": ";;"}, "one character"),
        (LONG | {"loss": "y"}, "no column 'y'. The choices are: 'r', 'a', 'x'"),
        ({"pair": "a", "outcome": "x"}, "must name two columns"),
        ({"pair": ("r", "a"), "outcome": "x", "draws": "halve"}, "Did you mean 'half'"),
        ({"wide": True}, "such as 'rank'"),
        ({"wide": "loss", "top": 2}, "top= is of no use with wide='loss'"),
        ({"wide": "rank", "top": 0}, "top is 0"),
    ],
)
def test_options_that_do_not_spell_one_layout_are_refused(options, message):
    with pytest.raises(js.InputError, match=message):
        js.read_table(FRAME, **options)


def test_a_source_must_be_a_file_or_a_data_frame(tmp_path):
    (tmp_path / "a.csv").write_text("r,a,x\n1,a,0\n")
    for source, options, message in [
        (tmp_path / "*.csv", {}, "There is no file"),
        (tmp_path, {}, "cannot be read"),
        ([[0, 1]], {}, "use Replay"),
        (tmp_path / "a.csv", {"encoding": "klingon"}, "no encoding 'klingon'"),
        (tmp_path / "a.csv", {"sheet": "Data"}, "not a workbook"),
    ]:
        with pytest.raises(js.InputError, match=message):
            js.read_table(source, **LONG, **options)


def test_the_signature_the_options_and_the_docstring_agree():
    _, *keywords = inspect.signature(js.read_table).parameters
    assert keywords == [field.name for field in dataclasses.fields(Options)]
    assert [name for name in keywords if f" {name}: " not in js.read_table.__doc__] == []
