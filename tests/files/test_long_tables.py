"""A long file goes to pandas in blocks, and must read exactly as a short one does."""

import threading

import numpy as np
import pytest

from app.files import progress
from app.files.tables import Unsettled, read_table, text
from app.files.tables.words import distinct
from tests.files.messy import cells_of, check, messy_table


@pytest.mark.parametrize("seed", range(40))
def test_any_mix_of_habits_reads_right_in_blocks(table_of, small_blocks, seed):
    messy = messy_table(seed, rows=150)
    check(table_of(messy.content), messy)


def summary(table):
    columns = [(c.name, c.kind, cells_of(c), c.strays) for c in table.columns]
    return columns, table.notes


@pytest.mark.parametrize("separator", ", ;")
@pytest.mark.parametrize(
    "line",
    [
        *("7,oops,a", "7,True,a", "7,1.5,a,extra", "7,1.5", "7", ",,", "NA,NA,NA", "   ", "# note"),
        *("#7,1.5,a", '7,1.5,"two\nlines"', '7,1.5,"open', '7,1.5,5" nail', "7,1.5,\0", "n,y,tag"),
        *("\nu,v,w", "7,1e999,a", "7,1.5,007", "7,-,a", "7,1.5,a\r8,2.5,b", "7,1.5,Köln", "7,−2,a"),
        *("12345678901234567890123,1.5,a", '7,1.5,"open\n8,2.5,shut" b'),
    ],
)
def test_an_odd_line_in_the_middle_reads_as_in_a_short_file(
    table_of, small_blocks, monkeypatch, line, separator
):
    rows = [f"{n},{n / 4},{'ab'[n % 2]}" for n in range(300)]
    content = "\n".join(["n,y,tag", *rows[:150], line, *rows[150:]]).replace(",", separator)
    in_blocks = table_of(content)
    monkeypatch.setattr(text, "SMALL_BYTES", 2**20)
    assert summary(in_blocks) == summary(table_of(content))
    assert in_blocks.rows >= 150


@pytest.mark.parametrize("separator", ", ")
@pytest.mark.parametrize("tag", ["a", '"a,b\nc"'])
@pytest.mark.parametrize("end", ["", "Total,1,z\n\nu,v,w,x\n" + "1,2,3,4\n" * 400])
def test_odd_lines_far_apart_in_one_block_read_as_in_a_short_file(
    table_of, small_blocks, monkeypatch, separator, tag, end
):
    rows = [f"{n},{n / 4},{tag}\n" for n in range(3000)]
    odd = ["# note\n", "7,1.5\n", "7,1.5,a,extra\n", "\n", "#7,1.5,a\n", "---\n", "7\n"]
    for place, line in enumerate(odd, 1):
        rows[400 * place] = line
    content = "".join(["n,y,tag\n", *rows, end]).replace(",", separator)
    monkeypatch.setattr(text, "BLOCK_BYTES", 2**20)
    in_blocks = table_of(content)
    monkeypatch.setattr(text, "SMALL_BYTES", 2**20)
    assert summary(in_blocks) == summary(table_of(content))
    assert in_blocks.rows == 2996


def test_an_inch_mark_does_not_make_a_block_end_inside_quotes(table_of, small_blocks):
    cells = ['5" nail' if n % 70 == 50 else '"two\nlines"' for n in range(400)]
    table = table_of("n,tag\n" + "".join(f"{n},{cell}\n" for n, cell in enumerate(cells)))
    assert cells_of(table.column("tag")) == [cell.strip('"') for cell in cells]


def test_long_codes_give_the_nearest_float_and_stay_as_written(table_of, small_blocks):
    codes = [
        str(n) for n in np.random.default_rng(0).integers(10**15, 2**63, 300) >> np.arange(300) % 9
    ]
    column = table_of("x,code\n" + "".join(f"1,{code}\n" for code in codes)).column("code")
    assert column.values.tolist() == list(map(float, codes))
    assert [each.decode() for each in column.written] == [c * (len(c) > 15) for c in codes]


@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize("usual", ["{}.5 kg", '"€1,{:03}.25"', "2024-05-01 10:{:02}", "id-{}"])
@pytest.mark.parametrize(
    "odd",
    [
        *("", "NA", "oops", "# note", "---", " 7 kg ", "７ kg", "−€2", "1 May 2024", "ö" * 12),
        *("x" * length for length in (7, 8, 23, 24, 31, 32, 39, 40, 47, 48, 55, 56, 400)),
    ],
)
def test_an_odd_cell_among_words_reads_as_in_a_short_file(
    table_of, small_blocks, monkeypatch, first, usual, odd
):
    cells = [usual.format(n % 60) for n in range(200)]
    cells[120] = odd
    rows = [f"{cell},{n}" if first else f"{n},{cell}" for n, cell in enumerate(cells)]
    content = "\n".join(["a,b", *rows])
    in_blocks = table_of(content)
    monkeypatch.setattr(text, "SMALL_BYTES", 2**20)
    assert summary(in_blocks) == summary(table_of(content))


def test_ids_are_numbered_in_order_of_appearance(table_of, small_blocks):
    ids = [f"u{n}" for n in np.random.default_rng(0).integers(0, 2000, 1500)]
    column = table_of("x,id\n" + "".join(f"1,{each}\n" for each in ids)).column("id")
    assert column.labels == tuple(dict.fromkeys(ids))
    assert cells_of(column) == ids


def test_words_whose_hashes_clash_stay_apart():
    class Clashing(str):
        def __hash__(self):
            return len(self)

    labels, codes = distinct(list(map(Clashing, ["a", "b", "cc", "b", "a", "dd", "dd"])))
    assert (labels, codes.tolist()) == (["a", "b", "cc", "dd"], [0, 1, 2, 1, 0, 3, 3])


def test_a_clue_or_a_doubt_far_down_the_file_counts(table_of, small_blocks):
    counts = "x;y\n" + "1;980\n" * 200 + "2;1.234\n" * 200
    with pytest.raises(Unsettled, match="row 201"):
        table_of(counts + "1;980\n" * 200)
    assert table_of(counts + "3;2,5\n" + "1;980\n" * 200).column("y").values[200] == 1234
    dates = table_of("day,y\n" + "01/02/2025,1\n" * 200 + "01/13/2025,1\n" + "01/02/2025,1\n" * 200)
    assert dates.columns[0].values[0] == np.datetime64("2025-01-02", "s").astype(float)


def test_labels_that_pandas_would_convert_stay_as_written(table_of, small_blocks):
    content = "x,tag,on\n" + "1,north,TRUE\n" * 400 + "2,007,false\n" * 300 + "1,north,TRUE\n" * 9
    assert [c.labels for c in table_of(content).columns] == [
        (),
        ("north", "007"),
        ("TRUE", "false"),
    ]


def test_a_plain_column_is_a_clue_for_a_grouped_one(table_of, small_blocks):
    assert set(table_of("x;y\n" + "1,5;1.234\n" * 400).column("y").values) == {1234}


def test_a_code_page_that_shows_only_far_down_is_decoded(table_of, small_blocks):
    content = "x,city\n" + "1,Bonn\n" * 12_000 + "2,Köln\n" + "1,Bonn\n" * 100
    assert table_of(content.encode("cp1252")).column("city").labels == ("Bonn", "Köln")


@pytest.fixture(scope="module")
def long_file(tmp_path_factory):
    values = np.random.default_rng(0).normal(size=(120_000, 2)) * [1e-9, 1e9]
    path = tmp_path_factory.mktemp("long") / "long.csv"
    path.write_text("x,y\n" + "".join(f"{x!r},{y!r}\n" for x, y in values.tolist()) + "Total,0\n")
    return path, values


def test_a_long_file_reads_exactly_and_reports_its_progress(long_file):
    path, values = long_file
    shares = []
    with progress.watching(shares.append):
        table = read_table(path)
    assert np.array_equal([column.values for column in table.columns], values.T)
    assert len(shares) > 3
    assert shares == sorted(shares)


def test_a_cancelled_read_leaves_no_thread(long_file):
    def cancel(share):
        if share > 0.4:
            raise progress.Cancelled

    with progress.watching(cancel), pytest.raises(progress.Cancelled):
        read_table(long_file[0])
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("table")]
