"""Numbers, dates and text in a table's cells."""

import math
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.files.tables import Unsettled, read_table
from tests.files.messy import cells_of


def pasted(*cells):
    return read_table("n\tv\n" + "".join(f"{n}\t{cell}\n" for n, cell in enumerate(cells)))


def column_of(*cells):
    return pasted(*cells).column("v")


def moment(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("cell", "value"),
    {
        **dict.fromkeys(["1,234.5", "1.234,5", "1 234,5", "1\u202f234.5", "1'234.5"], 1234.5),
        **dict.fromkeys(["1,234,567", "1.234.567", "12,34,567", "1.234567E+06"], 1234567),
        **dict.fromkeys(["-12", "−12", "(12)", "12-", "-$12", "$-12", "-1,2e1", "-12."], -12),
        **dict.fromkeys(["0,125", "0.125", ".125", "+0.125", "1.25D-01", "０．１２５"], 0.125),
        "1.234": 1.234,
        "12 %": 12,
        "3,50 €": 3.5,
        "5 km/h": 5,
        "-Inf": -math.inf,
        "01:02:03.5": 3723.5,
        "1:30 PM": 48600,
        "01:23.5": 83.5,
    }.items(),
)
def test_a_number_reads_in_any_usual_spelling(cell, value):
    column = column_of(cell, cell)
    assert (column.kind, cells_of(column)) == ("number", [value, value])


@pytest.mark.parametrize(
    "cell",
    ["1,23,4", "1.2.3", "10²", "½", "1_000", "0x1F", "<0.5", "5k", "5 g", "1-2", "2,5", "--5"],
)
def test_what_only_looks_like_a_number_is_a_stray(cell):
    column = column_of("1.5", cell, "2.25")
    assert (cells_of(column), column.strays) == ([1.5, None, 2.25], {1: cell})


@pytest.mark.parametrize("cell", ["", "NA", "N/A", "nan", "NULL", "?", "-", "#DIV/0!", "None", "."])
def test_a_missing_value_is_not_a_stray(cell):
    column = column_of("1.5", cell, "2.25")
    assert (cells_of(column), column.strays) == ([1.5, None, 2.25], {})


@given(st.lists(st.floats(allow_nan=False), min_size=1), st.sampled_from(["{!r}", "{:.17e}"]))
def test_every_float_reads_back_exactly(values, form):
    assert cells_of(column_of(0.5, *map(form.format, values)))[1:] == values


@given(st.lists(st.integers(-(10**18), 10**18), min_size=1), st.integers(1, 9))
def test_grouped_digits_give_the_nearest_float(wholes, places):
    texts = [f"{whole // 10**places:,}.{whole % 10**places:0{places}}" for whole in wholes]
    german = [text.translate(str.maketrans(".,", ",.")) for text in texts]
    expected = [float(text.replace(",", "")) for text in texts]
    assert cells_of(column_of("0,5", *german))[1:] == expected


@pytest.mark.parametrize(
    ("text", "point", "comma"),
    [
        ('x,y\n1,"1,234"\n2,"2,500"\n', [1234, 2500], [1.234, 2.5]),
        ("x;y\n1;1,234\n2;980\n", [1234, 980], [1.234, 980]),
        ("x;y\n1;1.234\n2;2.500\n", [1.234, 2.5], [1234, 2500]),
        ("x\ty\n1\t980\n2\t1.200\n", [980, 1.2], [980, 1200]),
    ],
)
def test_three_digits_after_a_mark_with_no_other_clue_are_asked_about(table_of, text, point, comma):
    with pytest.raises(Unsettled, match=r'row \d of "y" could be .* --decimal point'):
        table_of(text)
    assert cells_of(table_of(text, decimal="point").column("y")) == point
    assert cells_of(table_of(text, decimal="comma").column("y")) == comma


def test_a_clue_in_another_column_settles_the_decimal_mark(table_of):
    assert cells_of(table_of("x;y\n1,5;1,234\n").column("y")) == [1.234]
    assert cells_of(table_of("x;y\n1.5;1,234\n").column("y")) == [1234]


@pytest.mark.parametrize(
    ("cell", "parts"),
    {
        **dict.fromkeys(
            [
                *("2025-04-23", "2025/4/23", "23/04/2025", "4/23/2025", "23.04.2025", "23.04.25"),
                *("23 Apr 2025", "23-APR-25", "April 23rd, 2025", "Wed, 23 Apr 2025", "23APR2025"),
                *("23. April 2025", "23 avril 2025", "2025年4月23日", "4/23/25 12:00 AM"),
            ],
            (2025, 4, 23),
        ),
        **dict.fromkeys(
            [
                *("2025-04-23 13:05", "2025-04-23T13:05:00Z", "2025-04-23T15:35:00+02:30"),
                *("2025-04-23 09:05 EDT", "Wed Apr 23 15:05:00 CEST 2025"),
                *("4/23/2025 1:05:00 PM", "20250423T130500", "Wed, 23 Apr 2025 08:05:00 -0500"),
            ],
            (2025, 4, 23, 13, 5),
        ),
        **dict.fromkeys(["2025-04", "Apr 2025", "04/2025"], (2025, 4, 1)),
        "2025-04-23 13:05:06.250": (2025, 4, 23, 13, 5, 6, 250_000),
        "03.04.2025": (2025, 4, 3),
        "1066-10-14": (1066, 10, 14),
    }.items(),
)
def test_a_date_reads_in_any_usual_spelling(cell, parts):
    column = column_of(cell, cell)
    assert (column.kind, cells_of(column)) == ("date", [moment(*parts)] * 2)


def test_a_day_that_does_not_exist_is_a_stray():
    column = column_of("2024-02-29", "2025-02-29", "2025-03-01")
    assert column.strays == {1: "2025-02-29"}


def test_dates_that_read_both_ways_are_asked_about(table_of):
    text = "day,y\n03/04/2025,1\n05/04/2025,2\n"
    with pytest.raises(Unsettled, match=r"2025-04-03 or 2025-03-04. Give --date-order dmy"):
        table_of(text)
    assert table_of(text, date_order="dmy").columns[0].values[0] == moment(2025, 4, 3)
    assert table_of(text, date_order="mdy").columns[0].values[0] == moment(2025, 3, 4)
    assert table_of(f"{text}13/04/2025,3\n").columns[0].values[0] == moment(2025, 4, 3)
    assert table_of(text, keep_columns=("y",)).rows == 2


@pytest.mark.parametrize(
    "cells", [("13/04/2025", "14/04/2025", "04/15/2025"), ("24/01/30", "24/01/31", "24/02/01")]
)
def test_dates_in_mixed_or_unusual_order_are_asked_about(cells):
    with pytest.raises(Unsettled, match="--date-order"):
        pasted(*cells)


def test_text_keeps_its_labels_and_its_gaps():
    column = column_of("north", " north ", "7", "NA", "None", "", "south")
    assert cells_of(column) == ["north", "north", "7", None, "None", None, "south"]


def test_labels_that_differ_only_in_case_are_pointed_out():
    assert pasted("north", "North.").notes == ('In "v", "north" and "North." count as different.',)
