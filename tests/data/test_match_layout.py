import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import jaxsleep as js

NAN = np.nan
MATCHES = pd.DataFrame(
    {
        "home": ["Ajax", "NA", "Köln"],
        "away": ["NA", "Köln", "Ajax"],
        "home goals": ["10", "1", "0"],
        "away goals": ["9", "1", "2"],
        "by name": ["Ajax", "Draw", "ajax"],
        "by column": ["HOME", "tie", "away"],
        "mixed": ["home", "X", "Ajax"],
        "day": ["2024-03-01", "2024-01-15", "2024-03-01"],
    }
)
SIDES = ("home", "away")


def from_outcomes(rows, **options):
    frame = pd.DataFrame(rows, columns=["left", "right", "won"])
    return js.read_table(frame, pair=("left", "right"), outcome="won", **options)


def test_winner_and_loser():
    table = js.read_table(MATCHES, winner="home", loser="away")
    assert table.actions == ("Ajax", "Köln", "NA")
    assert_array_equal(table.losses, [[0, NAN, 1], [NAN, 1, 0], [1, 0, NAN]])


@pytest.mark.parametrize(
    "result",
    [
        {"scores": ("home goals", "away goals")},
        *({"outcome": name} for name in ["by name", "by column", "mixed"]),
    ],
)
@pytest.mark.parametrize(
    ("draws", "draw"), [({}, [[NAN, 1, 1]]), ({"draws": "half"}, [[NAN, 0.5, 0.5]]), ({"draws": "drop"}, [])]
)
def test_scores_and_outcomes(result, draws, draw):
    table = js.read_table(MATCHES, pair=SIDES, **result, **draws)
    assert_array_equal(table.losses, [[0, NAN, 1], *draw, [0, 1, NAN]])


def test_time_sorts_matches_and_keeps_the_files_order_on_a_day():
    table = js.read_table(MATCHES, winner="home", loser="away", time="day")
    assert_array_equal(table.losses, [[NAN, 1, 0], [0, NAN, 1], [1, 0, NAN]])


def test_a_side_that_only_drew_leaves_with_its_draws():
    table = from_outcomes([("a", "z", "tie"), ("a", "b", "b")], draws="drop")
    assert table.actions == ("a", "b")
    assert "1, left out" in str(table)


def test_an_unplayed_match_is_an_error_until_it_is_listed():
    rows = [("a", "b", "a"), ("a", "c", "postponed")]
    with pytest.raises(js.InputError, match=r"Row 1, column 'won', holds 'postponed'.*asleep="):
        from_outcomes(rows)
    assert_array_equal(from_outcomes(rows, asleep="postponed").losses, [[0, 1]])


def test_a_side_may_share_its_name_with_a_draw_or_a_column():
    assert_array_equal(from_outcomes([("D", "E", "D"), ("D", "E", "tie")]).losses, [[0, 1], [1, 1]])
    assert_array_equal(from_outcomes([("X", "Y", "X"), ("X", "Y", "right")]).losses, [[1, 1], [1, 0]])
    assert_array_equal(from_outcomes([("a", "left", "left"), ("a", "left", "a")]).losses, [[1, 0], [0, 1]])


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([("a", "left", "left")], {}, "also the other side's column"),
        ([("c", "d", "d"), ("a", "b", "d")], {}, "Row 1.* one of that row's sides"),
        ([("a", "b", "tie")], {"draws": "drop"}, "Every match is a draw"),
        ([("a", "b", "off")], {"asleep": "off"}, "No match was played"),
    ],
)
def test_doubtful_outcomes_are_refused(rows, options, message):
    with pytest.raises(js.InputError, match=message):
        from_outcomes(rows, **options)


def test_a_side_that_meets_itself_is_one_action():
    assert_array_equal(from_outcomes([("a", "a", "right"), ("a", "b", "right")]).losses, [[0, NAN], [1, 0]])
