"""State by state: how sure each choice is, where more data would help, and what the logged behaviour was worth."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from bellmark._util.arrays import Floats, Indices, row_ids
from bellmark.offline.bootstrap import policy_values, visits
from bellmark.offline.pessimism import Chooser
from bellmark.offline.selection_bias import SURPRISE
from bellmark.planning.core.sparse_mdp import NONE

_WANDERING = 0.1  # the share of steps at which use is measured under the logged behaviour, for states off the path


class Support(NamedTuple):
    """One entry per state."""

    runner_up: Indices  # a pair, or NONE
    margin: Floats
    confidence: Floats
    stake: Floats


def support(chooser: Chooser, choice: Indices, q: Floats, moves: Floats) -> Support:
    """`q` is per pair, and `moves` holds its errors in each replay."""
    state, tries, size = chooser.state, chooser.tries, len(choice)
    own, pairs = choice[state], np.arange(len(state))
    unseen = SURPRISE * ((chooser.best.worth - chooser.worst.worth) / 2) ** 2 / (tries * (tries + 1))
    variance = chooser.variance / tries + unseen
    # Replays also show the errors of the states that the two actions lead to.
    replayed = ((moves - moves[:, own]) ** 2).sum(axis=0) / max(len(moves), 1)
    error = np.sqrt(np.maximum(variance + variance[own], replayed)) + 1e-12 * chooser.counts.limits.span
    margin, rival = q[own] - q, pairs != own
    score = np.where(rival, margin / error, np.inf)

    def per_state(key: Floats) -> Indices:
        """Each state's rival with the least `key`."""
        order = pairs[rival][np.lexsort((-key[rival], state[rival]))]
        found = np.full(size, NONE)
        found[state[order]] = order
        return found

    runner_up = per_state(margin)
    confidence = np.exp(np.bincount(state, np.log(np.maximum(ndtr(score), 1e-300)), size))
    # The expected gain from learning which of two actions is better, by the normal loss function.
    near = np.clip(score, -30, 30)
    gain = error * (np.exp(-(near**2) / 2) / np.sqrt(2 * np.pi) - near * ndtr(-near))
    stake = np.bincount(state, np.where(rival, gain, np.sqrt(variance)), size)
    stake[chooser.counts.unknown] = chooser.best.worth - chooser.worst.worth
    taken = (1 - _WANDERING) * ~rival + _WANDERING * chooser.logged_shares
    use = visits(chooser.tamed(chooser.sample.problem).mixed(taken), chooser.counts.mdp.start_probabilities)
    alone = runner_up == NONE
    return Support(
        runner_up, np.where(alone, np.nan, margin[runner_up]), np.where(alone, np.nan, confidence), use * stake
    )


def behaviour_value(chooser: Chooser) -> float:
    """The value of taking each action as often as the log does. Here an unknown state is worth the average visit."""
    counts = chooser.counts
    chain = chooser.sample.problem.mixed(chooser.logged_shares)
    unknown, choice = counts.unknown[row_ids(chain.first_pair)], chain.first_choice()
    values = policy_values(chain.with_rewards(np.where(unknown, 0.0, chain.reward)), choice)
    if unknown.any():
        reach = policy_values(chain.with_rewards(unknown.astype(np.float64)), choice)
        logged = np.bincount(chooser.state, chooser.tries * chooser.known, chain.size)
        values += reach * (logged @ values) / max(float(logged @ (1 - reach)), 1e-10)
    return float(counts.mdp.start_probabilities @ values)
