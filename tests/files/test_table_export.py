import csv
import datetime

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.core.errors import UserError
from app.files.table_export import write_table
from app.files.tables import read_table
from tests.files.messy import cells_of, messy_table

INPUT = """\
code,day,stamp,y,=note,land
007,2025-04-03,2025-04-03T10:00+02:00,0.30000000000000004,=1+1,NA
12345678901234567890,2025-04-04,2025-04-04T10:00+02:00,=oops,"a, b",Köln
9,,,-2,@home,FR
"""
ADDED = {"y": np.array([0.1, np.nan, -np.inf], np.float32), "inlier": np.array([1, 0, 1], bool)}


def test_a_csv_keeps_every_value_and_defuses_formulas(table_of, tmp_path):
    write_table(path := tmp_path / "out.csv", table_of(INPUT), ADDED)
    with path.open(encoding="utf-8-sig", newline="") as stream:
        columns = {name: cells for name, *cells in zip(*csv.reader(stream), strict=True)}
    assert columns == {
        "code": ["007", "12345678901234567890", "9"],
        "day": ["2025-04-03", "2025-04-04", ""],
        "stamp": ["2025-04-03T10:00+02:00", "2025-04-04T10:00+02:00", ""],
        "y": ["0.30000000000000004", "'=oops", "-2"],
        "'=note": ["'=1+1", "a, b", "'@home"],
        "land": ["NA", "Köln", "FR"],
        "y (new)": ["0.1", "", "-inf"],
        "inlier": ["1", "0", "1"],
    }


def test_a_workbook_holds_numbers_dates_and_text_but_no_formula(table_of, tmp_path):
    write_table(path := tmp_path / "out.xlsx", table_of(INPUT), ADDED)
    sheet = openpyxl.load_workbook(path).active
    day, stamp = datetime.datetime(2025, 4, 3), "2025-04-03T10:00+02:00"
    assert [cell.value for cell in sheet[2]] == ["007", day, stamp, 0.1 + 0.2, "=1+1", "NA", 0.1, 1]
    assert {cell.data_type for row in sheet for cell in row} == {"s", "n", "d"}


@given(seed=st.integers(0, 2**32), suffix=st.sampled_from([".csv", ".tsv", ".xlsx"]))
def test_an_export_reads_back_row_for_row(tmp_path_factory, seed, suffix):
    folder, messy = tmp_path_factory.getbasetemp(), messy_table(seed)
    (folder / "in.txt").write_bytes(messy.content)
    table = read_table(folder / "in.txt")
    write_table(folder / f"out{suffix}", table, {"row": np.arange(table.rows)})
    again = read_table(folder / f"out{suffix}")
    assert list(map(cells_of, again.columns)) == [*messy.columns, list(range(table.rows))]
    assert [column.strays for column in again.columns[:-1]] == messy.strays


def test_units_and_skipped_rows_are_not_lost(table_of, tmp_path):
    table = table_of("t,price\ns,\n1,$5\n2,3,4\n3,$6\n4,$7\n")
    write_table(tmp_path / "out.tsv", table, {})
    assert (tmp_path / "out.tsv").read_text().splitlines()[:3] == [
        "t (s)\tprice ($)",
        "1\t5",
        "2\t3 4",
    ]


@pytest.mark.parametrize(("name", "rows"), [("out.png", 1), ("out.xlsx", 1_048_576)])
def test_a_format_that_cannot_hold_the_table_is_refused(tmp_path, name, rows):
    with pytest.raises(UserError, match=rf"{name}.*\.csv"):
        write_table(tmp_path / name, None, {"y": np.zeros(rows)})
    assert not list(tmp_path.iterdir())
