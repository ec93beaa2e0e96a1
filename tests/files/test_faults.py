"""Kills, full disks, read-only folders, and files that claim too much. Each needs a process."""

import io
import struct
import subprocess
import sys
import tempfile
import tracemalloc
import zipfile
import zlib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import openpyxl
import psutil
import pytest
from PIL import Image

from app.core.errors import UserError
from app.files import experiment, limits
from app.files.tables import read_table

ROOT = Path(__file__).parents[2]
linux = pytest.mark.skipif(sys.platform != "linux", reason="It caps a process as Linux does.")

WRITERS = """
import os, sys
from pathlib import Path
import numpy as np
from app import workloads
from app.core.data import Numbers, Origin
from app.core.errors import UserError
from app.files import arrays, experiment, images, progress, table_export

noise = np.random.default_rng(0).integers(0, 256, (3, 200, 200), np.uint8)
tab = workloads.load("convolution")
data = {slot.name: Numbers(origin=Origin(name="n"), values=noise) for slot in tab.slots}
saved = experiment.SavedTab(setup=tab.preset().but(inputs=data))
whole = experiment.Experiment(tabs={"convolution": saved}, current="convolution")
writers = {
    "a.kscope": lambda path: experiment.save(path, whole),
    "a.npy": lambda path: arrays.write_array(path, noise),
    **dict.fromkeys(["a.png", "a.tif", "a.jpg"], lambda path: images.write_picture(path, noise)),
    **dict.fromkeys(
        ["a.csv", "a.xlsx"],
        lambda path: table_export.write_table(path, None, {"y": noise[0, :15].ravel() / 7}),
    ),
}
folder = Path(sys.argv[1])
for name, write in writers.items():
    write(folder / name)

def write_again(prepare=lambda size: None):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    for name, write in writers.items():
        prepare(len(before[folder / name]))
        try:
            write(folder / name)
        except UserError as error:
            print(error)
    assert before == {path: path.read_bytes() for path in folder.iterdir()}
"""


def python(script, *arguments):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.Popen(
        command, cwd=ROOT, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )


def lines_from(script, *arguments):
    process = python(script, *arguments)
    out, err = process.communicate()
    assert process.returncode == 0 and not err, err + out
    return out.splitlines()


def test_a_kill_in_mid_save_leaves_the_old_file_whole(tmp_path):
    stalling = """
def stall(share):
    if share:
        print("saving", flush=True)
        __import__("time").sleep(600)

noise[:] = 0
with progress.watching(stall):
    writers["a.kscope"](folder / "a.kscope")
"""
    with python(WRITERS + stalling, tmp_path) as process:
        said = process.stdout.readline()
        process.kill()
    assert said == "saving\n"
    inputs = experiment.load(tmp_path / "a.kscope").tabs["convolution"].setup.inputs
    noise = np.load(tmp_path / "a.npy")
    assert [np.array_equal(data.values, noise) for data in inputs.values()] == [True] * 3


@linux
def test_a_full_disk_gives_one_message_and_keeps_the_old_file(tmp_path):
    full = """
from resource import RLIM_INFINITY, RLIMIT_FSIZE, setrlimit
write_again(lambda size: setrlimit(RLIMIT_FSIZE, (size // 2, RLIM_INFINITY)))
write_again(lambda size: setrlimit(RLIMIT_FSIZE, (size - 20, RLIM_INFINITY)))
"""
    messages = lines_from(WRITERS + full, tmp_path)
    assert ["was not saved" in message for message in messages] == [True] * 14


@linux
def test_a_read_only_folder_gives_one_message():
    locked = """
for path in folder.iterdir():
    path.chmod(0o666)
folder.chmod(0o555)
if os.getuid() == 0:  # who may write anywhere
    os.seteuid(65534)
write_again()
"""
    with tempfile.TemporaryDirectory() as folder:
        messages = lines_from(WRITERS + locked, folder)
    assert ["was not saved: Permission denied" in message for message in messages] == [True] * 7


def claiming_png(side):
    Image.new("RGB", (1, 1)).save(stream := io.BytesIO(), "png")
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 1)
    return stream.getvalue()[:12] + header + zlib.crc32(header).to_bytes(4) + stream.getvalue()[33:]


def claiming_jpeg(side):
    Image.new("RGB", (8, 8)).save(stream := io.BytesIO(), "jpeg", progressive=True)
    return stream.getvalue().replace(
        b"\x08\0\x08\0\x08\x03", struct.pack(">BHHB", 8, side, side, 3)
    )


def claiming_tiff(side):
    tags = {256: side, 257: side, 258: 8, 259: 8, 262: 1, 273: 8, 278: side, 279: 4}
    directory = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    return b"II*\0\x0c\0\0\0" + bytes(4) + b"\x08\0" + directory + bytes(4)


def claiming_npy(shape):
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(stream := io.BytesIO(), header)
    return stream.getvalue()


def claiming_xlsx(far_cell):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active[far_cell] = 1
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def zipped(members, claims=None):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
            info = archive.getinfo(name)
            info.file_size = (claims or {}).get(name, info.file_size)
    return stream.getvalue()


def claiming_ods():
    row = '<table:table-row table:number-rows-repeated="1000000">'
    cell = '<table:table-cell table:number-columns-repeated="90" office:value-type="float"/>'
    return zipped({"content.xml": f"<table:table>{row}{cell}</table:table-row></table:table>"})


def claiming_experiment(claims):
    members = {"format.json": '{"format": "kernelscope experiment", "version": 1}'}
    return zipped(
        members | {"experiment.json": "{}", "arrays/0.npy": claiming_npy((10**9,))}, claims
    )


CAPPED = """
import resource, sys
from pathlib import Path
import OpenImageIO, psutil, python_calamine
from app.core.errors import UserError
from app.files import experiment, reading

memory = psutil.Process().memory_info().vms + 2**29
resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
seconds = int(sum(psutil.Process().cpu_times()[:2])) + 10
resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
for path in map(Path, sys.argv[1:]):
    try:
        experiment.load(path) if path.suffix == ".kscope" else reading.read(path, reading.SUFFIXES)
    except UserError as error:
        print(error)
"""


@linux
def test_a_file_that_claims_too_much_is_refused_under_a_cap_on_memory_and_time(tmp_path):
    files = {
        "a.png": (claiming_png(15_000), "cannot hold 15000 × 15000 pixels"),
        "a.jpg": (claiming_jpeg(15_000), "cannot hold 15000 × 15000 pixels"),
        "past.tif": (claiming_tiff(30_000), "900,000,000 pixels"),
        "within.tif": (claiming_tiff(22_000), "cannot hold 22000 × 22000 pixels"),
        "a.npy": (claiming_npy((10**6, 10**6)), "needs 8 TB, and it holds 0 bytes"),
        "corner.xlsx": (claiming_xlsx("XFD1048576"), "spans 17,179,869,184 cells"),
        "far.xlsx": (claiming_xlsx("CA1000000"), "spans 79,000,000 cells, which need 6.32 GB"),
        "packed.xlsx": (zipped({"a": "a"}, {"a": 10**10}), "claims 10 GB"),
        "repeated.ods": (claiming_ods(), "spans 90,000,000 cells"),
        "wide.csv": (b"1," * 20_000 + b"1\n", "20,001 columns, and the limit is 16,384"),
        "line.csv": (b"1" * 9_000_000, "over 4 MB"),
        "header.kscope": (claiming_experiment({}), "needs 8 GB"),
        "array.kscope": (claiming_experiment({"arrays/0.npy": 10**15}), "1 PB"),
        "text.kscope": (claiming_experiment({"experiment.json": 10**10}), "claims 10 GB"),
    }
    for name, (content, _) in files.items():
        (tmp_path / name).write_bytes(content)
    messages = lines_from(CAPPED, *(tmp_path / name for name in files))
    for message, (name, (_, cause)) in zip(messages, files.items(), strict=True):
        assert name in message
        assert cause in message


def rows_file(path, rows):
    path.write_text("x,y,tag\n" + "1.25,-3,north\n2.5,70,south\n" * (rows // 2))
    return path


def test_a_table_past_the_limit_or_the_free_memory_is_refused(tmp_path, monkeypatch):
    path = rows_file(tmp_path / "t.csv", 400_000)
    monkeypatch.setattr(limits, "ROWS", 1000)
    with pytest.raises(UserError, match="400,001 lines, and the limit is 1,000"):
        read_table(path)
    monkeypatch.undo()
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=10**6))
    with pytest.raises(UserError, match=r"t\.csv needs 2\d.* MB of memory, and 1 MB is free"):
        read_table(path)


def test_memory_grows_no_faster_than_the_rows(tmp_path):
    def peak(rows):
        path = rows_file(tmp_path / "t.csv", rows)
        tracemalloc.start()
        try:
            assert read_table(path).rows == rows
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    read_table(rows_file(tmp_path / "t.csv", 100_000))  # imports are not the table's memory
    small, large = peak(100_000), peak(1_000_000)
    assert large < 11 * small
    assert large < 5 * 1_000_000 * 3 * 8
