"""Finding the table in a text file."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.core.errors import UserError
from app.files.tables import Unsettled, read_table
from tests.files.messy import cells_of, check, messy_table

XY = {"x": [1, 2, 3], "y": [1.5, 2.25, -4]}
ROWS = "1,1.5\n2,2.25\n3,-4\n"


def contents(table):
    return {column.name: cells_of(column) for column in table.columns}


@pytest.mark.parametrize(
    "text",
    [
        "x;y\n1;1,5\n2;2,25\n3;-4\n",
        "x\ty\r\n1\t1,5\r\n2\t2,25\r\n3\t-4",
        "x,y\r1,1.5\r2,2.25\r3,-4\r",
        "x,y\r\r\n1,1.5\r\r\n2,2.25\r\r\n3,-4\r\r\n\x1a",
        "  x     y\n  1   1.5\n  2  2.25\n  3    -4\n",
        "x y\n1 1,5\n2 2,25\n3 -4\n",
        '"x", "y" \n"1" , "1.5"\n 2 ,2.25 \n3, -4\n',
        'x,y\n1,"1,5"\n2,"2,25"\n3,-4\n',
        "sep=;\nx;y\n1;1.5\n2;2.25\n3;-4\n",
        "```\n| x | y |\n|---|--:|\n| 1 | 1.5 |\n| 2 | 2.25 |\n| 3 | -4 |\n```\n",
        "# x y\n1 1.5\n2 2.25\n3 -4\n",
        "# x y\n1\t1.5\n2\t2.25\n3\t-4\n",
        f"#x,y\n{ROWS}",
        f"A title, with a comma\n\nx,y\n{ROWS}",
        f"Title,\n,\nx,y\n{ROWS}",
        f"2024-05-01\nx,y\n{ROWS}",
        f'He said "hello\nx,y\n{ROWS}',
        f"Device,Probe 7\nRate,100\nGain,2.5\nx,y\n{ROWS}",
        f"Operator,Kim\nx,y\n{ROWS}",
        f"Input,\nx,y\n{ROWS}",
        f"x,y\ns,m/s\n{ROWS}",
        f"x,y\n(days),(widgets)\n{ROWS}",
        f"x,y\n,mm\n{ROWS}",
        f"x,y\n\n# calibrated\n{ROWS}",
        f"x,y\n{ROWS}Total,-0.25\n",
        f"x,y\n{ROWS}\nMean,-0.083\nMin,-4\nMax,2.25\n",
        f"x,y\n{ROWS}Source: NIST, 2020\n",
        f"x,y\n{ROWS}(3 rows)\n",
        f"x,y\n{ROWS}\nu,v\n9,9\n8,8\n",
        "x,y\n1,1.5\n\n,\n# a pause, of 5 s\n2,2.25\n#2.5,7\n3,-4\n,\n,\n",
        "x,y\n\n1,1.5\n\n2,2.25\n\n3,-4\n\n",
        ",x,,y,\n,1,,1.5,\n,2,,2.25,\n,3,,-4,\n",
        "x,y\n1,1.5,\n2,2.25,\n3,-4,\n",
        "x,y,note\n1,1.5\n\n2,2.25\n3,-4\n",
        "x,y,\n1,1.5\n2,2.25\n3,-4\n",
    ],
)
def test_a_messy_file_gives_the_numbers_of_a_clean_one(table_of, text):
    assert contents(table_of(text)) == XY


@pytest.mark.parametrize(
    ("header", "encoding"),
    [
        *(("Größe;µm", each) for each in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32")),
        ("Año;Precio €", "cp1252"),
        ("Temp (°C);µm", "cp1252"),
        ("Время;Скорость", "cp1251"),
        ("時間;速度データ", "cp932"),
        ("x 👩‍💻;Feë Fâsü", "utf-8"),
    ],
)
def test_names_survive_their_encoding(table_of, header, encoding):
    table = table_of(f"{header}\r\n1;2,5\r\n2;3\r\n".encode(encoding))
    assert contents(table) == dict(zip(header.split(";"), ([1, 2], [2.5, 3]), strict=True))


def test_a_guessed_code_page_is_said_and_can_be_overruled(table_of):
    content = "długość;y\n1;2\n".encode("cp1250")
    assert "--encoding" in table_of(content).notes[0]
    assert table_of(content, encoding="cp1250").columns[0].name == "długość"


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (ROWS, ["column 1", "column 2"]),
        ("0,1\n1,6\n2,63\n", ["column 1", "column 2"]),
        ("x,x,\n1,2,3\n4,5,6\n7,8,9\n", ["x", "x (2)", "column 3"]),
        (",x\n0,1.5\n1,2.5\n2,3.5\n", ["column 1", "x"]),
        ('"x" "y"\n"1" 4 5\n"2" 6 7\n"3" 8 1\n', ["column 1", "x", "y"]),
        ("land,2019,2020\nA,5,8\nB,7,3\nC,1,9\n", ["land", "2019", "2020"]),
        ("0,1,2\n0.5,0.1,0.7\n0.2,0.4,0.3\n0.9,0.8,0.6\n", ["0", "1", "2"]),
        ("time,400,500\n1,0.5,0.1\n2,0.4,0.3\n3,0.8,0.6\n", ["time", "400", "500"]),
        ("time (s) mass [kg]\n1 2\n3 4\n5 6\n", ["time (s)", "mass [kg]"]),
        ("air speed   fuel used\n1 2\n3 4\n5 6\n", ["air speed", "fuel used"]),
        ("stop\tload\nroute 661\t2\nroute 662\t3\nroute 663\t4\n", ["stop", "load"]),
        ("date time v\n" + "2024-01-02 10:00:00 5\n" * 3, ["date time", "v"]),
        ('"net\nmass",y\n1,2\n3,4\n5,6\n', ["net mass", "y"]),
        ("# of rooms,price\n1,2\n3,4\n5,6\n", ["# of rooms", "price"]),
        ("% fat,price\n1,2\n3,4\n5,6\n", ["% fat", "price"]),
        ("#,price\n1,2\n3,4\n5,6\n", ["#", "price"]),
        ("year,calls,cost\nyr,millions,francs\n1,2,3\n4,5,6\n7,8,9\n", ["year", "calls", "cost"]),
        ("In,In,Out\na,b,c\n1,2,3\n4,5,6\n7,8,9\n", ["a", "b", "c"]),
        ("Time run\nt,v\n1,2\n3,4\n5,6\n", ["t", "v"]),
        ("Report 7, draft\n\n1,2,3\n4,5,6\n7,8,9\n", ["column 1", "column 2", "column 3"]),
        ("route 66\t1\nroute 7 b\t2\nroute 88\t3\n", ["column 1", "column 2"]),
        ("Exported: 2024-05-01\n\na 1\nb 2\nc 3\n", ["column 1", "column 2"]),
        ("name,v\na,1\n\nb,oops\nc,3\n", ["name", "v"]),
        ("oops,2\n3,4\n5,6\n", ["column 1", "column 2"]),
        ("1950,1951\n1951,1953\n1955,1959\n", ["column 1", "column 2"]),
        ("t,v\n" + "week 4 of 2027,1\n" * 3, ["t", "v"]),
        ("x,\ty\n1,\t2.5\n3,\t4.5\n5,\t6\n", ["x", "y"]),
        ("id,v\n#1,2\n#2,4\n#3,6\n", ["id", "v"]),
        ("grade,v\nAverage,2\nGood,4\nAverage,7\n", ["grade", "v"]),
    ],
)
def test_the_header_is_found_and_no_row_is_lost_to_it(table_of, text, names):
    table = table_of(text)
    assert [column.name for column in table.columns] == names
    assert table.rows == 3


def test_what_was_left_out_is_said(table_of):
    table = table_of(f"My title\nx,y\ns,kg\n{ROWS}Total,-0.25\n")
    assert table.notes == (
        'Left out 1 line above the table, from "My title".',
        'Read "s kg" as a row of units.',
        'Left out 1 line below the table, from "Total -0.25".',
    )
    assert [column.unit for column in table.columns] == ["s", "kg"]


def test_a_row_of_sums_is_left_out_whatever_its_label(table_of):
    table = table_of("item,n,cost\na,1,2.5\nb,2,1\nc,4,3\nd,8,1\nYhteensä,15,7.5\n")
    assert cells_of(table.column("n")) == [1, 2, 4, 8]
    assert table_of("x,y\n1,2\n2,4\n3,7\n4,9\n\n10,22\n").rows == 4


def test_a_subtotal_among_the_rows_is_pointed_out(table_of):
    table = table_of("item,n\na,1\nb,2\nSubtotal,3\nc,5\n")
    assert table.notes == ('"item" marks row 3 as a total, but it was kept as data.',)
    ids = [f"a{n},1\n" for n in range(12_000)]
    table = table_of("".join(["item,n\n", *ids[:-5], "SUBTOTAL,3\n", *ids[-5:]]))
    assert table.notes == ('"item" marks row 11996 as a total, but it was kept as data.',)


@pytest.mark.parametrize("row", range(5))
def test_a_stray_word_in_any_row_is_listed_and_keeps_the_row_numbers(table_of, row):
    ys = [10, 20, 30, 40, 50]
    cells = [*ys[:row], "oops", *ys[row + 1 :]]
    table = table_of("x,y\n" + "".join(f"{x},{y}\n" for x, y in enumerate(cells)))
    assert cells_of(table.column("y")) == [None if y == "oops" else y for y in cells]
    assert table.column("y").strays == {row: "oops"}
    assert table.notes == (f'"y" has no number in row {row + 1} ("oops").',)


@pytest.mark.parametrize("line", ["3,1,234.5", "3,Paris, France,7"])
def test_a_row_with_too_many_cells_is_skipped_rather_than_shifted(table_of, line):
    table = table_of(f"x,y\n1,10\n2,20\n{line}\n4,40\n5,50\n")
    assert contents(table) == {"x": [1, 2, None, 4, 5], "y": [10, 20, None, 40, 50]}
    assert "row 3" in table.notes[0]


def test_among_spaces_a_short_row_is_skipped_since_any_cell_may_be_the_missing_one(table_of):
    table = table_of("a b c\n1 2 3\n4   6\n7 8 9\n1 1 1\n")
    assert cells_of(table.column("b")) == [2, None, 8, 1]


def test_a_file_cut_within_its_last_row_says_so(table_of):
    table = table_of("a,b,c\n1,2,3\n4,5,6\n7,8")
    assert cells_of(table.column("c")) == [3, 6, None]
    assert "row 3" in table.notes[0]


def test_a_quote_that_never_closes_swallows_no_rows(table_of):
    table = table_of('x,name\n1,"pipe\n2,5" nail\n3,"two\nlines"\n4,end\n')
    assert cells_of(table.column("x")) == [1, 2, 3, 4]


def test_a_long_preamble_is_passed_over(table_of):
    preamble = "".join(f"# setting {number} = {number}\n" for number in range(700))
    assert contents(table_of(f"{preamble}x,y\n{ROWS}")) == XY


def test_options_overrule_the_reader(table_of):
    assert contents(table_of("10,20\n1,2\n", header_row=1)) == {"10": [1], "20": [2]}
    assert contents(table_of(f"x,y\n{ROWS}\nu,v\n9,8\n", header_row=6)) == {"u": [9], "v": [8]}
    assert table_of("2019,2020\n5,8\n7,3\n", header_row=0).rows == 3
    chosen = table_of(f"x,y\n{ROWS}", keep_columns=("Y",), separator="comma")
    assert contents(chosen) == {"y": XY["y"]}
    assert chosen.origin.flags == ("--separator", "comma", "--keep-columns", "Y")


@pytest.mark.parametrize(
    ("text", "values"), [("mass\n1,5\n2,25\n", [1.5, 2.25]), ("1,234.5\n2,000.0\n", [1234.5, 2000])]
)
def test_a_comma_that_may_be_part_of_a_number_is_asked_about(table_of, text, values):
    with pytest.raises(Unsettled, match="--separator none"):
        table_of(text)
    assert cells_of(table_of(text, separator="none").columns[0]) == values


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b" \n\n", "is empty"),
        (b"x,y\n", 'no rows of data below "x y"'),
        (b"x,y\nred,green\n", "no column of numbers"),
        (bytes(range(256)) * 9, "not (a table|text)"),
        (b'{"x": [1,2,3], "y": [4,5,6]}', "is not a table"),
        (b"id,town,people\n1,Bonn,336,817\n2,Ulm,126,329\n", "may be part of a number"),
        (b"1,05\n2,5\n", "may be part of a number"),
        (b"x,y\n1,5,2,5\n2,5,3,5\n", "may be part of a number"),
        (b"1,2\n1,2\n1,2\n1,2,3\n" * 5, "--separator"),
        (b"x,y\n1," + b"a" * 200_000, "a cell of over"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_a_table_gets_a_message(table_of, content, message):
    with pytest.raises(UserError, match=f"t.csv.*{message}"):
        table_of(content)


def test_pasted_cells_read_as_a_file_does():
    table = read_table("x\ty\r\n1\t1,5\r\n2\t2,25\r\n3\t-4\r\n")
    assert (contents(table), table.origin.path) == (XY, "")


@settings(max_examples=150)
@given(seed=st.integers(0, 2**32))
def test_any_mix_of_habits_reads_right(tmp_path_factory, seed):
    messy, path = messy_table(seed), tmp_path_factory.getbasetemp() / "messy.txt"
    path.write_bytes(messy.content)
    check(read_table(path), messy)
