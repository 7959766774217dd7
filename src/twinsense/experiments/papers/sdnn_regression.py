"""Claims (d) to (g), on the regression function of the laboratory's library LIBSDNN."""

import operator
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np

from twinsense.approximators.base import Plan
from twinsense.approximators.rbf import RbfPlan
from twinsense.approximators.regression import Regression
from twinsense.approximators.sdnn import Sdnn, WanderingSdnnPlan, fitting
from twinsense.experiments.figures import panels
from twinsense.experiments.papers.claims import Claim, Measure, between
from twinsense.experiments.papers.study import Study
from twinsense.jit import Floats
from twinsense.random import generator
from twinsense.training.ownership import unless_held_open

SAMPLES, TEST_POINTS = 2000, 10_000
RADIUS, EDGE = 0.2, 0.02  # of the raised disc; and how near to its rim counts as the edge
FEW, MANY = 10, 300  # epochs; LIBSDNN runs 300
SIZES = {"small": (500, 70), "usual": (2000, 280), "large": (8000, 1120)}  # elements, output units
RBF_STEP = 0.5
RBF_POINTS, REACHES = (11, 21, 31, 41, 61), (0.03, 0.05, 0.1, 0.2, 0.4)


def true_function(points: Floats) -> Floats:
    """1 on a disc in the middle of the unit square, and ever closer waves around it.

    >>> true_function(np.array([[0.5, 0.6], [1.0, 0.5]]))
    array([1., 1.])
    """
    x, y = points.T
    waves = (1 + x) / 2 * np.sin(6 * np.pi * np.sqrt(x) * y**2) ** 2
    return np.where(np.hypot(x - 0.5, y - 0.5) <= RADIUS, 1.0, waves)


class Errors(NamedTuple):
    """Root mean square errors for one seed."""

    edge: float
    rbf_edge: float
    usual: float
    small: float
    large: float
    usual_early: float
    small_early: float
    large_early: float
    old_half_before: float
    old_half_after: float


def claims(study: Study) -> Iterator[Claim]:
    """Tune each network's width on other seeds, measure, and draw `surface.png`."""
    parallel, seeds = joblib.Parallel(study.workers or -1), study.tuning_seeds[:3]

    def best(plans: list[Any]) -> Any:
        tasks = (joblib.delayed(_test_error)(plan, seed) for plan in plans for seed in seeds)
        return plans[np.reshape(parallel(tasks), (len(plans), -1)).mean(axis=1).argmin()]

    rbf = best([RbfPlan(points, sigma=2 / (points - 1)) for points in RBF_POINTS])
    reach = best([_sdnn("usual", reach) for reach in REACHES]).reach
    runs = parallel(joblib.delayed(_measure)(reach, rbf, seed) for seed in study.reported_seeds)
    errors = dict(zip(Errors._fields, np.transpose(runs), strict=True))
    _draw(study.out / "surface.png", _sdnn("usual", reach), rbf, study.first_seed)

    def ratio(name: str, first: str, second: str, below: float) -> list[Measure]:
        return [
            Measure(name, between(operator.truediv, errors[first], errors[second]), below=below)
        ]

    yield Claim(
        "(d) SDNN fits discontinuities",
        ratio("error at the disc's rim, SDNN / RBF", "edge", "rbf_edge", 1),
    )
    yield Claim(
        "(e) More units improve accuracy, and do not overfit",
        ratio("test error, usual / small", "usual", "small", 1)
        + ratio("large / usual", "large", "usual", 1),
    )
    yield Claim(
        "(f) It needs few repetitions",
        ratio(f"test error, {FEW} / {MANY} epochs", "usual_early", "usual", 1.25),
    )
    yield Claim(
        "(f) It takes new data easily",
        ratio(
            "error on one half, after / before learning only the other",
            "old_half_after",
            "old_half_before",
            1.25,
        ),
    )
    yield Claim(
        "(g) Accuracy is not paid for in learning speed",
        ratio(f"test error after {FEW} epochs, large / small", "large_early", "small_early", 1),
    )


def _sdnn(size: str, reach: float) -> WanderingSdnnPlan:
    elements, units = SIZES[size]
    return WanderingSdnnPlan(
        elements, units=units, value_range=(-0.2, 1.2), levels=1001, reach=reach
    )


def _points(seed: int, purpose: str, count: int) -> Floats:
    return generator(seed, purpose).random((count, 2))


def _taught(model: Regression, points: Floats, epochs: int, seed: int) -> Regression:
    network = model.model
    source, targets = generator(seed, "order"), true_function(points)
    if isinstance(network, Sdnn):
        fitting.fit(network, points, targets, epochs, source)
    else:
        for _ in range(epochs):
            model.learn(points, targets, RBF_STEP, source)
    return model


def _fitted(plan: Plan, seed: int, epochs: int = MANY) -> Regression:
    model = Regression.of(plan, 2, generator(seed, "building"))
    return _taught(model, _points(seed, "samples", SAMPLES), epochs, seed)


def _error(model: Regression, points: Floats) -> float:
    return float(np.sqrt(np.mean((model.predict(points) - true_function(points)) ** 2)))


def _test_error(plan: Plan, seed: int, epochs: int = MANY) -> float:
    return _error(_fitted(plan, seed, epochs), _points(seed, "test", TEST_POINTS))


def _measure(reach: float, rbf: Plan, seed: int) -> Errors:
    samples, test = _points(seed, "samples", SAMPLES), _points(seed, "test", TEST_POINTS)
    edge, old_half = test[abs(np.hypot(*(test - 0.5).T) - RADIUS) < EDGE], test[test[:, 0] < 0.5]
    halves = Regression.of(_sdnn("usual", reach), 2, generator(seed, "building"))
    return Errors(
        edge=_error(_fitted(_sdnn("usual", reach), seed), edge),
        rbf_edge=_error(_fitted(rbf, seed), edge),
        old_half_before=_error(_taught(halves, samples[samples[:, 0] < 0.5], MANY, seed), old_half),
        old_half_after=_error(_taught(halves, samples[samples[:, 0] >= 0.5], MANY, seed), old_half),
        **{size: _test_error(_sdnn(size, reach), seed) for size in SIZES},
        **{f"{size}_early": _test_error(_sdnn(size, reach), seed, FEW) for size in SIZES},
    )


@unless_held_open()
def _draw(path: Path, sdnn: Plan, rbf: Plan, seed: int) -> None:
    side = np.linspace(0, 1, 251)
    grid = np.stack(np.meshgrid(side, side), axis=-1).reshape(-1, 2)
    surfaces = {"true function": true_function(grid)}
    for name, plan in {"SDNN": sdnn, "RBF": rbf}.items():
        values = _fitted(plan, seed).predict(grid)
        error = np.sqrt(np.mean((values - surfaces["true function"]) ** 2))
        surfaces[f"{name}, RMSE {error:.3f}"] = values
    with panels(path, len(surfaces), size=(3.8, 3.5)) as all_axes:
        for axes, (title, values) in zip(all_axes, surfaces.items(), strict=True):
            picture = values.reshape(len(side), -1)
            image = axes.imshow(picture, origin="lower", extent=(0, 1, 0, 1), vmin=0, vmax=1)
            axes.set(title=title, xlabel="x", ylabel="y")
        all_axes[0].figure.colorbar(image, ax=all_axes, shrink=0.8)
