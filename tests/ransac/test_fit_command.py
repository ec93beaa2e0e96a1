import csv
import json
import re
import runpy

import numpy as np
import pytest

import resources

SPEEDS = resources.FOLDER / "samples" / "speeds.csv"
SPEED_OUTLIERS = [9, 18, 19, 30, 38, 45, 46, 54]


def curve(result, x):
    scaled = (np.asarray(x, float) - result["center"]) / result["scale"]
    return np.polyval(result["scaled_coefficients"][::-1], scaled)


def write(path, **columns):
    rows = [",".join(map(str, row)) for row in zip(*columns.values(), strict=True)]
    path.write_text("\n".join([",".join(columns), *rows]), encoding="utf-8")
    return path


def sets(expected, kind):
    return [each for each in expected["fit"] if each["kind"] == kind]


def fit_public(kernelscope, public_data, each, *flags):
    columns = ("--x", each["x"], "--y", each["y"], "--degree", each["degree"])
    return kernelscope("fit", public_data / each["file"], *columns, *flags, "--json").json


def test_plain_least_squares_meets_the_certified_values(kernelscope, public_data, expected):
    for each in sets(expected, "certified"):
        result = fit_public(kernelscope, public_data, each, "--tolerance", "inf")
        certified, digits = each["published"], each["computed"]["numpy_correct_digits"]
        np.testing.assert_allclose(
            result["coefficients"], certified["coefficients"], 10 ** (2 - digits), 0, each["file"]
        )
        assert result["residual_sd"] == pytest.approx(certified["residual_sd"], rel=1e-9, abs=1e-8)
        assert result["r_squared"] == pytest.approx(certified["r_squared"])
        assert (result["tolerance"], result["outlier_rows"]) == (None, [])


def test_standard_errors_meet_the_certified_values(kernelscope, public_data):
    result = kernelscope("fit", public_data / "fit/Norris.csv", "--tolerance", "inf", "--json").json
    assert result["standard_errors"] == pytest.approx([0.232818234301152, 0.429796848199937e-3])


@pytest.mark.parametrize("seed", range(4))
def test_published_outliers_are_found_with_defaults(kernelscope, public_data, expected, seed):
    for each in sets(expected, "robust"):
        result = fit_public(kernelscope, public_data, each, "--seed", seed)
        known, found = each["computed"], set(result["outlier_rows"])
        mild = {14, 21} if each["rows"] == 24 else set()  # methods differ on these
        bent = {25, 26, 27, 28} if "tennis" in each["file"] else set()
        assert set(known["excluded_rows"]) - mild <= found <= set(known["excluded_rows"]) | bent
        with (public_data / each["file"]).open(encoding="utf-8") as file:
            rows = list(enumerate(csv.DictReader(file), 1))
        x = [float(row[each["x"]]) for number, row in rows if number not in found | bent]
        wanted = np.polyval(known["coefficients"][::-1], x)
        np.testing.assert_allclose(curve(result, x), wanted, 0, known["max_inlier_residual"])


def test_timestamps_are_days_since_the_first_row(kernelscope, public_data, expected):
    for each in sets(expected, "timestamp"):
        result, known = (
            kernelscope("fit", public_data / each["file"], "--json").json,
            each["computed"],
        )
        assert set(each["published"]["outlier_rows"]) <= set(result["outlier_rows"])
        assert result["coefficients"] == pytest.approx(known["coefficients"], rel=0.03)


def test_a_given_tolerance_finds_the_years_of_miscounted_calls(kernelscope, public_data):
    result = kernelscope("fit", public_data / "fit/phones.csv", "--tolerance", 25, "--json").json
    assert (result["x"], result["y"]) == ("year", "calls")
    assert (result["outlier_rows"], result["tolerance"]) == ([15, 16, 17, 18, 19, 20], 25)


def test_bad_cells_are_skipped_and_rows_keep_their_numbers(kernelscope, tmp_path):
    y = [1, "", 5, "NaN", 9, 500, "inf", 15, 17, 19, 21, 23]
    table = write(tmp_path / "gaps.csv", x=range(12), y=y, label=["=1+1"] * 12)
    outcome = kernelscope("fit", table, "--json", "-o", tmp_path / "out.csv")
    assert (outcome.json["skipped_rows"], outcome.json["outlier_rows"]) == ([2, 4, 7], [6])
    assert "Skipped 3 rows with no finite x and y: 2, 4, 7." in outcome.err
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [row["inlier"] for row in rows[:7]] == ["1", "", "1", "", "1", "0", ""]
    assert (float(rows[5]["fitted"]), float(rows[5]["residual"])) == pytest.approx((11, 489))


@pytest.mark.parametrize("shift", [0, 2000, 1.7e9])
def test_every_form_of_the_equation_reproduces_the_curve(kernelscope, tmp_path, shift):
    offsets = np.linspace(0, 10, 50)
    truth = np.polyval([0.3, -2, 1, -7], offsets)
    y = truth + np.random.default_rng(0).normal(0, 1e-3, 50)
    table = write(tmp_path / "cubic.csv", t=offsets + shift, height=y)
    outcome = kernelscope("fit", table, "-o", tmp_path / "curve.py", "-o", tmp_path / "curve.txt")
    x = offsets + shift
    sheet = (tmp_path / "curve.txt").read_text(encoding="utf-8")
    for pasted in (
        eval(re.search(r"y = (.*)", outcome.out)[1], {"x": x}),
        runpy.run_path(str(tmp_path / "curve.py"))["curve"](x),
        eval(sheet.removeprefix("=").replace("^", "**"), {"A2": x}),
    ):
        np.testing.assert_allclose(pasted, truth, atol=3e-3)


def test_a_spreadsheet_formula_takes_a_date_cell(kernelscope, tmp_path):
    days = [f"2025-01-{day:02}" for day in range(1, 21)]
    table = write(tmp_path / "daily.csv", sales=range(100, 300, 10), day=days)
    result = kernelscope("fit", table, "--at-x", "2025-01-31", "--json").json
    formula = result["spreadsheet_formula"].removeprefix("=")
    assert eval(formula, {"A2": 45658}) == pytest.approx(100)  # a spreadsheet's 1 January 2025
    assert result["readings"][0]["y"] == pytest.approx(400)
    assert result["readings"][0]["extrapolated"]


def test_x_is_read_from_y_with_the_textbook_interval(kernelscope, tmp_path):
    x = np.arange(20.0)
    y = 3 + 2 * x + np.random.default_rng(0).normal(0, 0.1, 20)
    table = write(tmp_path / "line.csv", x=x, y=y)
    flags = ("--tolerance", "inf", "--at-y", 30, "--at-y", 90, "--json")
    inside, beyond = kernelscope("fit", table, *flags).json["readings"]
    (slope, intercept), (squares,), *_ = np.polyfit(x, y, 1, full=True)
    at = (30 - intercept) / slope
    spread = np.sqrt(1 + 1 / 20 + (at - x.mean()) ** 2 / (20 * x.var()))
    half = 2.1009 * np.sqrt(squares / 18) / slope * spread
    assert inside["x"] == pytest.approx(at)
    assert (inside["high"] - inside["low"]) / 2 == pytest.approx(half, rel=1e-3)
    assert (inside["extrapolated"], beyond["extrapolated"]) == (False, True)


def test_both_crossings_of_a_parabola_are_given(kernelscope, tmp_path):
    table = write(tmp_path / "arc.csv", x=range(-9, 10), y=[k * k for k in range(-9, 10)])
    readings = kernelscope("fit", table, "--at-y", 16, "--json").json["readings"]
    assert [each["x"] for each in readings] == pytest.approx([-4, 4])
    assert "does not cross y = -1" in kernelscope("fit", table, "--at-y", -1).err


def test_a_column_can_give_the_weights(kernelscope, tmp_path):
    x, y, weights = [0, 1, 2, 3, 4, 5], [0.1, 0.9, 2.4, 2.9, 4.6, 9], [9, 4, 1, 9, 0.25, 0]
    table = write(tmp_path / "weighed.csv", w=weights, a=x, b=y)
    flags = ("--weights", "W", "--tolerance", "inf", "--degree", 1, "--json")
    result = kernelscope("fit", table, *flags).json
    assert result["coefficients"] == pytest.approx(np.polyfit(x, y, 1, w=np.sqrt(weights))[::-1])
    assert result["skipped_rows"] == [6]


def test_one_column_is_fitted_against_its_row_number(kernelscope, tmp_path):
    table = write(tmp_path / "one.csv", level=[10, 20, 30, 400, 50, 60, 70])
    result = kernelscope("fit", table, "--json").json
    assert (result["outlier_rows"], result["coefficients"][1]) == ([4], pytest.approx(10))


def test_the_trial_limit_says_how_sure_the_search_is(kernelscope):
    outcome = kernelscope("fit", SPEEDS, "--sample", 20, "--trials", 10, "--tolerance", 5, "--json")
    assert re.search(r"limit of 10 trials, the search is only .* sure", outcome.err)
    assert json.loads(outcome.out)["confidence"] < 0.999


def test_a_few_rounded_values_in_line_do_not_meet_a_hopeless_tolerance(kernelscope, tmp_path):
    table = write(
        tmp_path / "whole.csv", x=range(12), y=[0, 2, 4, 9, 5, 13, 10, 17, 13, 21, 17, 25]
    )
    outcome = kernelscope("fit", table, "--degree", 1, "--tolerance", 1e-9)
    assert outcome.code == 2
    assert "far below the data's scatter" in outcome.err


def test_the_sample_file_gives_its_planted_outliers(kernelscope):
    result = kernelscope("fit", SPEEDS, "--using", "numba-skip", "--json").json
    assert (result["outlier_rows"], result["using"]) == (SPEED_OUTLIERS, "numba-skip")
    assert "Outlier rows: 9, 18, 19, 30, 38, 45, 46, 54." in kernelscope("fit", SPEEDS).out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--tolerance", 1e-13, "--trials", 50), "within the tolerance of 1e-13"),
        (("--tolerance", -1), "tolerance cannot be -1"),
        (("--tolerance", "nan"), "tolerance cannot be nan"),
        (("--degree", 11), "runs from 0 to 10"),
        (("--x", "nowhere"), 'no column "nowhere"'),
        (("--weights", "1/z"), 'no weights "1/z"'),
        (("--at-x", "soon"), '"soon" is not a value'),
        (("-o", SPEEDS), "is an input"),
        (("-o", "fit.pdf"), "End its name with"),
    ],
)
def test_bad_input_exits_with_one_message(kernelscope, flags, message):
    outcome = kernelscope("fit", SPEEDS, *flags)
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err


@pytest.mark.parametrize(
    "first",
    [
        {"run": [1] * 6},
        {"sample id": [17, 4, 9, 23, 8, 2]},
        {"PatientID": range(6), "batch": [3] * 6},
        {"Sample No.": range(101, 107)},
    ],
)
def test_columns_of_labels_or_of_one_value_are_not_taken_for_x(kernelscope, tmp_path, first):
    table = write(tmp_path / "a.csv", **first, dose=range(6), signal=range(1, 13, 2), z=[0, 1] * 3)
    result = kernelscope("fit", table, "--json").json
    assert (result["x"], result["y"]) == ("dose", "signal")


def test_a_constant_y_is_still_taken_where_there_is_no_other(kernelscope, tmp_path):
    result = kernelscope("fit", write(tmp_path / "a.csv", t=range(6), v=[3] * 6), "--json").json
    assert (result["x"], result["y"]) == ("t", "v")


def test_exact_data_is_reported_without_rounding_dust(kernelscope, tmp_path):
    report = kernelscope("fit", write(tmp_path / "a.csv", x=range(7), y=np.arange(7) ** 3)).out
    assert "  y = 1 * x**3\n" in report
    assert re.search(r"constant +0 ", report)


def test_a_reading_on_dates_gives_its_date(kernelscope, tmp_path):
    days = np.datetime64("2024-02-25") + np.arange(10)
    table = write(tmp_path / "a.csv", day=days, level=np.arange(0, 100, 10))
    assert "which is 2024-03-01 12:00:00" in kernelscope("fit", table, "--at-y", 55).out
    (reading,) = kernelscope("fit", table, "--at-x", 4, "--json").json["readings"]
    assert reading["date"] == "2024-02-29"
