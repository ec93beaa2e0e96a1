"""A long run of the readers on messy and damaged files. It is not part of the test suite.

    python -m tests.files.fuzz [SECONDS] [FIRST_SEED]

A messy file must read right. A damaged one may read or be refused, but never with a traceback,
and no case may take over a minute. A failure names its seed, and leaves its file.
"""

import contextlib
import faulthandler
import io
import random
import re
import shutil
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import numpy as np

from app.core.errors import UserError
from app.files import arrays, experiment, images, reading
from app.files.table_export import write_table
from app.files.tables import TableOptions, read_table, text
from app.files.tables.options import DATE_ORDERS, DECIMALS, SEPARATORS
from tests.files.experiments import essence, random_experiment
from tests.files.messy import check, messy_table, random_array

DATA = Path(__file__).parent / "data"
SPLINTERS = [b'"', b"\n", b"\r", b"\n\n", b",", b";", b"\t", b" ", b"#", b"-", b".", b":", b"\0"]
SPLINTERS += [b"\xff", b"e999", b"9" * 30, b"NaN", b"null", b"Total", b"[]", b"{}", b"<", b"0"]


def damaged(content, rng):
    content = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 5, 30])):
        start = rng.randint(0, len(content))
        stop = start + rng.choice([0, 1, 1, 4, 40])
        same_length = rng.randbytes(len(content[start:stop]))
        content[start:stop] = rng.choice([b"", same_length, same_length, rng.choice(SPLINTERS)])
    if rng.random() < 0.3 and (numbers := list(re.finditer(rb"\d+", content))):
        content[slice(*rng.choice(numbers).span())] = rng.choice([b"0", b"-1", b"7", b"9" * 12])
    return bytes(content[: rng.randint(0, len(content))] if rng.random() < 0.1 else content)


def damaged_inside(content, rng):
    """A sound zip archive with one damaged member."""
    with zipfile.ZipFile(io.BytesIO(content)) as old:
        members = {name: old.read(name) for name in old.namelist()}
    name = rng.choices(list(members), [len(data) + 99 for data in members.values()])[0]
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as new:
        for member, data in (members | {name: damaged(members[name], rng)}).items():
            new.writestr(member, data)
    return stream.getvalue()


def spoil(path, rng):
    inside = zipfile.is_zipfile(path) and rng.random() < 0.8
    path.write_bytes((damaged_inside if inside else damaged)(path.read_bytes(), rng))


def any_options(rng):
    choices = {"separator": SEPARATORS, "decimal": DECIMALS, "date_order": DATE_ORDERS}
    choices |= {"header_row": [0, 1, 2, 5, 999], "encoding": ["cp1252", "utf_16", "hex", "?"]}
    given = {name: rng.choice(list(each)) for name, each in choices.items() if rng.random() < 0.1}
    return TableOptions(**given)


def text_case(folder, rng):
    long = rng.random() < 0.3
    messy, path = messy_table(rng.randrange(2**32), 150 if long else None), folder / "a.txt"
    path.write_bytes(messy.content)
    sizes = {"SMALL_BYTES": 0, "HEAD_LINES": 40, "TAIL_LINES": 8, "BLOCK_BYTES": 900}
    with patch.multiple(text, **sizes) if long else contextlib.nullcontext():
        check(read_table(path), messy)
        for _ in range(3):
            spoil(path, rng)
            with contextlib.suppress(UserError):
                write_table(folder / "out.csv", read_table(path, any_options(rng)), {})


def sheet_case(folder, rng):
    path = folder / rng.choice(["rain.xls", "rain.ods", "rain.xlsx"])
    if path.suffix == ".xlsx":
        write_table(path, read_table(DATA / "rain.ods"), {})
    else:
        shutil.copyfile(DATA / path.name, path)
    spoil(path, rng)
    with contextlib.suppress(UserError):
        read_table(path, any_options(rng))


def array_case(folder, rng):
    path = folder / rng.choice(["a.npy", "a.png", "a.jpg", "a.tif"])
    pixels = random_array(rng, (rng.choice([1, 3]), 9, 14), np.uint8)
    if path.suffix == ".npy":
        arrays.write_array(path, pixels[0])
    else:
        images.write_picture(path, pixels)
    spoil(path, rng)
    with contextlib.suppress(UserError):
        reading.read(path, rng.choice([("picture", "numbers"), ("picture", "table")]))


def experiment_case(folder, rng):
    saved, path = random_experiment(rng.randrange(2**32)), folder / "a.kscope"
    experiment.save(path, saved)
    assert essence(experiment.load(path)) == essence(saved)
    spoil(path, rng)
    with contextlib.suppress(UserError):
        experiment.load(path)


def main(seconds=600, seed=0):
    warnings.simplefilter("error")
    cases = [text_case, text_case, sheet_case, array_case, experiment_case]
    counts, end = Counter(), time.monotonic() + seconds
    while time.monotonic() < end:
        case, folder = cases[seed % len(cases)], Path(tempfile.mkdtemp(prefix=f"fuzz-{seed}-"))
        faulthandler.dump_traceback_later(60, exit=True)
        try:
            case(folder, random.Random(seed))
            shutil.rmtree(folder)
        except Exception:
            print(f"Seed {seed} failed; its files are in {folder}.", traceback.format_exc(-3))
            counts["failures"] += 1
        counts[case.__name__] += 1
        seed += 1
    faulthandler.cancel_dump_traceback_later()
    print(dict(counts))
    return bool(counts["failures"])


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
