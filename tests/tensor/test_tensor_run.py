"""The live tensor, against NumPy's own indexing and arithmetic."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.core.data import Numbers, Origin
from app.core.errors import UserError
from app.core.run import Viewport
from app.core.setup import Action
from app.core.shading import Region
from app.workloads.tensor import WORKLOAD
from app.workloads.tensor.layout import Shape
from app.workloads.tensor.picture import Focus, marks
from app.workloads.tensor.run import AsText, Pointed

UPLOAD = "upload-pageable"


def start(using="host-copy", setup=None, **values):
    driver, _ = WORKLOAD.start((setup or WORKLOAD.preset()).with_values(**values), using)
    return driver.run


def act(run, kind, **values):
    run.apply(Action(kind=kind, values=values))
    return seen(run)


def seen(run, focus=None):
    return run.snapshot(run.step, Viewport(focus=focus))


def opened(values):
    data = Numbers(origin=Origin(name="mine.npy"), values=values)
    return start(setup=WORKLOAD.preset().but(inputs={"tensor": data}))


@given(st.tuples(*[st.integers(1, 5)] * 4))
def test_the_mosaic_and_the_offsets_agree_with_numpy(sizes):
    run = start(**dict(zip(Shape._fields, sizes, strict=True)))
    tensor = np.arange(np.prod(sizes)).reshape(sizes)
    mosaic = np.block([list(sample) for sample in tensor])
    np.testing.assert_array_equal(seen(run).host.numbers, mosaic)
    for offset in (0, tensor.size // 3, tensor.size - 1):
        assert run.shape.position(offset) == np.unravel_index(offset, sizes)
        cell = run.shape.cell(offset)
        assert mosaic[cell.top, cell.left] == offset


def test_a_cell_and_its_place_in_the_strip_give_the_same_working():
    run = start()
    place = run.inspect(Pointed(4, 13))
    assert "((1 × 3 + 2) × 4 + 0) × 5 + 3 = 103, at byte 412" in place.text
    assert run.inspect(Pointed(0, 103, in_strip=True)) == place
    assert run.inspect(Pointed(8, 0)) is None


@pytest.mark.parametrize(
    ("text", "shape"),
    [("6 × 1 × 2 × 10", (6, 1, 2, 10)), ("(10, 12)", (1, 1, 10, 12)), ("2x-1x1x4", (2, 15, 1, 4))],
)
def test_a_reshape_keeps_the_data(text, shape):
    run = start(fill="random")
    before = run.host.copy()
    assert act(run, "reshape", shape=text).shape == shape
    np.testing.assert_array_equal(run.host, before)


@pytest.mark.parametrize(
    ("kind", "values", "message"),
    [
        ("reshape", {"shape": "2 3 4 6"}, "120 elements.*144"),
        ("reshape", {"shape": "-1 7"}, "120 elements.*multiple of 7"),
        ("reshape", {"shape": "-1 -1 120"}, "only one"),
        ("reshape", {"shape": "1 1 1 1 120"}, "not a shape"),
        ("reshape", {"shape": "0 120"}, "not a shape"),
        ("reshape", {"shape": "1.5 80"}, "not a shape"),
        ("edit", {"row": 0, "column": 0, "value": 1.5}, "1.5 does not fit in int32"),
        ("edit", {"row": 0, "column": 0, "value": 2.0**31}, "does not fit in int32"),
        ("edit", {"row": 0, "column": 0, "value": np.nan}, "does not fit in int32"),
        ("edit", {"row": -1, "column": 0, "value": 1}, "row -1"),
        ("fill", {"name": "ones"}, "Choose from count"),
        ("kernel", {}, "Choose from add-channel"),
    ],
)
def test_a_refused_action_changes_nothing(kind, values, message):
    run = start(dtype="int32")
    with pytest.raises(UserError, match=message):
        act(run, kind, **values)
    assert (run.step, run.shape, run.host.tolist()) == (0, (2, 3, 4, 5), list(range(120)))


def test_each_random_fill_is_new_and_a_replay_repeats_it():
    fill = Action(kind="fill", values={"name": "random"})
    once, twice, again = (
        start(setup=WORKLOAD.preset().but(actions=(fill,) * count)).host for count in (1, 2, 2)
    )
    assert (once != twice).mean() > 0.9
    np.testing.assert_array_equal(twice, again)


def test_the_text_goes_by_sample_and_channel():
    run = opened(np.array([[[0.1, -2]], [[3e20, np.nan]]]))
    assert run.inspect(AsText("host")) == (
        "# sample 0, channel 0\n0.1\t-2\n\n# sample 0, channel 1\n3e+20\tnan\n"
    )


@pytest.mark.parametrize(("name", "load"), [("t.npy", np.load), ("t.txt", np.loadtxt)])
def test_an_export_reads_back_exactly(tmp_path, name, load):
    run = start(fill="random")
    run.exports()[0].write(tmp_path / name)
    np.testing.assert_array_equal(load(tmp_path / name).astype("f4").ravel(), run.host)


def test_a_file_in_column_order_keeps_its_indices():
    run = opened(np.asfortranarray([[1, 2, 3], [4, 5, 6]], ">i8"))
    assert (run.shape, run.host.dtype, run.host.tolist()) == (
        (1, 1, 2, 3),
        "i4",
        [1, 2, 3, 4, 5, 6],
    )


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (np.array([1, 2**32 - 1], np.uint32), "mine.npy: 4294967295 does not fit in int32"),
        (np.array([1e39]), "does not fit in float32"),
        (np.zeros((1,) * 5), "5 axes"),
        (np.zeros((0, 3)), "0 elements"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(values, message):
    with pytest.raises(UserError, match=message):
        opened(values)


def test_a_huge_shape_is_refused_before_it_is_allocated():
    with pytest.raises(UserError, match="281,474,976,710,656 elements"):
        start(samples=4096, channels=4096, height=4096, width=4096)


def test_a_large_tensor_shows_numbers_once_zoomed_in():
    run = start(setup=WORKLOAD.preset("batch"))
    whole = seen(run).host
    assert whole.numbers is None
    assert max(whole.levels.shape) <= 512
    corner = seen(run, Focus(Region(224, 224, 226, 226))).host.numbers
    np.testing.assert_array_equal(corner, 4 * 224 * 224 + np.array([[0, 1], [224, 225]]))


def test_one_difference_among_a_million_cells_is_marked():
    mask = np.zeros((1000, 1000), bool)
    mask[999, 501] = True
    (mark,) = marks(mask, Region(0, 0, 1000, 1000))
    assert mark.top <= 999 < mark.bottom
    assert mark.left <= 501 < mark.right


def test_an_experiment_from_a_gpu_opens_on_the_cpu():
    actions = Action(kind="kernel", values={"name": "double"}), Action(kind="download")
    snapshot = seen(start(setup=WORKLOAD.preset().but(actions=actions)))
    assert "download was left out" in snapshot.status
    assert snapshot.device is None


@pytest.mark.gpu
@pytest.mark.parametrize("using", [UPLOAD, "upload-pinned"])
def test_playback_uploads_in_memory_order(using):
    run = start(using, height=7, width=11)
    run.advance(128)
    arrived = seen(run).device.numbers
    assert sorted(arrived[~np.isnan(arrived)]) == list(range(231))
    run.advance(1000)
    np.testing.assert_array_equal(seen(run).device.numbers, seen(run).host.numbers)


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["float32", "int32"])
@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("add-channel", lambda x: x + np.arange(3, dtype=x.dtype)[:, None, None]),
        ("add-one", lambda x: x + 1),
        ("double", lambda x: x * 2),
        ("relu", lambda x: np.maximum(x, 0)),
    ],
)
def test_a_kernel_reaches_the_host_only_by_a_download(dtype, name, change):
    run = start(UPLOAD, dtype=dtype, fill="random", height=7, width=11)
    act(run, "edit", row=0, column=0, value=2**31 - 1)
    act(run, "upload")
    before = run.host.reshape(run.shape).copy()
    snapshot = act(run, "kernel", name=name)
    assert (snapshot.host_stale, snapshot.device_stale) == (True, False)
    marked = sum((at.bottom - at.top) * (at.right - at.left) for at in snapshot.differing)
    assert marked == (change(before) != before).sum()
    np.testing.assert_array_equal(run.host, before.ravel())
    assert not act(run, "download").host_stale
    np.testing.assert_array_equal(run.host, change(before).ravel())


@pytest.mark.gpu
def test_a_transfer_overwrites_the_changes_of_the_other_side():
    run = start(UPLOAD)
    act(run, "kernel", name="double")
    assert "Both have changed" in act(run, "fill", name="zeros").status
    assert not act(run, "upload").device.numbers.any()
