"""The quotient of a problem by its zero-reward end components, within which an agent can move for nothing."""

from typing import NamedTuple

import numpy as np

from bellmark._util.arrays import Flags, Indices, offsets, row_ids
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP
from bellmark.planning.graph.attractor import attractor_policy


class Quotient(NamedTuple):
    problem: SparseMDP
    representative: Indices  # per state: the state that stands for it
    origin: Indices  # per pair: the original one, or NONE for a stop
    zero_reward_internal: Flags  # per original pair: whether it stays within its component, and was dropped


def collapse(problem: SparseMDP, component: Indices, internal: Flags, *, stops: bool) -> Quotient:
    """Make each component one state, without its `internal` pairs. With `stops`, it gets a pair that ends for 0."""
    size, stop = problem.size, len(problem.reward)
    representative = np.where(component == NONE, np.arange(size), component)
    if not internal.any():
        return Quotient(problem, representative, np.arange(stop), internal)
    stopping, kept = np.unique(component[(component != NONE) & stops]), np.flatnonzero(~internal)
    owner = np.append(representative[row_ids(problem.first_pair)[kept]], stopping)
    pairs = np.append(kept, np.full(len(stopping), stop))[np.argsort(owner, kind="stable")]
    renamed = np.append(representative, np.full(size, size)).astype(np.uint32)
    first_outcome = np.append(problem.first_outcome, len(problem.successor) + 1)
    successor, probability = np.append(renamed[problem.successor], np.uint32(size)), np.append(problem.probability, 1.0)
    error = np.append(problem.reward_error, 0.0) if len(problem.reward_error) else None
    with_stop = problem._replace(can_end=True).with_rewards(np.append(problem.reward, 0.0), error)
    with_stop = with_stop.with_transitions(first_outcome, successor, probability)
    merged = with_stop.select(pairs, offsets(np.bincount(owner, minlength=size)))
    return Quotient(merged, representative, np.where(pairs == stop, NONE, pairs), internal)


def expand(problem: SparseMDP, quotient: Quotient, chosen: Indices, tied: Flags | None) -> Indices:
    """The policy that walks within each component to its chosen exit or, where stopping was chosen, stays in it.

    An exit that is `tied` with stopping is preferred to it.
    """
    if tied is not None:
        exits = np.flatnonzero(tied & (quotient.origin != NONE))
        owner = row_ids(quotient.problem.first_pair)[exits]
        stops = quotient.origin[chosen[owner]] == NONE
        chosen[owner[stops]] = exits[stops]
    pairs = quotient.origin[chosen[chosen != NONE]]
    pairs, internal = pairs[pairs != NONE], np.flatnonzero(quotient.zero_reward_internal)
    state_of, choice = row_ids(problem.first_pair), np.full(problem.size, NONE)
    choice[state_of[internal]] = internal
    choice[state_of[pairs]] = pairs
    if len(internal):
        attractor_policy(problem, quotient.zero_reward_internal, state_of[pairs], choice)
    return choice
