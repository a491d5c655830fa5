"""From an agent's settings to the state in which its learner starts."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bellmark._jit.rng import new_splitmix64
from bellmark._util.arrays import Floats
from bellmark.agents.base import Capacity, CompiledAgent
from bellmark.agents.exploration import ExplorationBonus
from bellmark.agents.schedules import compiled_schedule
from bellmark.errors import BellmarkError
from bellmark.kernels.state import COUNTERS, NONE, Hyperparameters, LearnerState
from bellmark.kernels.value_functions import TabularValues
from bellmark.model.action_sets import positions_in
from bellmark.model.spaces import pair_indices
from bellmark.model.value_forms import is_result, read_values
from bellmark.sources.source import Source

RETURNS_KEPT = 10_000


def new_counters() -> Any:
    counters = np.zeros(1, COUNTERS)[0]
    counters["state"], counters["next_action"], counters["episodes_per_return"] = NONE, NONE, 1
    return counters


def init_state(agent: CompiledAgent, source: Source, seed: int, states: int, outcomes: int) -> LearnerState:
    """With room for that many states and counted outcomes. A larger state of the same seed starts out alike."""
    (indexing, pairs), randomness = source.indexing(states), np.random.default_rng(seed)
    random, exploration = new_splitmix64(randomness), getattr(agent, "exploration", None)
    values = source.value_function or TabularValues(
        _initial_values(agent, source, states if agent.learns_v else pairs, randomness)
    )
    rate, gamma, limit = compiled_schedule(getattr(agent, "learning_rate", 0.0)), source.gamma, source.episode_limit
    return LearnerState(
        params=Hyperparameters(gamma, rate, limit),
        counters=new_counters(),
        random=random,
        indexing=indexing,
        value_function=values,
        behaviour=agent.behaviour_policy(),
        rule=agent.rule(Capacity(states, pairs, len(values.weights), outcomes, gamma, limit, values.weights)),
        bonus=exploration.compiled_bonus() if isinstance(exploration, ExplorationBonus) else None,
        visits=np.zeros(pairs, np.int64),
        state_visits=np.zeros(states, np.int64),
        policy=_policy(agent, source, pairs),
        scratch=np.zeros((2, len(source.space.actions))),
        returns=np.zeros((RETURNS_KEPT, 2)),
    )


def _initial_values(agent: CompiledAgent, source: Source, count: int, randomness: np.random.Generator) -> Floats:
    name = "initial_v" if agent.learns_v else "initial_q"
    given, space = getattr(agent, name), source.space
    if isinstance(given, str) and given in ("random", "given"):
        values = randomness.random(count)
    elif is_result(given) or isinstance(given, Mapping) or np.ndim(np.asarray(given, object)):
        labelled, values = source.labelled(name, given), np.zeros(count)
        amounts, by_pair = read_values(labelled, given, by_pair=name == "initial_q")
        if by_pair != (name == "initial_q"):
            raise BellmarkError(f"{name} needs a value for each state{' and action' * (name == 'initial_q')}.")
        places = pair_indices(space, labelled.action_sets) if by_pair else slice(len(amounts))
        values[places] = space.to_user_sign(np.nan_to_num(amounts, posinf=np.inf, neginf=-np.inf))
    else:
        try:
            values = np.full(count, float(given))
        except TypeError, ValueError:
            values = np.full(count, np.nan)
    if not np.abs(values).max() <= 1e100:
        raise BellmarkError(f"{name} is {given!r:.60}. Give a finite number, 'random', or a table of finite numbers.")
    return space.to_user_sign(values)  # type: ignore[no-any-return]


def _policy(agent: CompiledAgent, source: Source, pairs: int) -> Floats:
    name = "policy" if agent.is_prediction else "initial_policy"
    given = getattr(agent, name)
    if given is None and name == "initial_policy":
        return np.empty(0)
    if isinstance(given, str) and given in ("uniform", "given"):
        return np.ones(pairs)
    policy = source.policy(name, given, partial=name == "initial_policy" or source.mdp is None)
    if policy.horizon is not None:
        raise BellmarkError(
            f"{name} changes by step, but a learner's must be the same at every step. "
            "Give one of its steps, such as policy.at_step(0), or a solution without a horizon."
        )
    probabilities = np.zeros(pairs)
    probabilities[pair_indices(source.space)] = policy.on_pairs(source.space.action_sets)
    return probabilities


def check_followed(agent: CompiledAgent, learner: LearnerState, space: Any, steps: Any) -> None:
    """An agent that learns V learns that of a log's behaviour, so a policy given to it has to be that behaviour."""
    if not agent.learns_v or (isinstance(given := dict(agent)["policy"], str) and given == "uniform"):
        return
    sets, chance = space.action_sets, learner.policy[pair_indices(space)]
    state, action = positions_in(space.states, steps.states), positions_in(space.actions, steps.actions)
    taken = np.bincount(sets.find(state[steps.state], action[steps.action]), minlength=len(chance))
    visits = np.bincount(sets.state, taken)[sets.state]
    slack = np.where(chance > 0, 6 * np.sqrt(visits * chance * (1 - chance)) + 6, 0)  # exceeded under once in 10^6
    if (wrong := (taken > visits * chance + slack) & (sets.greatest(chance)[sets.state] > 0)).any():
        at = wrong.argmax()
        raise BellmarkError(
            f"In state {space.states[sets.state[at]]!r} the log takes {space.actions[sets.action[at]]!r} in "
            f"{taken[at]:,} of {visits[at]:,.0f} steps, but the policy gives it the probability {chance[at]:.3g}. "
            f"{agent.name} can learn only what the logged behaviour is worth. Leave out policy, or use SarsaPrediction."
        )
