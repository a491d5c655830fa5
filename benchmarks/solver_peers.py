"""QuantEcon and Storm at each of their promising settings. Building their models is not timed."""

from functools import partial

import numpy as np
import stormpy
from quantecon.markov import DiscreteDP
from scipy import sparse
from stormpy import environments, models

from benchmarks.protocols import SIGNS


def quantecon_settings(pairs, gamma):
    if gamma == 1:
        return {}
    states, actions, matrix, rewards = pairs
    size = matrix.shape[1]
    if matrix.nnz > 0.5 * np.prod(matrix.shape):
        model = DiscreteDP(rewards.reshape(size, -1), matrix.toarray().reshape(size, -1, size), gamma)
    else:
        model = DiscreteDP(rewards, matrix, gamma, states, actions)
    model.solve("mpi", max_iter=1, k=1)  # compiles its kernels

    def solve(method, **options):
        return model.solve(method, epsilon=1e-6, max_iter=10**6, **options).v

    settings = {f"QuantEcon mpi k={k}": partial(solve, "mpi", k=k) for k in (60, 20, 8, 5, 2, 200)}
    return settings | {"QuantEcon pi": partial(solve, "pi")}


def storm_model(states, matrix, rewards):
    """Its last state is labelled as the goal."""
    size = matrix.shape[1]
    labels = models.StateLabeling(size)
    for label, state in (("init", 0), ("goal", size - 1)):
        labels.add_label(label)
        labels.add_label_to_state(label, state)
    builder = stormpy.datastructures.SparseMatrixBuilder(
        *matrix.shape, matrix.nnz, has_custom_row_grouping=True, row_groups=size
    )
    entries, groups = matrix.tocoo(), np.searchsorted(states, np.arange(size))
    builder.add_next_values(entries.row.tolist(), entries.col.tolist(), entries.data.tolist(), groups.tolist())
    earnings = {"r": models.SparseRewardModel(optional_state_action_reward_vector=rewards.tolist())}
    return models.SparseMdp(models.SparseModelComponents(builder.build(), labels, earnings))


def storm_sound(pairs, objective):
    """A protocol's query in Storm's sound mode, which returns the value of the first state."""
    states, _, matrix, rewards = pairs
    sign, rewards = SIGNS[objective], np.abs(rewards)
    if is_chance := objective.endswith("chance"):
        # A reward is the chance of the goal, so that part of each ending goes to a goal state of its own.
        other_endings = (matrix[:, [-1]].toarray().ravel() - rewards).round(14)
        columns = sparse.csr_array(np.column_stack([other_endings, rewards]))
        matrix = sparse.hstack([matrix[:, :-1], columns], format="csr")
        goal = sparse.eye_array(1, matrix.shape[1], k=matrix.shape[1] - 1)
        matrix = sparse.vstack([matrix, goal], format="csr")
        states, rewards = np.append(states, states[-1] + 1), np.append(rewards, 0)
    model = storm_model(states, matrix, rewards)
    formula = stormpy.parse_property(f'{"RP"[is_chance]}{"max" if sign > 0 else "min"}=? [F "goal"]')

    def solve():
        result = stormpy.model_checking(model, formula, environment=environments.sound())
        return lambda: sign * float(result.get_value_vector()[0])  # fetched after the clock has stopped

    return solve


def storm_settings(pairs, gamma):
    states, _, matrix, rewards = pairs
    size, offset = matrix.shape[1], 0.0
    if gamma == 1:
        # Storm wants costs that are not negative, so every ending is charged the greatest reward.
        offset = max(rewards.max(), 0.0)
        ends = matrix[:, [size - 1]].toarray().ravel() * (states != size - 1)
        rewards = offset * ends - rewards
    model = storm_model(states, matrix, rewards)
    formula = stormpy.parse_property('Rmin=? [F "goal"]' if gamma == 1 else f"Rmax=? [Cdiscount={gamma}]")

    def solve(environment):
        result = stormpy.model_checking(model, formula, environment=environment)

        def values():  # fetched after the clock has stopped
            found = np.array([float(value) for value in result.get_value_vector()])
            return offset - found if gamma == 1 else found

        return values

    def absolute(method):
        environment = environments.Environment()
        environment.solver().min_max().method = method
        environment.solver().min_max().relative_termination_criterion = False
        return environment

    return {
        "Storm vi": partial(solve, absolute(environments.MinMaxMethod.VALUE_ITERATION)),
        "Storm topological": partial(solve, absolute(environments.MinMaxMethod.TOPOLOGICAL)),
        "Storm plain": partial(solve, environments.Environment()),
        "Storm sound": partial(solve, environments.default(model)),
    }
