"""Merging sets of states between which an agent can move for nothing."""

from typing import NamedTuple

import numpy as np

from bellmark._util.arrays import Flags, Indices, frozen, offsets, row_ids
from bellmark.planning.core.sparse_mdp import NONE, SparseMDP
from bellmark.planning.graph.attractor import attractor_policy
from bellmark.planning.solve_certified import RawSolution


class Collapsed(NamedTuple):
    problem: SparseMDP
    leader: Indices  # per state: the state that stands for it
    origin: Indices  # per pair: the original one, or NONE for a stop
    idle: Flags  # per original pair: whether it was dropped as idling


def collapse(problem: SparseMDP, component: Indices, idle: Flags, *, stops: bool) -> Collapsed:
    """Make each component one state, without its `idle` pairs. With `stops`, it gains a pair that ends for 0."""
    size, stop = problem.size, len(problem.reward)
    leader = np.where(component == NONE, np.arange(size), component)
    if not idle.any():
        return Collapsed(problem, leader, np.arange(stop), idle)
    leaders, kept = np.unique(component[(component != NONE) & stops]), np.flatnonzero(~idle)
    owner = np.append(leader[row_ids(problem.first_pair)[kept]], leaders)
    pairs = np.append(kept, np.full(len(leaders), stop))[np.argsort(owner, kind="stable")]
    renamed = np.append(leader, np.full(size, size)).astype(np.uint32)
    with_stop = problem._replace(
        first_outcome=frozen(np.append(problem.first_outcome, len(problem.successor) + 1), np.uint32),
        successor=frozen(np.append(renamed[problem.successor], np.uint32(size)), np.uint32),
        probability=frozen(np.append(problem.probability, 1.0), np.float64),
        can_end=True,
    ).with_rewards(np.append(problem.reward, 0.0), np.append(problem.noise, 0.0) if len(problem.noise) else None)
    merged = with_stop.select(pairs, offsets(np.bincount(owner, minlength=size)))
    return Collapsed(merged, leader, np.where(pairs == stop, NONE, pairs), idle)


def expand(problem: SparseMDP, collapsed: Collapsed, answer: RawSolution) -> Indices:
    """Walk idle pairs to the member that has the chosen way out. Where stopping was chosen, just idle."""
    chosen = answer.choice
    if answer.tied is not None:
        ways_out = np.flatnonzero(answer.tied & (collapsed.origin != NONE))
        owner = row_ids(collapsed.problem.first_pair)[ways_out]
        stops = collapsed.origin[chosen[owner]] == NONE
        chosen[owner[stops]] = ways_out[stops]
    pairs = collapsed.origin[chosen[chosen != NONE]]
    pairs, idle = pairs[pairs != NONE], np.flatnonzero(collapsed.idle)
    state_of, choice = row_ids(problem.first_pair), np.full(problem.size, NONE)
    choice[state_of[idle]] = idle
    choice[state_of[pairs]] = pairs
    if len(idle):
        attractor_policy(problem, collapsed.idle, state_of[pairs], choice)
    return choice
