"""With nothing tuned, the curve must be right."""

import math

import numpy as np
import pytest
from scipy import stats

from app.core.errors import UserError
from app.workloads.ransac import student
from tests.ransac.helpers import finished, fitted, preset_setup, table_setup

CUBIC = [0.5, -1.0, -2.0, 3.0]


def outliers_of(fit):
    return np.flatnonzero(~fit.inside).tolist()


@pytest.mark.parametrize("share", [0.3, 0.7])
@pytest.mark.parametrize("shift", [0, 1e3, 1.7e9])
def test_a_cubic_is_found_among_scattered_outliers_wherever_x_lies(share, shift):
    for seed in range(20):
        random = np.random.default_rng(seed)
        x = random.uniform(-3, 3, 2000)
        truth = np.polyval(CUBIC, x)
        y = truth + random.normal(0, 0.1, 2000)
        wild = round(2000 * share)
        y[:wild] = random.uniform(truth.min(), truth.max(), wild)
        fit = fitted(x + shift, y, degree=3, seed=seed)
        assert np.sqrt(np.mean((fit.at(x + shift) - truth) ** 2)) < 0.1 / 3, seed


@pytest.mark.parametrize(("size", "slope", "most"), [(200, 3, 0.02), (200, 0, 0.02), (20, 3, 0.02)])
def test_clean_data_is_kept_and_fitted_as_least_squares_would(size, slope, most):
    flagged, distances = [], []
    for seed in range(20):
        random = np.random.default_rng(seed)
        x = random.uniform(0, 10, size)
        y = slope * x + random.normal(0, 1, size)
        fit = fitted(x, y, degree=1)
        flagged.append(1 - fit.count / size)
        distances.append(np.abs(fit.at(x) - np.polyval(np.polyfit(x, y, 1), x)).max())
    assert np.mean(flagged) < most
    assert np.mean(distances) < 0.1


def test_a_calibration_over_three_decades_is_weighted_and_reads_its_lowest_standard():
    x, kept = np.repeat(np.geomspace(1, 1000, 8), 3), []
    for seed in range(20):
        y = 2 * x * np.random.default_rng(seed).normal(1, 0.03, 24)
        fit = fitted(x, y)
        kept.append(fit.count)
        assert fit.problem.weights_name.startswith("1/")
        assert fit.at(x[:1])[0] == pytest.approx(2, rel=0.05)
    assert np.mean(kept) > 23.5


@pytest.mark.parametrize("share", [0, 0.3])
def test_scatter_in_proportion_to_x_is_weighted_and_not_flagged(share):
    for seed in range(10):
        random = np.random.default_rng(seed)
        x, wild = random.uniform(1, 100, 200), random.random(200) < share
        y = np.where(wild, random.uniform(0, 300, 200), 3 * x + random.normal(0, 0.15 * x))
        fit = fitted(x, y, degree=1)
        assert fit.problem.weights_name
        assert fit.inside[~wild].mean() > 0.96


def test_a_blank_standard_at_zero_gets_a_finite_weight():
    x = np.r_[0, 0, np.geomspace(1, 1000, 22)]
    y = 2 * x + np.random.default_rng(0).normal(0, 0.06 * np.maximum(x, 1))
    fit = fitted(x, y, degree=1, weights="1/x2")
    assert fit.count == 24
    wanted = np.polyfit(x, y, 1, w=1 / np.maximum(x, 1))
    np.testing.assert_allclose(fit.problem.frame.raw(fit.curve), wanted[::-1], rtol=1e-9)


@pytest.mark.parametrize("degree", [1, None])
@pytest.mark.parametrize(("far", "noise"), [(30, 0.2), (30, 1.5), (1000, 0.2), (-25, 0.5)])
def test_four_rows_far_off_in_x_do_not_capture_the_line(far, noise, degree):
    for seed in range(5):
        random = np.random.default_rng(seed)
        x = np.r_[random.uniform(0, 10, 40), random.normal(far, 0.5, 4)]
        y = np.r_[2 * x[:40] + 1, np.full(4, 10.0)] + random.normal(0, noise, 44)
        fit = fitted(x, y, degree=degree, seed=seed)
        assert not fit.inside[40:].any()
        assert fit.count >= 38


@pytest.mark.parametrize("kind", ["block", "scattered", "second-curve", "leverage"])
@pytest.mark.parametrize("outliers", [0, 40])
def test_every_kind_of_outlier_is_left_out(kind, outliers):
    fit = finished(preset_setup(outlier_kind=kind, outliers=outliers)).result.fit
    x = np.linspace(9, 15, 20)
    np.testing.assert_allclose(fit.at(x), 20 * x**2 + 5, atol=10)
    assert fit.problem.weights_name is None


@pytest.mark.parametrize("kind", ["scattered", "leverage"])
def test_nine_outliers_in_ten_can_be_seen_through(kind):
    fit = finished(preset_setup(outlier_kind=kind, outliers=90, noise=10)).result.fit
    x = np.linspace(5, 15, 20)
    np.testing.assert_allclose(fit.at(x), 20 * x**2 + 5, atol=10)


@pytest.mark.parametrize("degree", [1, 2, 3, 4])
def test_the_degree_is_chosen_from_the_data(degree):
    random = np.random.default_rng(degree)
    x = random.uniform(-1, 1, 120)
    y = np.polyval([4, -3, 2, 1, 5][: degree + 1], x) + random.normal(0, 0.05, 120)
    y[:24] = random.uniform(-10, 10, 24)
    assert fitted(x, y).problem.degree == degree


X = np.arange(30.0)


def spoilt(y, **changes):
    y = np.array(y, float)
    for index, value in changes.items():
        y[int(index[1:])] = value
    return y


@pytest.mark.parametrize("degree", [None, 2])
@pytest.mark.parametrize(
    ("x", "y", "curve", "outliers"),
    [
        (X, np.full(30, 7.0), [7], []),
        (X, np.zeros(30), [0], []),
        (X, np.full(30, math.pi * 1e12), [math.pi * 1e12], []),
        (X, spoilt(np.full(30, 5), _3=50, _9=-20, _17=12, _29=900), [5], [3, 9, 17, 29]),
        (X, spoilt(np.zeros(30), _3=0.5, _20=1e6), [0], [3, 20]),
        (X / 7, math.e * (X / 7) ** 2 - 1 / 3, [math.e, 0, -1 / 3], []),
        (X, spoilt(X / 3, _4=2), [1 / 3, 0], [4]),
        (X, spoilt(3 * X + 1, _0=-3e30), [3, 1], [0]),
        (spoilt(X, _5=1e15), X**2 + 1, [1, 0, 1], [5]),
        (X % 3, spoilt(2 * (X % 3), _7=40), [2, 0], [7]),
        (X * 1e-9, spoilt(X * 2e-9, _8=1e-6), [2, 0], [8]),
        (X * 1e100, spoilt(X * 1e-100, _8=1e-97), [1e-200, 0], [8]),
        (X + 1.7e9, spoilt(2 * X, _8=99), [2, -3.4e9], [8]),
    ],
)
def test_exact_and_degenerate_data_give_the_exact_curve(x, y, curve, outliers, degree):
    fit = fitted(x, y, degree=degree)
    assert outliers_of(fit) == outliers
    assert fit.problem.tolerance > 0
    kept = x[fit.inside]
    wanted = np.polyval(curve, kept)
    np.testing.assert_allclose(fit.at(kept), wanted, rtol=0, atol=1e-10 * np.abs(wanted).max())


@pytest.mark.parametrize(("slope", "step"), [(0, 1), (0.02, 1), (0.37, 1), (0, 0.25), (0, 5)])
def test_rounding_y_to_whole_steps_makes_no_outliers(slope, step):
    x = np.arange(200.0)
    y = step * np.round(20 + slope * x + np.random.default_rng(0).normal(0, 0.35, 200))
    y[50] += 10 * step
    fit = fitted(x, y, degree=1)
    assert outliers_of(fit) == [50]
    np.testing.assert_allclose(fit.at(x), step * (20 + slope * x), atol=0.15 * step)


def test_dropouts_to_zero_do_not_pass_for_the_curve():
    random = np.random.default_rng(0)
    x = np.arange(300.0)
    y = np.where(random.random(300) < 0.35, 0, 40 + 0.1 * x + random.normal(0, 4, 300))
    fit = fitted(x, y)
    np.testing.assert_allclose(fit.at(x), 40 + 0.1 * x, atol=1.5)


@pytest.mark.parametrize("degree", [1, 2, 3, 5])
def test_a_smooth_shape_that_is_no_polynomial_has_no_outliers(degree):
    x = np.linspace(0, 2, 100)
    assert fitted(x, np.exp(x), degree=degree).count == 100


@pytest.mark.parametrize("size", [2, 3, 4, 5])
def test_a_handful_of_clean_points_is_kept_whole(size):
    y = np.array([2.1, 3.9, 6.2, 7.8, 10.1])[:size]
    assert fitted(np.arange(size), y).count == size


def test_one_wild_point_among_five_is_found():
    assert outliers_of(fitted(np.arange(5), [2.1, 3.9, 60, 7.8, 10.1])) == [2]


@pytest.mark.parametrize("values", [{}, {"points": 60_000}, {"points": 60_000, "weights": "1/x"}])
def test_the_mask_and_the_residuals_belong_to_the_final_curve(values):
    fit = finished(preset_setup(outliers=40, **values)).result.fit
    problem, inside = fit.problem, fit.inside
    x, y = problem.points.x, problem.points.y
    widths = np.sqrt(x / 10) if "weights" in values else np.ones(len(x))
    residuals = y - np.polyval(problem.frame.raw(fit.curve)[::-1], x)
    np.testing.assert_allclose(fit.residuals, residuals, atol=1e-8)
    np.testing.assert_allclose(problem.widths_at(x), widths, rtol=2e-3)
    np.testing.assert_array_equal(inside, abs(residuals) < problem.tolerance * problem.widths_at(x))
    wanted, covariance = np.polyfit(x[inside], y[inside], 2, w=1 / widths[inside], cov=True)
    np.testing.assert_allclose(fit.at(x), np.polyval(wanted, x), atol=0.01)
    plain_errors = np.sqrt(np.diag(covariance))[::-1]
    np.testing.assert_allclose(fit.standard_errors(raw=True) / plain_errors, 1.1, atol=0.1)


@pytest.mark.parametrize(("size", "share"), [(25, 0), (200, 0.4)])
def test_the_band_covers_the_true_curve_95_times_in_100(size, share):
    at, covered = np.array([1.0, 5.0, 9.0]), []
    for seed in range(200):
        random = np.random.default_rng(seed)
        x = random.uniform(0, 10, size)
        y = np.where(random.random(size) < share, random.uniform(-9, 40, size), 3 * x)
        fit = fitted(x, y + random.normal(0, 0.5, size), degree=1, weights="none")
        covered.append(np.abs(fit.at(at) - 3 * at) < fit.margin(at))
    assert np.mean(covered) == pytest.approx(0.95, abs=0.03)


@pytest.mark.parametrize("freedom", [1, 2, 5, 30, 1000, 10**7])
@pytest.mark.parametrize("share", [0.95, 0.9973])
def test_students_t_agrees_with_scipy(share, freedom):
    wanted = stats.t.ppf((1 + share) / 2, freedom)
    assert student.two_sided(share, freedom) == pytest.approx(wanted, rel=1e-4)


@pytest.mark.parametrize(
    ("x", "values", "message"),
    [
        ([1, 2], {"degree": 2}, "there are 2 usable rows, and a curve of degree 2 needs 3"),
        ([1, 1, 2, 2], {"degree": 3}, '"x" has 2 distinct values, and a curve of degree 3 needs 4'),
        ([4, 4, 4], {}, '"x" has 1 distinct value'),
        ([1, 2, 1e200], {}, "too large to fit"),
        ([math.nan, math.inf], {}, 'no row has numbers in both "x" and "y"'),
        ([1, 2, 3], {"degree": 2, "sample": 2}, "Raise the sample to 3"),
        ([1, 2, 3], {"tolerance": 0}, "tolerance of 0"),
    ],
)
def test_what_cannot_be_fitted_is_refused_with_its_cause(x, values, message):
    with pytest.raises(UserError, match=message):
        finished(table_setup(x, np.arange(len(x)), **values))


@pytest.mark.parametrize(
    "x",
    [[1, 2, 5, 10, 50, 100, 500, 1000], [1, 3, 10, 30, 100, 300, 1000], [1, 5, 20, 99, 400, 999]],
)
def test_a_few_single_standards_over_decades_are_weighted(x):
    x, right = np.array(x, float), 0
    for seed in range(20):
        y = 7 * x * np.random.default_rng(seed).normal(1, 0.03, len(x))
        fit, wanted = fitted(x, y, degree=1), np.polyval(np.polyfit(x, y, 1, w=1 / x), 1)
        right += fit.count == len(x) and fit.at(x[:1])[0] == pytest.approx(wanted, rel=0.02)
    assert right >= 17


def test_even_scatter_over_decades_is_not_weighted():
    x = np.geomspace(1, 1000, 12)
    noises = (np.random.default_rng(seed).normal(0, 1, 12) for seed in range(20))
    assert sum(fitted(x, x + each, degree=1).problem.scatter is None for each in noises) >= 18


@pytest.mark.parametrize("seed", [106, 229])
def test_standards_that_agree_by_luck_do_not_make_outliers_of_the_others(seed):
    x = np.repeat(np.geomspace(1, 1000, 8), 3)
    assert fitted(x, 2 * x * np.random.default_rng(seed).normal(1, 0.03, 24), degree=1).count == 24


def test_a_line_is_found_in_forty_points_of_which_most_are_outliers():
    found = 0
    for seed in range(30):
        random = np.random.default_rng(seed)
        x = random.uniform(0, 10, 40)
        y = np.r_[random.uniform(-3, 23, 24), 2 * x[24:] + random.normal(0, 0.3, 16)]
        found += np.abs(fitted(x, y, degree=1).at(x) - 2 * x).max() < 1
    assert found >= 27


def test_noise_alone_holds_no_tight_line():
    sets = (np.random.default_rng(seed).normal(0, 1, (2, 40)) for seed in range(20))
    assert min(fitted(x, y, degree=1).count for x, y in sets) >= 38


def test_a_low_degree_that_follows_one_stretch_does_not_bar_the_right_one():
    for seed in range(12):
        random = np.random.default_rng(seed)
        x = np.sort(random.uniform(-1, 1, 100))
        truth = 12 * x**2 + 3 * x
        fit = fitted(x, truth + random.normal(0, 0.3, 100) + 9 * (np.arange(100) >= 70))
        assert np.abs(fit.at(x) - truth)[:70].max() < 0.5, seed


def test_five_points_exactly_on_a_parabola_get_its_degree():
    fit = fitted([1, 2, 3, 4, 5], [1, 4, 9, 16, 25])
    np.testing.assert_allclose(fit.problem.frame.raw(fit.curve), [0, 0, 1], atol=1e-12)


def test_weights_from_the_curve_do_not_widen_to_hold_what_is_far_below_it():
    random = np.random.default_rng(0)
    x = np.r_[np.geomspace(0.01, 1000, 60), 20_000, 50_000, 90_000]
    y = np.r_[5 * x[:60] ** 0.75 * random.lognormal(0, 0.5, 60), 60, 70, 150]
    fit = fitted(x, y, degree=1)
    assert not fit.inside[60:].any()
