"""Simulated logs, from models whose true values are known."""

from typing import NamedTuple

import numpy as np
import pandas as pd

import bellmark as bm


class Source(NamedTuple):
    mdp: bm.MDP
    limit: int  # steps before an episode is cut short
    noise: float = 0.0  # the spread of the logarithm of a factor, with mean 1, on each reward or cost


def frozen_lake(gamma=0.99):
    return Source(bm.MDP.from_gymnasium("FrozenLake-v1", gamma=gamma), 100)


def wearing_machine():
    """Twelve levels of wear and five actions that nearly tie, with skewed costs: luck is easy to find."""
    rows = []
    for wear in range(12):
        for care in range(5):
            cost, mends = 20 + 3 * wear + 4 * care, 0.05 + 0.1 * care
            moves = {min(wear + 1, 11): 0.5, wear // 2: mends}
            rows += [(wear, care, to, chance, cost) for to, chance in (*moves.items(), (wear, 0.5 - mends))]
    frame = pd.DataFrame(rows, columns=["state", "action", "next_state", "probability", "cost"])
    return Source(bm.MDP.from_frame(frame, gamma=0.95), 10**9, noise=0.7)


def slippery_grid():
    return Source(bm.world("four-by-three", gamma=1), 200)


def ward():
    """300 states and 8 treatments, each with a small risk of death, which the luckiest treatments have never shown."""
    rng, rows = np.random.default_rng(0), [(0, 0, state, 1 / 300, 0) for state in range(1, 301)]
    for state in range(1, 301):
        for action, risk in enumerate(rng.uniform(0.02, 0.04, 8)):
            rows += [(state, action, 301, risk, 0), (state, action, 302, 0.1, 1)]
            rows += [(state, action, int(to), (0.9 - risk) / 3, 0) for to in rng.integers(1, 301, 3)]
    frame = pd.DataFrame(rows, columns=["state", "action", "next_state", "probability", "reward"])
    return Source(bm.MDP.from_frame(frame, gamma=1), 500)


def simulate(source, steps, logs, rng, behaviour=None):
    """That many logs, walked side by side. `behaviour` is states × actions of probabilities, and by default uniform."""
    mdp, rows = source.mdp, source.mdp.outcomes()
    size = len(mdp.states)
    behaviour = mdp.available / mdp.available.sum(axis=1, keepdims=True).clip(1) if behaviour is None else behaviour
    # One draw picks an action and its outcome: the outcomes of state s share the stretch from s to s + 1.
    totals = (rows.probability * behaviour[rows.state, rows.action]).cumsum()
    floors = (~mdp.terminal).cumsum() - 1
    last = np.searchsorted(rows.state, np.arange(size), side="right") - 1
    draws, starts = rng.random((steps, logs)), rng.choice(size, (steps + 1, logs), p=mdp.start_probabilities)
    picked, over = np.empty((steps, logs), np.int32), np.empty((steps, logs), np.bool_)
    state, age = starts[-1], np.zeros(logs, np.int64)
    for step in range(steps):
        picked[step] = outcome = np.minimum(totals.searchsorted(floors[state] + draws[step], "right"), last[state])
        over[step] = done = rows.terminated[outcome] | (age + 1 == source.limit)
        state, age = np.where(done, starts[step], rows.next_state[outcome]), np.where(done, 0, age + 1)
    for outcome, done in zip(picked.T, over.T, strict=True):
        factor = rng.lognormal(-(source.noise**2) / 2, source.noise, steps)
        yield pd.DataFrame(
            {
                "episode": done.cumsum() - done,
                "state": rows.state[outcome],
                "action": rows.action[outcome],
                "cost" if mdp.costs else "reward": mdp.to_user_sign(rows.reward[outcome]) * factor,
                "next_state": rows.next_state[outcome],
                "terminated": rows.terminated[outcome],
            }
        )


def true_value(mdp, advice):
    """Logs hold positions. Where the advice has no action, the first available one is taken."""
    choices = np.where(mdp.terminal, -1, mdp.available.argmax(axis=1))
    choices[list(advice.policy)] = list(advice.policy.values())
    return bm.evaluate(mdp, choices).start_value
