"""Tables in spreadsheets and .npy files."""

import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pytest

from app.core.errors import UserError
from app.files import arrays, reading
from app.files.tables import TableOptions, read_table
from tests.files.messy import cells_of

DATA = Path(__file__).parent / "data"
APRIL_3 = datetime.datetime(2025, 4, 3, tzinfo=datetime.UTC).timestamp()


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("name", ["rain.xls", "rain.ods"])
def test_older_and_open_formats_read_right(name):
    table = read_table(DATA / name)
    day, rain, gauge = table.columns
    assert cells_of(day) == [APRIL_3 + 86400 * n for n in range(4)]
    assert (cells_of(rain), rain.unit, rain.strays) == ([1.234, 0.1, None, 12], "mm", {2: "broken"})
    assert cells_of(gauge) == ["north", "=1+1", "north", "Köln"]
    assert table.notes[0] == 'Read sheet "Rain", one of 2.'
    assert read_table(DATA / name, TableOptions(sheet="2", header_row=3)).columns[1].name == "rain"


def test_a_sheet_is_chosen_by_name_or_number(tmp_path):
    path = workbook(tmp_path / "b.xlsx", One=[["x"], [1]], Two=[[], [], [None, "y"], [None, 2]])
    for key in ("two", "2"):
        assert cells_of(read_table(path, TableOptions(sheet=key, header_row=3)).column("y")) == [2]
    with pytest.raises(UserError, match=r'no sheet "3".*One, Two'):
        read_table(path, TableOptions(sheet="3"))


def test_numbers_typed_as_text_do_not_change_the_real_ones(tmp_path):
    path = workbook(tmp_path / "b.xlsx", S=[["y"], [1.234], ["2,5"], [" 3,75 "], ["#N/A"]])
    assert cells_of(read_table(path).column("y")) == [1.234, 2.5, 3.75, None]


def test_a_sheet_longer_than_one_block_loses_only_its_total(tmp_path):
    rows = [["n", "y"], *([n, n / 7] for n in range(1500)), ["Total", 1]]
    table = read_table(workbook(tmp_path / "b.xlsx", S=rows))
    assert cells_of(table.column("n")) == list(range(1500))


@pytest.mark.parametrize("name", ["rain.xls", "rain.ods", "b.xlsx"])
def test_a_spreadsheet_cut_short_gets_a_message(tmp_path, name):
    whole = workbook(tmp_path / name, S=[[1]]) if name == "b.xlsx" else DATA / name
    (tmp_path / name).write_bytes(whole.read_bytes()[:900])
    with pytest.raises(UserError, match=f"{name} is cut short"):
        read_table(tmp_path / name)


def test_a_file_is_known_by_its_content_not_its_name(tmp_path):
    (tmp_path / "export.xls").write_text("x\ty\n1\t2\n")
    assert read_table(tmp_path / "export.xls").rows == 1
    assert read_table(workbook(tmp_path / "b.csv", S=[["x"], [1], [2]])).rows == 2


@pytest.mark.parametrize("dtype", ["<f4", ">f8", "u1", ">i2"])
@pytest.mark.parametrize("order", "CF")
def test_an_array_reads_as_numbers_or_as_a_table(tmp_path, dtype, order):
    path = tmp_path / "a.npy"
    arrays.write_array(path, np.array([[1, 2], [3, 4], [5, 6]], dtype, order=order))
    values = reading.read(path, ("numbers", "table")).values
    assert values.tolist() == [[1, 2], [3, 4], [5, 6]]
    assert values.dtype.isnative and values.flags.c_contiguous
    assert list(map(cells_of, reading.read(path, ("table",)).columns)) == [[1, 3, 5], [2, 4, 6]]


def test_a_record_array_keeps_its_names(tmp_path):
    fields = [("day", "M8[D]"), ("y", "f4"), ("tag", "U3")]
    np.save(tmp_path / "a.npy", np.array([("2025-04-03", 1.5, "a"), ("NaT", 2, "b")], fields))
    table = read_table(tmp_path / "a.npy")
    assert {c.name: cells_of(c) for c in table.columns} == {
        "day": [APRIL_3, None],
        "y": [1.5, 2],
        "tag": ["a", "b"],
    }


def test_a_grid_of_text_serves_as_an_array_if_it_has_no_gap():
    assert reading.read("1 0\n-2 0.5\n", ("numbers",)).values.tolist() == [[1, 0], [-2, 0.5]]
    with pytest.raises(UserError, match='row 2 of "column 2"'):
        reading.read("1,0\n2,\n3,4\n", ("numbers",))


@pytest.mark.parametrize(
    ("array", "kind", "message"),
    [
        (np.array([{}, 1], object), "numbers", "pickled"),
        (np.zeros(2, complex), "numbers", "complex128"),
        (np.zeros((0, 3)), "table", "is empty"),
        (np.zeros((2, 2, 2)), "table", r"\(rows, columns\)"),
        (np.zeros((2, 2)), "picture", "is not a picture"),
    ],
)
def test_an_array_that_cannot_serve_gets_a_message(tmp_path, array, kind, message):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(UserError, match=f"a.npy.*{message}"):
        reading.read(tmp_path / "a.npy", (kind,))
