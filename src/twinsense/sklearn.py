"""The SDNN as a scikit-learn regressor. It needs the extra `sklearn`."""

import math
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from twinsense.approximators.regression import Regression, unit_cube
from twinsense.approximators.sdnn import WanderingSdnnPlan, fitting
from twinsense.errors import TwinsenseError, in_units
from twinsense.jit import Floats

FEWEST_ELEMENTS = 64
KEPT_SAMPLES = fitting.BLOCK
MARGIN = 0.1  # of a range, added on a side where `partial_fit` must extend it


class SDNNRegressor(RegressorMixin, BaseEstimator):
    """Regression with a selective desensitization network.

    It models effects of single features and of pairs, discontinuous ones too. Features and
    targets are scaled by the ranges seen in training, and `predict` clips to those.

    >>> x = np.linspace(0, 1, 200)[:, None]
    >>> model = SDNNRegressor(random_state=0).fit(x, x[:, 0] > 0.5)
    >>> model.predict([[0.25], [0.75]]).round()
    array([0., 1.])

    Parameters
    ----------
    middle_units : shared among the ordered pairs of features, each of which gets at least 64.
    output_units : the prediction has this many steps.
    reach : how far a sample's influence goes, as a share of a feature's range. By default 0.1
        for two features, and more for more.
    epochs : passes that `fit` makes. By default, as many as held-out samples show to be of use.
    max_bytes : a larger network is refused.
    random_state : as in scikit-learn.
    """

    def __init__(
        self,
        *,
        middle_units: int = 49152,
        output_units: int = 128,
        reach: float | None = None,
        epochs: int | None = None,
        max_bytes: float = 2 * 2**30,
        random_state: Any = None,
    ) -> None:
        self.middle_units = middle_units
        self.output_units = output_units
        self.reach = reach
        self.epochs = epochs
        self.max_bytes = max_bytes
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from these samples alone."""
        samples = self._samples(X, y, reset=True)
        self._source = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        self._kept, self._lots = samples[:0], np.empty(0)
        self._start_over(samples, samples.min(axis=0), samples.max(axis=0))
        self._keep_some(samples)
        return self

    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Make one pass of error correction over more samples. The first call is a `fit`.

        Samples beyond the ranges so far call for a new network. That learns from them and from a
        random 2,048 of the earlier ones.
        """
        if not hasattr(self, "regression_"):
            return self.fit(X, y)
        samples = self._samples(X, y, reset=False)
        low, high = np.minimum(samples.min(0), self.low_), np.maximum(samples.max(0), self.high_)
        if np.any(low < self.low_) or np.any(high > self.high_):
            margin = MARGIN * (high - low)
            low, high = low - margin * (low < self.low_), high + margin * (high > self.high_)
            self._start_over(np.concatenate([self._kept, samples]), low, high)
        else:
            self.regression_.learn(*self._split(samples), 1.0, self._source)
            if (synapses := self.regression_.model.synapses).wide_count:
                synapses.replace(synapses.weights)
        self._keep_some(samples)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """A value for each row."""
        check_is_fitted(self, "regression_")
        inputs = self._scaled(validate_data(self, X, reset=False, dtype=np.float64))
        outputs = self.regression_.predict(inputs)
        return np.asarray(self.low_[-1] + outputs * (self.high_[-1] - self.low_[-1]))

    def _samples(self, X: ArrayLike, y: ArrayLike, reset: bool) -> Floats:
        """One matrix, with the targets as its last column."""
        checked = validate_data(self, X, y, reset=reset, dtype=np.float64, y_numeric=True)
        return np.column_stack(checked).astype(float)

    def _scaled(self, columns: Floats) -> Floats:
        low, width = self.low_[: columns.shape[1]], (self.high_ - self.low_)[: columns.shape[1]]
        scaled = (columns - low) / np.where(width > 0, width, np.inf)
        return np.ascontiguousarray(scaled.clip(0, 1))

    def _split(self, samples: Floats) -> tuple[Floats, Floats]:
        scaled = self._scaled(samples)
        return scaled[:, :-1].copy(), scaled[:, -1].copy()

    def _start_over(self, samples: Floats, low: Floats, high: Floats) -> None:
        features = samples.shape[1] - 1
        regression: Any = Regression.of(self._plan(features), features, self._source)
        self.regression_, self.low_, self.high_ = regression, low, high
        fitting.fit(regression.model, *self._split(samples), self.epochs, self._source)

    def _keep_some(self, samples: Floats) -> None:
        lots = np.concatenate([self._lots, self._source.random(len(samples))])
        winners = np.argsort(lots)[:KEPT_SAMPLES]
        self._kept, self._lots = np.concatenate([self._kept, samples])[winners], lots[winners]

    def _plan(self, features: int) -> WanderingSdnnPlan:
        for name in ("middle_units", "output_units", *["epochs"] * (self.epochs is not None)):
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        pairs = max(math.comb(features, 2), 1)
        reach = WanderingSdnnPlan.reach * pairs ** (1 / 3) if self.reach is None else self.reach
        plan = WanderingSdnnPlan(
            elements=max(self.middle_units // (2 * pairs), FEWEST_ELEMENTS),
            units=self.output_units,
            value_range=(0.0, 1.0),
            reach=check_scalar(reach, "reach", Real, min_val=0.001),
        )
        needed = plan.nbytes(unit_cube(features), 1) + fitting.nbytes(
            2 * pairs * plan.elements, plan.units
        )
        if needed > self.max_bytes:
            raise TwinsenseError(
                f"an SDNN on {features:,} features would need {in_units(needed)}, over max_bytes "
                f"({in_units(self.max_bytes)}); select fewer features, or raise max_bytes"
            )
        return plan
