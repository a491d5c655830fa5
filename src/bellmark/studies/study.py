"""What a study returns: every run's curves, and the tables that are made from them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bellmark._util.arrays import Floats, Indices
from bellmark._util.display import Displayed
from bellmark.errors import BellmarkError, suggestion
from bellmark.studies import statistics
from bellmark.studies.batches import DIVERGED, FAILED, STATUSES
from bellmark.studies.plans import MEASURES, StudyPlan
from bellmark.studies.scores import METRICS, Scores

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Study(Displayed):
    """What `compare` returns: every run's scores, and tables of them.

    `ranking()` gives the means over the seeds with their intervals and ties, `curves()` gives them step by step, and
    `to_frame()` has a row for each run. Each table begins with `problem`, `agent`, the grid's settings, and a `label`
    that joins the last two. `bm.plot` draws a study, and `bm.report` writes it as a page.

    Attributes
    ----------
    metrics
        The names of the metrics by which the agents are ranked, such as "gap" and "return".
    varied
        The settings that have a grid.
    reused
        How many runs were found in the folder.
    title, versions
        The heading of its report, and the versions of the libraries that made it.

    Examples
    --------
    >>> study = bm.compare("lecture", "sarsa", grid={"learning_rate": [0.1, 0.5]}, steps=500, seeds=3, rng=0)
    >>> study.varied, study.count("finished"), len(study.ranking("gap"))
    (['learning_rate'], 6, 2)
    """

    plan: StudyPlan
    status: Indices  # conditions × seeds
    measured: Floats  # conditions × seeds × MEASURES × eval_steps
    greedy: Floats  # conditions × seeds
    faults: dict[tuple[int, int], str]
    """Why a run failed, by its condition and the position of its seed."""
    near: float | None
    versions: dict[str, str]
    reused: int
    title: str

    @cached_property
    def scores(self) -> dict[str, Scores]:
        """By problem."""
        count = len(self.plan.problems)
        runs = (np.split(part, count) for part in (self.status, self.measured, self.greedy))
        return {
            name: Scores(problem, status, curves, greedy, self.plan.eval_steps, self.near)
            for (name, problem), status, curves, greedy in zip(self.plan.problems.items(), *runs, strict=True)
        }

    @property
    def metrics(self) -> list[str]:
        """Those that some run has."""
        return [name for name in METRICS if any(name in scores.metrics for scores in self.scores.values())]

    @property
    def varied(self) -> list[str]:
        """The settings that have a grid."""
        return list(dict.fromkeys(setting for config in self.plan.configs for setting in config.point))

    def to_frame(self, curves: bool = False) -> pd.DataFrame:
        """One row per run; or with `curves`, per run and step."""
        plan, scores = self.plan, self.scores.values()
        frame = self._keys(np.arange(len(plan.conditions)).repeat(plan.seeds))
        frame["seed"] = np.tile(plan.first_seed + np.arange(plan.seeds), len(plan.conditions))
        frame["status"] = np.array(STATUSES)[self.status.ravel()]
        shown = [name for name in METRICS if name not in ("error", "greedy_return") or name in self.metrics]
        if curves:
            labels = dict.fromkeys(("problem", "agent", "label", "status"), "category")
            frame = frame.astype(labels).loc[frame.index.repeat(len(plan.eval_steps))].reset_index(drop=True)
            frame["step"] = np.tile(plan.eval_steps, plan.runs)
            return frame.assign(**{it: np.ravel([s.exact_curve(it) for s in scores]) for it in MEASURES if it in shown})
        faults = [""] * plan.runs
        for (condition, seed), fault in self.faults.items():
            faults[condition * plan.seeds + seed] = fault
        return frame.assign(**{name: np.ravel([each.exact(name) for each in scores]) for name in shown}, fault=faults)

    def curves(self) -> pd.DataFrame:
        """Per agent, `measure` and `step`: the `mean` over the seeds, and its 95% band from `low` to `high`.

        `infinite` counts the runs whose score there is infinite.
        """
        return self._curves.copy()

    @cached_property
    def _curves(self) -> pd.DataFrame:
        import pandas as pd

        eval_steps, parts = self.plan.eval_steps, []
        for first, scores in self._blocks():
            for measure in MEASURES:
                if len(rows := np.flatnonzero(scores.has[measure])):
                    values = scores.counted_curve(measure)[rows].swapaxes(1, 2)
                    low, high = scores.band(measure, rows)
                    part = {"measure": measure, "step": np.tile(eval_steps, len(rows))}
                    part |= {"mean": statistics.mean(values).ravel(), "low": low.ravel(), "high": high.ravel()}
                    part["infinite"] = np.isinf(scores.exact_curve(measure)[rows]).sum(axis=1).ravel()
                    parts.append(self._keys((first + rows).repeat(len(eval_steps))).assign(**part))  # type: ignore[arg-type]
        columns = [*self._conditions, "measure", "step", "mean", "low", "high", "infinite"]
        return pd.concat(parts, ignore_index=True)[columns] if parts else pd.DataFrame(columns=columns)

    def ranking(self, metric: str | None = None) -> pd.DataFrame:
        """Per problem and metric, best first: the `mean` over the seeds, and its 95% interval from `low` to `high`.

        `tied_with` lists the agents that this one cannot be told apart from. `capped` counts the runs for which a
        finite worst value stands in.
        """
        if metric is None:
            return self._ranking.copy()
        if metric not in self.metrics:
            raise BellmarkError(f"This study has no metric {metric!r}. {suggestion(metric, self.metrics)}")
        return self._ranking[self._ranking["metric"] == metric].reset_index(drop=True)

    @cached_property
    def _ranking(self) -> pd.DataFrame:
        import pandas as pd

        parts = [self._ranked(first, scores, metric) for first, scores in self._blocks() for metric in scores.metrics]
        return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=[*self._conditions, "metric"])

    def _ranked(self, first: int, scores: Scores, metric: str) -> pd.DataFrame:
        rows, values = np.flatnonzero(scores.has[METRICS[metric]]), scores.counted(metric)
        rows = rows[np.argsort(scores.sign(metric) * statistics.mean(values[rows]), kind="stable")]
        values, frame = values[rows], self._keys(first + rows)
        (low, high), apart = scores.interval(metric, rows), statistics.told_apart(values)
        tied, labels = ~apart & ~np.eye(len(rows), dtype=np.bool_), frame["label"].to_numpy()
        columns: dict[str, Any] = {"metric": metric, "rank": 1 + np.arange(len(rows))}
        columns |= {"mean": statistics.mean(values), "low": low, "high": high}
        counted = {"capped": scores.capped(metric), "infinite": np.isinf(scores.exact(metric))}
        counted |= {"diverged": scores.status == DIVERGED, "failed": scores.status == FAILED}
        columns |= {name: marks[rows].sum(axis=1) for name, marks in counted.items()}
        columns["tied_with"] = [tuple(labels[row]) for row in tied]
        return frame.assign(**columns)

    def _blocks(self) -> list[tuple[int, Scores]]:
        """Each problem's first condition, and its scores."""
        return [(position * len(self.plan.configs), scores) for position, scores in enumerate(self.scores.values())]

    @cached_property
    def _conditions(self) -> pd.DataFrame:
        import pandas as pd

        rows = [{"problem": name, "agent": it.name, **it.point, "label": it.label} for name, it in self.plan.conditions]
        frame = pd.DataFrame(rows, columns=["problem", "agent", *self.varied, "label"])
        # A column of numbers and schedules alike has to be text, for files with typed columns.
        mixed = [name for name in self.varied if frame[name].dtype == object]
        return frame.assign(**{name: frame[name].map(str, na_action="ignore") for name in mixed})

    def _keys(self, conditions: Indices) -> pd.DataFrame:
        return self._conditions.iloc[conditions].reset_index(drop=True)

    def count(self, status: str) -> int:
        """How many runs "finished", "diverged" or "failed"."""
        if status not in STATUSES:
            raise BellmarkError(f"There is no status {status!r}. {suggestion(status, STATUSES)}")
        return int(np.count_nonzero(self.status == STATUSES.index(status)))

    def __repr__(self) -> str:
        plan, trouble = self.plan, "".join(f", {n:,} {name}" for name in STATUSES[1:] if (n := self.count(name)))
        sizes = f"{len(plan.problems):,} problem(s) × {len(plan.configs):,} agent(s) × {plan.seeds:,} seed(s)"
        return f"Study({sizes}, {plan.steps:,} steps each, rng={plan.rng}{trouble})"
