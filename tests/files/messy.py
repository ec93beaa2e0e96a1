"""Seeded tables with known values, written as people and their programs write them."""

import csv
import datetime
import io
import math
import random
from dataclasses import dataclass

import numpy as np

NAMES = ["time", "Speed", "mass", "Größe", "depth", "price", "load", "année", "width", "ratio"]
WORDS = ["north", "south", "Köln", "São Paulo", "a, b", "x; y", 'the "best"', "route 66", "=1+1"]
GAPS = ["", "NA", "n/a", "NaN", "?", "null", "#N/A", "-"]
DATES = ["%Y-%m-%d", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M", "%d/%m/%Y", "%m/%d/%Y %I:%M %p"]
DATES += ["%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%Y/%m/%d", "%d-%b-%y"]
TITLES = [
    ["Measurements of March"],
    ["# written by the logger", "# gain: 12, offset: 3"],
    ["Report 7, second draft", ""],
    ["% x y", "%", ""],
    ["Station: Nord 3", "Exported: 2024-05-01 10:00", ""],
]
FOOTERS = [["Source: own measurements"], ["", "End of report"], ["# 40 rows"], ["", ""]]


@dataclass
class Messy:
    content: bytes
    names: list[str] | None
    columns: list[list]  # floats (seconds for dates) or words; None where there is no value
    strays: list[dict[int, str]]


def cells_of(column):
    """A column's values as Messy holds them."""
    return [
        None if math.isnan(value) else column.labels[int(value)] if column.kind == "text" else value
        for value in column.values.tolist()
    ]


def check(table, messy):
    assert [cells_of(column) for column in table.columns] == messy.columns
    assert [column.strays for column in table.columns] == messy.strays
    if messy.names:
        assert [column.name for column in table.columns] == messy.names


def messy_table(seed, rows=None):
    rng = random.Random(seed)
    rows = rows or rng.randint(8, 40)
    separator = rng.choice(",;\t| ")
    mark = rng.choice("." if separator == "," else ".,")
    group = rng.choice(["", "", "," if mark == "." else ".", "\u00a0" if separator != " " else ""])
    kinds = ["float", *rng.choices(["float", "int", "date", "text"], k=rng.randint(1, 4))]
    rng.shuffle(kinds)
    made = [_column(rng, kind, rows, mark, group) for kind in kinds]
    texts, values = [each[0] for each in made], [each[1] for each in made]
    strays = [{} for _ in kinds]
    # With no header, a stray in the first rows could as well be a header below export details.
    for row in rng.sample(range(4, rows - 1), rng.randint(0, 2)):
        column = rng.choice([n for n, kind in enumerate(kinds) if kind != "text"])
        word = rng.choice(["oops", *GAPS[separator == " " :]])
        texts[column][row], values[column][row] = word, None
        if word == "oops":
            strays[column][row] = word

    names = rng.sample(NAMES, len(kinds)) if rng.random() < 0.8 else None
    units = [[f"[{rng.choice(['s', 'kg', 'm'])}]" for _ in kinds]] if rng.random() < 0.2 else []
    grid = [*([names, *units] if names else []), *zip(*texts, strict=True)]
    padding = rng.choice([[], [], [""]]) if separator != " " else []
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    lines = []
    for row in grid:
        line = io.StringIO()
        csv.writer(line, delimiter=separator, quoting=quoting).writerow([*row, *padding])
        lines.append(line.getvalue().removesuffix("\r\n"))
    if rng.random() < 0.3:
        lines.insert(rng.randint(4, len(lines)), rng.choice(["", "  ", separator * len(kinds)]))
    lines = [*rng.choice([[], [], *TITLES]), *lines, *rng.choice([[], [], *FOOTERS])]
    text = rng.choice(["\n", "\r\n", "\r"]).join([*lines, *[""] * rng.randint(0, 1)])
    encoding = rng.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
    return Messy(text.encode(encoding), names, values, strays)


def _column(rng, kind, rows, mark, group):
    """Its first row leaves no doubt of the decimal mark or the date order."""
    if kind == "text":
        words = rng.choices(WORDS, k=rows)
        return words, list(words)
    if kind == "date":
        form = rng.choice(DATES)
        start = datetime.datetime(rng.randint(1990, 2030), rng.randint(1, 12), rng.randint(13, 28))
        step = datetime.timedelta(minutes=rng.randint(1, 3000))
        texts = [(start + row * step).strftime(form) for row in range(rows)]
        moments = [datetime.datetime.strptime(text, form) for text in texts]
        return texts, [moment.replace(tzinfo=datetime.UTC).timestamp() for moment in moments]
    places = 0 if kind == "int" else rng.choice([1, 2, 3, 6])
    scale = 10 ** rng.randint(1, 7)
    values = [round(rng.uniform(-scale, scale), places) + 0.0 for _ in range(rows)]
    values[0] = 0.5 if kind == "float" else values[0]
    swap = str.maketrans({".": mark, ",": group})
    return [f"{value:,.{places}f}".translate(swap) for value in values], values


def random_array(rng, shape, dtype):
    """Any bit patterns, NaN and infinities among them."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    return np.frombuffer(rng.randbytes(size), dtype).reshape(shape).copy()
