import io
import json
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import resources
from app import workloads
from app.core.errors import UserError
from app.files import experiment
from app.files.experiment import Experiment, SavedTab
from app.files.tables import read_table
from tests.files.experiments import essence, random_experiment

SPEEDS = resources.FOLDER / "samples" / "speeds.csv"


@given(seed=st.integers(0, 2**32))
def test_an_experiment_comes_back_as_it_was_saved(tmp_path_factory, seed):
    path, saved = tmp_path_factory.getbasetemp() / "e.kscope", random_experiment(seed)
    experiment.save(path, saved)
    assert essence(experiment.load(path)) == essence(saved)


@pytest.fixture
def path(tmp_path):
    workload = workloads.load("ransac")
    setup = workload.preset().but(inputs={workload.slots[0].name: read_table(SPEEDS)})
    saved = Experiment(tabs={"ransac": SavedTab(setup=setup)}, current="ransac")
    experiment.save(tmp_path / "e.kscope", saved)
    return tmp_path / "e.kscope"


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(path, name, content):
    """Replaces one member, or removes it."""
    kept = members(path) | {name: content}
    with zipfile.ZipFile(path, "w") as archive:
        for member, data in kept.items():
            if data is not None:
                archive.writestr(member, data)


def npy(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


def test_it_names_the_user_s_file_but_not_its_folder(path):
    content = b"".join(members(path).values())
    assert b"speeds.csv" in content
    assert b"samples" not in content


def test_a_newer_version_is_named_whatever_else_has_changed(path):
    rewrite(path, "format.json", json.dumps({"format": "kernelscope experiment", "version": 2}))
    rewrite(path, "experiment.json", None)
    with pytest.raises(UserError, match=r"e\.kscope was saved by a newer .*Update"):
        experiment.load(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"degree":2', b'"degree":99', "degree cannot be 99"),
        (b'"degree":2', b'"degree":2,"colour":1', 'no setting "colour"'),
        (b'"using":null', b'"using":"abacus"', 'no implementation "abacus"'),
        (b'"current":"ransac"', b'"current":"os"', 'no tab "os"'),
        (b'"workload":"ransac"', b'"workload":"mlp"', "no tab"),
        (b'"values":0', b'"values":7', "an array is missing"),
        (b'"kind":"number"', b'"kind":"text"', "damaged"),
        (b'"strays":{}', b'"strays":{"60":"x"}', "damaged"),
        (b'"actions":[]', b'"actions":[{"kind":"set","values":{"degree":-1}}]', "degree cannot"),
        (b"}}", b"", "damaged"),
    ],
)
def test_what_it_holds_is_checked_on_opening(path, old, new, message):
    description = members(path)["experiment.json"]
    assert old in description
    rewrite(path, "experiment.json", description.replace(old, new))
    with pytest.raises(UserError, match=f"e.kscope.*{message}"):
        experiment.load(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (npy(np.array([{}] * 60)), "pickled"),
        (npy(np.zeros(59)), "damaged"),
        (npy(np.zeros(60))[:-1], "cut short"),
        (None, "damaged"),
    ],
    ids=["objects", "too short", "cut", "absent"],
)
def test_a_wrong_array_gets_a_message(path, content, message):
    rewrite(path, "arrays/0.npy", content)
    with pytest.raises(UserError, match=f"e.kscope.*{message}"):
        experiment.load(path)


def test_a_cut_or_a_changed_byte_is_never_opened_as_something_else(path):
    whole, saved = path.read_bytes(), essence(experiment.load(path))
    for place in range(0, len(whole), 11):
        path.write_bytes(whole[:place])
        with pytest.raises(UserError, match=r"e\.kscope"):
            experiment.load(path)
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :])
        try:
            assert essence(experiment.load(path)) == saved  # the byte was a date, say
        except UserError as error:
            assert "e.kscope" in str(error)
