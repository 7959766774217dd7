"""`SDNNRegressor` beside other regressors."""

import tracemalloc

import numpy as np
from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVR
from threadpoolctl import threadpool_limits

from benchmarks.measuring import cpu_seconds
from twinsense.experiments.markdown import table
from twinsense.experiments.papers.sdnn_regression import true_function
from twinsense.sklearn import SDNNRegressor


def laboratory(count, seed):
    points = np.random.default_rng(seed).random((count, 2))
    return points, true_function(points)


def friedman(count, seed):
    return make_friedman1(count, random_state=seed)


def entrants(samples):
    boosting = HistGradientBoostingRegressor(random_state=0)
    yield "`SDNNRegressor`", SDNNRegressor(random_state=0)
    yield "Gradient boosting", boosting
    grid = {"max_iter": [100, 500], "min_samples_leaf": [3, 20]}
    yield "Gradient boosting, grid search", GridSearchCV(boosting, grid, cv=3)
    if samples <= 10_000:  # its time grows faster than the square of the samples
        yield "SVR", SVR()
        grid = {"C": [1, 10], "gamma": [0.1, 1, 30, 100, 300]}
        yield "SVR, grid search", GridSearchCV(SVR(epsilon=0.01), grid, cv=3)


def measure(model, training, test):
    seconds = cpu_seconds(lambda: model.fit(*training))
    error = np.sqrt(np.mean((model.predict(test[0]) - test[1]) ** 2))
    predicting = cpu_seconds(lambda: model.predict(test[0])) / len(test[0])
    return {
        "RMSE": f"{error:.3f}",
        "Fit, s": f"{seconds:.2f}",
        "Predict, us a row": f"{1e6 * predicting:.1f}",
    }


def peak_megabytes(samples):
    tracemalloc.start()
    SDNNRegressor(epochs=1).fit(*laboratory(samples, 0))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def report():
    SDNNRegressor().fit(*laboratory(50, 0)).predict([[0, 0]])  # compiles
    cases = [("LIBSDNN's", laboratory, 2000), ("LIBSDNN's", laboratory, 100_000)]
    cases += [("Friedman 1", friedman, 2000)]
    with threadpool_limits(1):
        rows = [
            {"Function": function, "Samples": f"{samples:,}", "Regressor": name}
            | measure(model, draw(samples, 0), draw(20_000, 1))
            for function, draw, samples in cases
            for name, model in entrants(samples)
        ]
    return (
        f"{table(rows)}\n\n`fit` peaks at {peak_megabytes(10_000):.0f} MB on 10,000 samples, "
        f"and at {peak_megabytes(100_000):.0f} MB on 100,000."
    )
