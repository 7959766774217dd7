"""`SDNNRegressor`."""

import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from twinsense.approximators.sdnn import fitting
from twinsense.sklearn import SDNNRegressor

SMALL = {"middle_units": 4096, "random_state": 0}


def surface(points):
    x, y = points.T
    waves = (1 + x) / 2 * np.sin(6 * np.pi * np.sqrt(x) * y**2) ** 2
    return np.where((x - 0.5) ** 2 + (y - 0.5) ** 2 <= 0.04, 1, waves)


def error(model, points, function):
    return np.sqrt(np.mean((model.predict(points) - function(points)) ** 2))


@parametrize_with_checks([SDNNRegressor(middle_units=4096)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_beats_libsdnns_figure_on_its_function():
    samples, test = np.random.default_rng(0).random((2, 2000, 2))
    assert (
        error(SDNNRegressor(random_state=0).fit(samples, surface(samples)), test, surface) < 0.0859
    )


def test_noise_is_not_learned_by_heart():
    source = np.random.default_rng(0)
    samples, test = source.uniform(-500, 500, (2, 1500, 2))
    model = SDNNRegressor(**SMALL).fit(samples, samples[:, 0] + source.normal(0, 200, 1500))
    assert error(model, test, lambda points: points[:, 0]) < 100


def test_more_samples_than_a_block_all_count():
    samples, test = np.random.default_rng(0).random((2, 4 * fitting.BLOCK, 2))
    few, many = (
        SDNNRegressor(**SMALL).fit(part, surface(part)) for part in (samples[:500], samples)
    )
    assert error(many, test, surface) < 0.7 * error(few, test, surface)


def test_partial_fit_follows_data_beyond_its_first_batch():
    def wave(points):
        return points[:, 0] + np.sin(points[:, 0])

    model, samples = SDNNRegressor(**SMALL), np.linspace(0, 20, 600)[:, None]
    for batch in np.split(samples, 30):
        model.partial_fit(batch, wave(batch))
    assert error(model, samples, wave) < 0.3


def test_too_many_features_are_refused():
    with pytest.raises(ValueError, match=r"would need .* select fewer"):
        SDNNRegressor().fit(np.eye(3, 500), [1, 2, 3])
