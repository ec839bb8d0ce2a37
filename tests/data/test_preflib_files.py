import numpy as np
import pytest
from numpy.testing import assert_array_equal

import jaxsleep as js

NAN = np.nan
NAMES = "# ALTERNATIVE NAME 1: Zoë\n# ALTERNATIVE NAME 2: Al\n# ALTERNATIVE NAME 3: Cy\n"


@pytest.fixture
def read(tmp_path):
    def read(text, suffix="toi", **options):
        path = tmp_path / f"votes.{suffix}"
        path.write_text(f"\ufeff# DATA TYPE: {suffix}\n{text}", "utf-8", newline="\r\n")
        return js.read_table(path, **options)

    return read


@pytest.mark.parametrize(
    ("suffix", "orders", "expected"),
    [
        ("soc", "2: 1,2,3\n1: 3,1,2\n", [[1, 1, 0], [1, 1, 0], [1, 0, 1]]),
        ("soi", "1: 2, 1\n\n2: 3\n", [[0, NAN, 1], [NAN, 0, NAN], [NAN, 0, NAN]]),
        ("toc", "2: {1,2},3\n1: 3,{1,2}\n", [[0, 1, 0], [0, 1, 0], [1, 0, 1]]),
        ("toi", "2: {2,3}\n1: {2,3}\n", [[0, 0, NAN]] * 3),
    ],
)
def test_each_voter_is_a_round(read, suffix, orders, expected):
    table = read(f"# NUMBER VOTERS: 3\n{NAMES}{orders}", suffix)
    assert table.actions == ("Al", "Cy", "Zoë")
    assert_array_equal(table.losses, expected)


def test_a_tie_uses_up_places(read):
    assert_array_equal(read(NAMES + "1: {1,2},3\n1: 1,{2,3}\n", top=2).losses, [[0, 1, 0], [0, 0, 0]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (NAMES + "1: 1,x,2\n", "Line 5 is '1: 1,x,2'"),
        (NAMES + "1: 1 2\n", "Line 5 is"),
        (NAMES + "1: {1,2\n", "Line 5 is"),
        (NAMES + "1: 1,4\n", "alternative 4"),
        (NAMES + "# NUMBER VOTERS: 9\n1: 1,2\n", "promises 9 voters"),
        (NAMES + "# NUMBER VOTERS: many\n1: 1,2\n", "header cannot be read"),
        (NAMES + "# ALTERNATIVE NAME 4: Al\n1: 1,2\n", "called 'Al'"),
        (NAMES, "ranks nothing"),
    ],
)
def test_a_damaged_file_is_refused(read, text, message):
    with pytest.raises(js.InputError, match=message):
        read(text)


def test_a_huge_count_is_refused_before_it_is_expanded(read):
    with pytest.raises(js.TooLargeError, match="50,000,000 rows"):
        read(NAMES + "1000000000000: 1,2\n")


def test_columns_cannot_be_named(read):
    with pytest.raises(js.InputError, match="Leave out rank="):
        read(NAMES + "1: 1,2\n", rank="place")
