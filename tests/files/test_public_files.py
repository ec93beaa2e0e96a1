"""Published tables and pictures, against their known values."""

import csv
import hashlib

import numpy as np
import pytest

from app.files.images import read_picture
from app.files.tables import read_table


def test_every_series_has_its_rows_and_every_digit(public_data, expected):
    for entry in expected["fit"]:
        table = read_table(public_data / entry["file"])
        with (public_data / entry["file"]).open(newline="") as stream:
            ys = [float(row[entry["y"]]) for row in csv.DictReader(stream)]
        assert (table.rows, table.notes) == (entry["rows"], ())
        assert table.column(entry["y"]).values.tolist() == ys
        assert table.column(entry["x"]).kind == ("date" if entry["x"] == "timestamp" else "number")


@pytest.mark.parametrize("name", ["Norris", "Filip", "Wampler1", "Wampler3", "Wampler5"])
def test_nist_s_own_files_read_past_their_certificates(public_data, name):
    original, plain = (read_table(public_data / "fit" / f"{name}.{end}") for end in ("dat", "csv"))
    for axis in "xy":
        assert np.array_equal(original.column(axis).values, plain.column(axis).values)


def test_the_tracker_s_log_reads_past_its_comments(public_data):
    log = read_table(public_data / "fit" / "tennis_ball3-cv1.dlm")
    plain = read_table(public_data / "fit" / "tennis_ball3.csv")
    assert np.array_equal(log.column("3").values, plain.column("y_px").values)


def test_every_table_has_its_columns_and_gaps(public_data, expected):
    for entry in expected["tables"]:
        table = read_table(public_data / entry["file"])
        assert table.rows == entry["rows"]
        for name, column in zip(entry["columns"], table.columns, strict=True):
            assert column.name == name or not entry["format"]["header"]
            assert column.kind == ("text" if name == "car_name" else "number")
            assert np.isnan(column.values).sum() == entry["missing_cells"].get(name, 0)


def test_every_picture_has_its_own_values(public_data, expected):
    for entry in expected["images"]:
        picture = read_picture(public_data / entry["file"])
        values = np.dstack([*picture.pixels, *([] if picture.alpha is None else [picture.alpha])])
        assert (list(values.shape), values.dtype) == (entry["shape_hwc"], entry["dtype"])
        values = values.astype("<f8") / (255 if entry["description"].startswith("1-bit") else 1)
        if entry["pixels_sha256"]:
            assert hashlib.sha256(values.tobytes()).hexdigest() == entry["pixels_sha256"]
        corners = [part for half in np.vsplit(values, 2) for part in np.hsplit(half, 2)]
        assert [part.mean() for part in corners] == pytest.approx(entry["quadrant_means"], abs=1)
