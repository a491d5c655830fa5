"""From the curves of one problem's runs to numbers that can be averaged, with no run left out."""

from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bellmark._util.arrays import Flags, Floats, Indices
from bellmark.planning.solve import solve
from bellmark.planning.solve_certified import DEFAULT_TOL
from bellmark.studies import statistics
from bellmark.studies.batches import DIVERGED, FINISHED
from bellmark.studies.plans import MEASURES
from bellmark.studies.study_problems import StudyProblem

METRICS = {"gap": "gap", "area": "gap", "steps_to_near_optimal": "gap", "error": "error"}
METRICS |= {"greedy_return": "greedy_return", "return": "return"}
"""The numbers that sum up a run, and the curve that each is read from."""
NEAR_SHARE = 0.05


class Scores:
    """Arrays are configs × seeds, and then evaluation steps for a curve.

    `exact` values may be infinite or missing. In `counted` ones the worst that the problem knows stands in for those.
    """

    def __init__(
        self,
        problem: StudyProblem,
        status: Indices,
        curves: Floats,
        greedy: Floats,
        eval_steps: Indices,
        near: float | None,
    ) -> None:
        self.problem, self.status, self.eval_steps, self._near = problem, status, eval_steps, near
        self._last_tenth = max(len(eval_steps) // 10, 1)
        self._curves = dict(zip(MEASURES, np.moveaxis(curves, 2, 0), strict=True))
        self._curves["greedy_return"] = greedy[..., None]
        self.costs = bool(problem.mdp and problem.mdp.costs)
        self.has = {measure: self._having(curve) for measure, curve in self._curves.items()}
        """Per measure, the configs that have it."""
        self.metrics = [metric for metric, measure in METRICS.items() if self.has[measure].any()]

    def _having(self, curve: Floats) -> Flags:
        seen = ~np.isnan(curve[..., -1]).all(axis=1)
        return np.asarray(seen | (seen.any() & (self.status != FINISHED).all(axis=1)))

    @cached_property
    def _optimum(self) -> tuple[float, float]:
        """The optimal value at the start, and the largest size of an optimal Q-value."""
        assert self.problem.mdp is not None
        solution = solve(self.problem.mdp)
        q = solution.pair_values
        return solution.start_value, float(np.abs(q).max(initial=0.0, where=np.isfinite(q)))

    @cached_property
    def near(self) -> float:
        """The largest gap that counts as near-optimal."""
        return NEAR_SHARE * float(np.nan_to_num(abs(self._optimum[0]), posinf=0)) if self._near is None else self._near

    @cached_property
    def ceiling(self) -> float:
        """The most that a gap counts for. Without a discount, even a finite one can dwarf all others in a mean."""
        return max(self._optimum[1], 0.0 if self.problem.gamma == 1 else self._extreme("gap")) or 1.0

    def _extreme(self, measure: str) -> float:
        curve, sign = self._curves[measure], self.sign(measure)
        return sign * float(np.max(sign * curve, where=np.isfinite(curve), initial=-np.inf))

    def sign(self, metric: str) -> int:
        """1 where less is better."""
        return -1 if metric.endswith("return") and not self.costs else 1

    def exact_curve(self, measure: str) -> Floats:
        """A diverged run has no policy to speak of, so its gap and error are infinite throughout."""
        lost = (self.status == DIVERGED) & self.has[measure][:, None] & (not measure.endswith("return"))
        return np.where(lost[..., None], np.inf, self._curves[measure])

    def counted_curve(self, measure: str) -> Floats:
        worst = self.ceiling if measure == "gap" else self._extreme(measure)
        return np.asarray((np.fmin if self.sign(measure) > 0 else np.fmax)(self._curves[measure], worst))

    def exact(self, metric: str) -> Floats:
        """The area is that of the counted gap, since one infinite point would otherwise hide all the others."""
        measure = METRICS[metric]
        exists = ~np.isnan((curve := self.exact_curve(measure))[..., -1])
        if not exists.any():
            return curve[..., -1]
        if metric == "steps_to_near_optimal":
            near = curve <= self.near
            return np.where(exists, np.where(near.any(axis=-1), self.eval_steps[near.argmax(axis=-1)], np.inf), np.nan)
        return np.where(exists, self.counted(metric) if metric == "area" else self._final(metric, curve), np.nan)

    def counted(self, metric: str) -> Floats:
        if metric == "steps_to_near_optimal":
            return np.fmin(self.exact(metric), float(self.eval_steps[-1]))
        curve = self.counted_curve(METRICS[metric])
        if metric == "area":
            return np.asarray((curve * np.diff(self.eval_steps, prepend=0)).sum(axis=-1) / self.eval_steps[-1])
        return self._final(metric, curve)

    def _final(self, metric: str, curve: Floats) -> Floats:
        """Returns are sampled, so theirs is the mean over the last tenth."""
        return np.asarray(curve[..., -(self._last_tenth if metric == "return" else 1) :].mean(axis=-1))

    def band(self, measure: str, rows: Indices) -> tuple[Floats, Floats]:
        """The interval for the mean of the counted curve, as those `rows` × eval_steps."""
        curve = self.counted_curve(measure)[rows]
        return self._possible(measure, *statistics.interval(curve.swapaxes(1, 2), *self._extremes(measure, curve)))

    def interval(self, metric: str, rows: Indices) -> tuple[Floats, Floats]:
        """For the mean of the counted values in those `rows`."""
        known: tuple[Floats | float, ...] = ()
        if metric == "steps_to_near_optimal":
            known = float(self.eval_steps[0]), float(self.eval_steps[-1])
        elif metric != "area" and self.has[measure := metric.removeprefix("greedy_")].any():
            curve = self.counted_curve(measure)[rows]
            if metric == "return":  # a mean of several points strays less than each
                curve = sliding_window_view(curve, self._last_tenth, axis=-1).mean(axis=-1)
            known = tuple(side[:, -1] for side in self._extremes(measure, curve))
        return self._possible(metric, *statistics.interval(self.counted(metric)[rows], *known))

    def _extremes(self, measure: str, curve: Floats) -> tuple[Floats, Floats]:
        """Configs × eval_steps: the least and the most that a further seed could score, by the runs at nearby steps.

        A gap can be small in most seeds and stay as large as ever in one, so there the whole curve counts.
        """
        from scipy.ndimage import maximum_filter1d, minimum_filter1d

        lows, highs = curve.min(axis=1), curve.max(axis=1)
        if measure == "gap":
            worst = highs.max(axis=1, keepdims=True)
            return np.zeros(worst.shape), np.where(worst > DEFAULT_TOL, worst, self.ceiling)
        window = 2 * self._last_tenth + 1
        return minimum_filter1d(lows, window), maximum_filter1d(highs, window)

    def _possible(self, metric: str, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        if metric == "steps_to_near_optimal":
            return low.clip(self.eval_steps[0]), high.clip(None, self.eval_steps[-1])
        if METRICS[metric] == "gap":
            return low.clip(0), high.clip(None, self.ceiling if self.problem.gamma == 1 else np.inf)
        return low.clip(0) if metric == "error" else low, high

    def capped(self, metric: str) -> Flags:
        """The runs for which something else stands in."""
        if metric == "area":
            return np.asarray((self.exact_curve("gap") != self.counted_curve("gap")).any(axis=-1))
        return np.asarray(self.exact(metric) != self.counted(metric))
