"""What a policy is worth where the log can hardly tell each state's actions apart.

Replays cannot see all the luck there: an action that has never shown a rare loss shows none in any part of the log.
But its rivals have shown theirs. A posterior mean is not flattered by having been picked, so each action's lead is
shrunk by empirical Bayes, under a prior that is fitted to all leads: a mixture of normal distributions around 0.
"""

from typing import NamedTuple

import numpy as np

from bellmark._util.arrays import Floats, Indices
from bellmark.offline.bootstrap import policy_values
from bellmark.offline.pessimism import Chooser
from bellmark.planning.core.sparse_mdp import SparseMDP

_SPREADS = np.append(0, np.logspace(-4, 5, 19))  # the variances of real leads that the prior mixes, per that of a try
_MOSTLY_NOISE = (0.1, 0.2)
"""Pooling counts fully where at most the first share of a typical lead is real, and not at all from the second. Where
actions do differ, it errs low: a good one is then pulled towards rivals that are plainly worse."""
_LEAST_FITTED, _MOST_FITTED = 100, 10_000  # leads: a few would not settle the prior


class Pooled(NamedTuple):
    value: float
    weight: float


def pooled(chooser: Chooser, problem: SparseMDP, choice: Indices) -> Pooled:
    """The value at the start if each chosen action's outcomes were, but for its real lead, those of its whole state."""
    state, tries, shares = chooser.state, chooser.tries, chooser.logged_shares

    def state_sums(amounts: Floats) -> Floats:
        return np.asarray(np.bincount(state, amounts), np.float64)[state]

    squares = state_sums(chooser.squares)
    contested = np.flatnonzero((shares < 1) & (squares > (1e-9 * chooser.counts.limits.span) ** 2))
    if len(contested) < _LEAST_FITTED:
        return Pooled(0.0, 0.0)
    # The variance of a try is that of the whole state, since an action that never lost shows too little.
    variance = (squares + chooser.squares.sum() / (tries - 1).sum()) / (state_sums(tries - 1) + 1)
    leads = (chooser.q - state_sums(shares * chooser.q)) ** 2 / variance
    noise = np.maximum((1 - shares) / tries, 1e-12)
    fitted = contested[:: len(contested) // _MOST_FITTED + 1]
    prior = _fitted_prior(_likelihoods(leads[fitted], noise[fitted]))

    def real_shares(pairs: Indices) -> Floats:
        posterior = _likelihoods(leads[pairs], noise[pairs]) * prior
        return np.asarray((posterior * _SPREADS / (_SPREADS + noise[pairs, None])).sum(axis=1) / posterior.sum(axis=1))

    if not (weight := float(np.interp(real_shares(fitted).mean(), _MOSTLY_NOISE, (1, 0)))):
        return Pooled(0.0, 0.0)
    chosen, real = np.unique(choice[state]), np.zeros(len(state))
    real[chosen] = real_shares(chosen)
    chain = problem.mixed(real + (1 - state_sums(real)) * shares)
    return Pooled(float(chooser.counts.mdp.start_probabilities @ policy_values(chain, chain.first_choice())), weight)


def _likelihoods(squared_leads: Floats, noise: Floats) -> Floats:
    """A row per lead and a column per spread, each row up to a factor."""
    variances = _SPREADS + noise[:, None]
    logs = -(np.log(variances) + squared_leads[:, None] / variances) / 2
    return np.asarray(np.exp(logs - logs.max(axis=1, keepdims=True)))


def _fitted_prior(likelihoods: Floats) -> Floats:
    """By expectation-maximisation. One imagined lead, spread evenly, keeps a few leads from ruling any spread out."""
    prior = even = np.full(len(_SPREADS), 1 / len(_SPREADS))
    for _ in range(100):
        prior = (prior * ((1 / (likelihoods @ prior)) @ likelihoods) + even) / (len(likelihoods) + 1)
    return prior
