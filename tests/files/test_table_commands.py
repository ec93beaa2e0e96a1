"""The reader's options and notes, through the commands and the window."""

import csv
import itertools

import openpyxl
import pytest

import resources

SAMPLES = resources.FOLDER / "samples"
COMMANDS = {"speeds.csv": ("fit", "--degree", 2), "houses.csv": ("train", "--steps", 50)}


def resaved(rows, form, folder):
    names, *data = rows
    path = folder / f"table.{'xlsx' if form == 'workbook' else 'txt'}"
    if form == "workbook":
        book = openpyxl.Workbook()
        numbers = [[cell if cell.isalpha() else float(cell) for cell in row] for row in data]
        for row in (["A title"], [], names, *numbers, ["Total", 1]):
            book.active.append([None, *row])
        book.save(path)
    elif form == "German":
        lines = [["Maße vom März"], names, ["(m)"] * len(names), *data, [], ["Quelle: eigene"]]
        text = "\r\n".join(";".join(line) for line in lines).replace(".", ",")
        path.write_bytes(text.encode("cp1252"))
    else:
        lines = ["# logged", *("".join(f"{cell:>12}" for cell in row) for row in rows)]
        path.write_bytes("\r".join(lines).encode("utf-16"))
    return path


@pytest.mark.parametrize("form", ["workbook", "German", "aligned"])
@pytest.mark.parametrize("sample", COMMANDS)
def test_a_resaved_table_gives_the_same_result(kernelscope, tmp_path, sample, form):
    command, *flags = *COMMANDS[sample], "--using", "numpy", "--json"
    rows = list(csv.reader((SAMPLES / sample).read_text().splitlines()))
    clean = kernelscope(command, SAMPLES / sample, *flags).json
    messy = kernelscope(command, resaved(rows, form, tmp_path), *flags)
    keys = ("coefficients", "outlier_rows") if command == "fit" else ("test_r2", "rows_used")
    assert [messy.json[key] for key in keys] == [clean[key] for key in keys]
    assert "Left out 1 line above the table" in messy.err


def test_a_doubt_names_the_flag_that_settles_it(kernelscope, tmp_path):
    (path := tmp_path / "t.csv").write_text("x;y\n1;1,000\n2;2,000\n3;3,000\n")
    asked = kernelscope("fit", path, "--degree", 1)
    assert (asked.code, asked.out) == (2, "")
    assert "--decimal point or --decimal comma" in asked.err
    for mark, slope in (("point", 1000), (",", 1)):
        fit = kernelscope(
            "fit", path, "--degree", 1, "--decimal", mark, "--separator", ";", "--json"
        )
        assert fit.json["coefficients"][1] == pytest.approx(slope)


def test_a_slow_read_tells_its_progress_on_stderr(kernelscope, monkeypatch):
    quick = kernelscope("fit", SAMPLES / "speeds.csv", "--json")
    seconds = itertools.count(step=5)
    monkeypatch.setattr("app.cli.table_options.monotonic", lambda: next(seconds))
    slow = kernelscope("fit", SAMPLES / "speeds.csv", "--json")
    assert (slow.out, quick.err) == (quick.out, "")
    assert slow.err == "Working through the file: 95%\n"


def test_the_window_says_what_the_reader_left_out(open_tab, tmp_path):
    (path := tmp_path / "t.csv").write_text((SAMPLES / "speeds.csv").read_text() + "Total,9\n")
    hands = open_tab("ransac")
    hands.open(path)
    assert hands.tab.form.about.text() == 'Left out 1 line below the table, from "Total 9".'
