"""`estimate`: from a log to advice."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from bellmark._jit.rng import Seed, generator
from bellmark.data.log_schema import Columns
from bellmark.data.log_steps import read_steps
from bellmark.errors import BellmarkError
from bellmark.model.mdp import Start, checked_gamma
from bellmark.offline.advice import Advice
from bellmark.offline.bootstrap import policy_values
from bellmark.offline.counts import Counts, count
from bellmark.offline.diagnostics import behaviour_value, support
from bellmark.offline.pessimism import Chooser
from bellmark.offline.selection_bias import ENORMOUS, deflated, interval, priced, replay
from bellmark.offline.shrinkage import pooled
from bellmark.planning.results import action_choices


def estimate(
    log: pd.DataFrame,
    *,
    gamma: float | None = None,
    final: Any = None,
    start: Start = None,
    columns: Columns = None,
    reward_range: tuple[float, float] | None = None,
    rng: Seed = 0,
    progress: Callable[[str, float], None] | None = None,
) -> Advice:
    """Recommend a policy from recorded steps, and say what it is really worth.

    This is tabular offline RL. The steps are counted into a model, in which a policy is chosen with pessimism about
    rarely tried actions. Its value is then corrected for the bias of having been chosen from the same data.

    Parameters
    ----------
    log : DataFrame
        One row per step, with the columns state, action, and reward or cost. It may also have next_state, terminated
        (or done), truncated and episode. `read_log` reads one from a file.
    gamma : float
        The discount, from 0 to 1.
    final : str or list, optional
        The states that end an episode: "all" or "none" of those that are only ever arrived at, or a list. With "last",
        each episode's last row is an ending.
    start : state, dict or array_like, optional
        The state at which the policy is valued, or their probabilities. By default they are those of the log.
    columns : dict, optional
        Maps the column names above to the log's own titles, or to None to ignore a column.
    reward_range : (float, float), optional
        The least and the most that one step can pay or cost, if that is more than the log shows.
    rng : int or numpy.random.Generator
        The seed. It moves the interval and the estimate a little, but never the policy.
    progress : callable, optional
        It is called at each stage with a description of the work, and infinity in place of an error bound.

    Returns
    -------
    Advice
        The policy, its value with a 95% interval, and what supports each choice.

    References
    ----------
    Rubin, The Bayesian Bootstrap, 1981, on which the interval is built.

    Examples
    --------
    >>> import pandas as pd
    >>> log = pd.DataFrame({"state": "new", "action": ["call", "mail"] * 40, "reward": [3, 1, 5, 2] * 20})
    >>> advice = bm.estimate(log.assign(next_state="done", terminated=True), gamma=1)
    >>> advice.policy["new"]
    'call'
    """
    if not isinstance(log, pd.DataFrame):
        raise BellmarkError(f"The log is a {type(log).__name__}. Give a DataFrame; bm.read_log(path) reads one.")
    gamma, random, report = checked_gamma(gamma), generator(rng), progress or (lambda *_: None)
    report("counting", np.inf)
    counts = count(read_steps(log, final, columns), gamma, start, reward_range)
    mdp, chances = counts.mdp, counts.mdp.start_probabilities

    report("choosing", np.inf)
    chooser = Chooser(counts)
    counted = chooser.tamed(chooser.sample.problem)
    choice = chooser.choose(counted)
    cautious = priced(chooser, counted, counts.bounds[0])
    values = policy_values(cautious, choice)
    report("replaying with noise", np.inf)
    replays = replay(chooser, choice, random)
    report("drawing the interval", np.inf)
    low, high = interval(chooser, choice, values, replays.contested, random)
    least, _ = counts.limits.values(gamma)
    low, worth = deflated(low, replays.most_luck, least), deflated(float(chances @ values), replays.luck, least)
    shrunk, weight = pooled(chooser, cautious, choice)
    figures = np.array([(1 - weight) * worth + weight * shrunk, behaviour_value(chooser), chances @ chooser.values])
    if gamma == 1:
        endless = (np.abs(figures) > ENORMOUS * counts.limits.span) | (chooser.endless & (figures != 0))
        figures = np.where(endless, np.copysign(np.inf, figures), figures)
    facts = support(chooser, choice, counted.q_values(policy_values(counted, choice)), replays.q)
    first, last = sorted(mdp.to_user_sign(end) for end in (low, high))
    return Advice(
        mdp=mdp,
        actions=counts.actions,
        choices=np.where(counts.unknown, -1, action_choices(mdp, choice)),
        start_value=mdp.to_user_sign(float(np.clip(figures[0], low, high))),
        interval=(first, last),
        behaviour_value=mdp.to_user_sign(float(figures[1])),
        naive_value=mdp.to_user_sign(float(figures[2])),
        values=np.where(counts.unknown, np.nan, mdp.to_user_sign(values)),
        tries=np.where(chooser.known, counts.tries, 0).astype(np.int64),
        runners_up=action_choices(mdp, facts.runner_up),
        margins=facts.margin,
        confidence=facts.confidence,
        stakes=facts.stake,
        unknown=counts.unknown,
        steps=counts.steps,
        episodes=counts.episodes,
        assumptions=_assumptions(counts),
        notes=(*mdp.notes, *_remarks(chooser, low, high)),
    )


def _assumptions(counts: Counts) -> tuple[str, ...]:
    word, signed = "cost" if counts.mdp.costs else "reward", counts.mdp.to_user_sign
    ranges = (
        f"from {' to '.join(f'{end:.6g}' for end in sorted(map(signed, limits)))} for a step that {kind}"
        for limits, kind in zip(counts.limits, ("goes on", "ends the episode"), strict=True)
        if limits
    )
    return (
        "The state holds all that matters: nothing outside it swayed both the logged actions and their results.",
        "The process does not change over time, and the rows were not picked by how they turned out.",
        f"What the log does not show is no more extreme than what it does: a {word} {', and '.join(ranges)}.",
    )


def _remarks(chooser: Chooser, low: float, high: float) -> list[str]:
    remarks = []
    if unknown := np.count_nonzero(chooser.counts.unknown):
        remarks.append(
            f"{unknown:,} state(s) were arrived at but never acted in. They have no recommendation, and are avoided. "
            "The estimate takes them at their worst, and the interval at anything that the assumptions allow."
        )
    if chooser.endless:
        remarks.append(
            f"No episode ends, so totals have no limit. The policy and each state's figures are for gamma "
            f"{chooser.sample.problem.gamma}; give a gamma below 1, or say which states are final."
        )
    elif np.isinf([low, high]).any():
        remarks.append("The interval is open: the log does not show that the policy ends, and gamma 1 sets no limit.")
    return remarks
