"""Training on a user's table, mostly through `kernelscope train`."""

import csv

import numpy as np
import pytest

import resources
from app.workloads.mlp import WORKLOAD

HOUSES = resources.FOLDER / "samples" / "houses.csv"
RANDOM = np.random.default_rng(0)
A, B = RANDOM.normal(size=(2, 60)).round(3)
Y = (3 * A - B + 100).round(3)


@pytest.mark.parametrize("index", range(4))
def test_defaults_are_level_with_scikit_learn(expected, public_data, on_table, finished, index):
    known = expected["tables"][index]
    number = {name: str(place) for place, name in enumerate(known["columns"], 1)}
    values = {"target": number[known["target"]], "features": [number[n] for n in known["features"]]}
    runs = [finished(on_table(public_data / known["file"], **values, seed=s)) for s in range(5)]
    assert len(runs[0].problem.choice.rows) == known["rows_used"]
    linear = [run.problem.linear_r2 for run in runs]  # equal only if the splits are
    assert linear == pytest.approx(known["r2"]["linear"]["per_seed"], abs=1e-4)
    assert np.mean([run.test_r2 for run in runs]) > known["r2"]["mlp_early_stop"]["mean"] - 0.03


def test_names_ids_and_gaps_are_left_out_and_that_is_said(kernelscope, write_csv):
    path = write_csv(
        count=range(1, 61),
        customerId=RANDOM.permutation(10_000)[:60],
        name=[f"person {n}" for n in range(60)],
        same=[7] * 60,
        sparse=[1, 2, *[""] * 58],
        a=["", "", "NA", *A[3:]],
        b=B,
        kind=["red", "green", "blue"] * 20,
        y=Y,
    )
    outcome = kernelscope("train", path, "--json")
    assert outcome.json["features"] == ["a", "b", "kind"]
    assert sorted(outcome.json["inputs"]) == ["a", "b", "kind=blue", "kind=green", "kind=red"]
    assert outcome.json["rows_used"] == 57 and outcome.json["test_r2"] > 0.95
    for said in '"count" (a row id)', '"customerId" (a row id)', '"name" (names)', "3 incomplete":
        assert said in outcome.err
    assert '"same" (constant)' in outcome.err and '"sparse" (mostly empty)' in outcome.err


def test_a_count_is_used_where_it_is_all_there_is(kernelscope, write_csv):
    path = write_csv(day=range(200), level=np.sin(np.arange(200) / 30))
    assert kernelscope("train", path, "--json").json["test_r2"] > 0.95


def test_a_wave_in_one_column_is_not_given_up_on(write_csv, on_table, finished):
    x = np.linspace(-1, 1, 500)
    path = write_csv(x=x, y=np.sin(9 * x))
    assert min(finished(on_table(path, seed=seed)).test_r2 for seed in range(3)) > 0.95


def test_a_target_that_cannot_be_predicted_is_said_to_be(kernelscope, write_csv):
    a, y = np.random.default_rng(5).normal(size=(2, 400))
    assert "the mean" in kernelscope("train", write_csv(a=a, y=y)).err


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_units_of_a_table_do_not_matter(kernelscope, write_csv, unit):
    plain = kernelscope("train", write_csv(a=A, b=B, y=Y), "--json").json
    scaled = kernelscope("train", write_csv(a=A * unit, b=B + 1e6, y=Y * unit), "--json").json
    assert scaled["test_r2"] == pytest.approx(plain["test_r2"], abs=1e-3)


def test_the_test_rows_have_no_say_in_the_training(write_csv, on_table, finished):
    held_out = np.random.RandomState(0).permutation(60)[:12]
    a, y = A.copy(), Y.copy()
    a[held_out], y[held_out] = 55, -y[held_out]
    clean = finished(on_table(write_csv(a=A, b=B, y=Y)))
    spoiled = finished(on_table(write_csv(a=a, b=B, y=y)))
    assert clean.step == spoiled.step and np.array_equal(clean.kept[1], spoiled.kept[1])
    assert spoiled.test_r2 < 0 < clean.test_r2


@pytest.mark.parametrize(
    ("columns", "flags", "message"),
    [
        ({"a": A, "y": ["yes", "no"] * 30}, ["--target", "y"], "does regression"),
        ({"a": A[:5], "y": Y[:5]}, [], "5 complete rows"),
        ({"a": A, "y": [1] * 60}, ["--target", "y"], "the same in every row"),
        ({"y": Y}, [], "no other column"),
        ({"a": A, "y": Y}, ["--features", "a,y", "--target", "y"], "is the target"),
        ({"a": A, "y": Y}, ["--target", "price"], 'no column "price"'),
        ({"a": A, "y": Y}, ["--hidden", "2000"], "from 1 to 1024"),
        ({"a": A[:10], "y": Y[:10]}, ["--test-share", "80"], "Lower the test share"),
        ({"a": A, "y": Y}, ["-o", "weights.pkl"], ".npz"),
    ],
)
def test_bad_input_gets_one_message(kernelscope, write_csv, columns, flags, message):
    outcome = kernelscope("train", write_csv(**columns), *flags)
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err


def test_the_input_is_never_replaced(kernelscope, write_csv):
    path = write_csv(a=A, y=Y)
    before = path.read_bytes()
    assert kernelscope("train", path, "-o", path).code == 2
    assert path.read_bytes() == before


def test_divergence_is_reported_with_its_step(kernelscope):
    outcome = kernelscope("train", HOUSES, "--optimiser", "sgd", "--learning-rate", 9, "--json")
    assert f"diverged at step {outcome.json['diverged_at']}" in outcome.err


def test_the_saved_weights_give_the_saved_predictions(kernelscope, tmp_path):
    table, weights = tmp_path / "out.csv", tmp_path / "out.npz"
    result = kernelscope("train", HOUSES, "-o", table, "-o", weights, "--json").json
    rows, net = list(csv.DictReader(table.read_text("utf-8-sig").splitlines())), np.load(weights)

    def value(row, name):
        column, _, label = name.partition("=")
        return row[column] == label if label else float(row[column])

    x = np.array([[value(row, name) for name in net["inputs"]] for row in rows])
    z = (x - net["x_mean"]) / net["x_scale"] @ net["w1"] + net["b1"]
    predicted = (1 / (1 + np.exp(-z)) @ net["w2"] + net["b2"]) * net["y_scale"] + net["y_mean"]
    assert predicted == pytest.approx([float(row["prediction"]) for row in rows], rel=1e-5)
    test = np.array([row["part"] == "test" for row in rows])
    price, residual = np.array([[row["price"], row["residual"]] for row in rows], float)[test].T
    assert np.array_equal(
        np.flatnonzero(test), np.sort(np.random.RandomState(0).permutation(400)[:80])
    )
    assert 1 - np.mean(residual**2) / price.var() == pytest.approx(result["test_r2"], abs=1e-5)


def test_a_row_that_lacks_only_its_target_is_predicted(kernelscope, write_csv, tmp_path):
    path = write_csv(a=[*A[:59], ""], b=B, y=[*Y[:58], "", Y[59]])
    assert kernelscope("train", path, "-o", tmp_path / "out.csv").code == 0
    *_, no_target, no_feature = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert float(no_target["prediction"]) == pytest.approx(Y[58], abs=0.5)
    assert (no_feature["prediction"], no_feature["part"]) == ("", "not used")


def test_an_examples_rows_can_be_saved_too(example, finished, tmp_path):
    finished(example("curve")).exports()[0].write(tmp_path / "curve.csv")
    saved = np.genfromtxt(tmp_path / "curve.csv", delimiter=",", skip_header=1, usecols=(1, 2))
    assert len(saved) == 500 and np.corrcoef(saved.T)[0, 1] > 0.95


def test_every_row_is_in_each_epoch_once(on_table):
    task = WORKLOAD.problem(on_table(HOUSES, batch=16)).task
    epoch = np.concatenate([task.rows(step) for step in range(17)])
    assert sorted(epoch) == list(range(272))  # 400, less 20%, less 15%


def test_only_a_long_job_is_worth_compiling_for(kernelscope):
    short = kernelscope("train", HOUSES, "--json").json
    long = kernelscope("train", HOUSES, "--steps", 20_000, "--json").json
    assert (short["using"], long["using"]) == ("numpy", "compiled")
    assert short["test_r2"] == pytest.approx(long["test_r2"], abs=0.01)


@pytest.mark.gpu
def test_a_table_trains_on_the_gpu_as_on_the_cpu(kernelscope, on_table):
    using = WORKLOAD.choose(WORKLOAD.problem(on_table(HOUSES))).name
    on_gpu = kernelscope("train", HOUSES, "--using", using, "--json").json
    on_cpu = kernelscope("train", HOUSES, "--json").json
    assert on_cpu["using"] == "numpy"
    assert on_gpu["test_r2"] == pytest.approx(on_cpu["test_r2"], abs=0.01)
