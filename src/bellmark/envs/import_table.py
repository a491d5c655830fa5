"""Models from the table `P` that Gymnasium's toy-text environments publish, and from our own environments."""

from collections import defaultdict
from contextlib import closing
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete

from bellmark.envs.adapters import ModelEnv, SimulatorEnv
from bellmark.envs.gym_spaces import members
from bellmark.envs.verify_table import TransitionTable, UnusableTableError, check_steps, is_transparent, unusable
from bellmark.envs.wrappers import Environment, own_limit
from bellmark.errors import BellmarkError
from bellmark.labels import Labels
from bellmark.model.dynamics import Outcomes, validate_outcomes
from bellmark.model.mdp import MDP, Start, start_probabilities
from bellmark.model.simulator import Simulator


def make_environment(name: str, /, **settings: Any) -> Environment:
    """`gymnasium.make`, with its failures as refusals."""
    try:
        return gymnasium.make(f"bellmark.envs:{name}" if name.startswith("bellmark/") else name, **settings)
    except Exception as error:  # a constructor may raise anything at a setting that it does not like
        reason = str(error).split(" was raised from the environment creator")[0].rstrip(".")
        reason = f"{reason} is not known" if isinstance(error, KeyError) else reason
        given = f" with {settings}" if settings else ""
        raise BellmarkError(f"Gymnasium cannot make {name!r}{given}: {reason}. Check the id and settings.") from error


def from_gymnasium(env: Environment | str, gamma: float, start: Start) -> MDP:
    """Raises `UnusableTableError` where there is no table or the steps contradict it. `env` is left as it was."""
    if isinstance(env, str):
        with closing(make_environment(env)) as made:
            return from_gymnasium(made, gamma, start)
    if not isinstance(env, gymnasium.Env):
        raise BellmarkError(f"env is {env!r:.60}. Give one Gymnasium environment, or its id.")
    if type(env.unwrapped) in (ModelEnv, SimulatorEnv):  # a subclass could step in its own way
        return replace(_own_model(env).replace(gamma=gamma, start=start), max_episode_steps=own_limit(env))
    if getattr(env.unwrapped, "P", None) is None:
        raise unusable(env, "has no table of outcomes (env.unwrapped.P)")
    states, actions = _labels(env, "state", "observation_space"), _labels(env, "action", "action_space")
    table = _merged_table(env, states, actions)
    rows = [
        (state - states[0], action - actions[0], reached - states[0], probability, reward, terminated)
        for state, choices in table.items()
        for action, outcomes in choices.items()
        for probability, reached, reward, terminated in outcomes
    ]
    dynamics, notes = validate_outcomes(states, actions, Outcomes(*map(np.array, zip(*rows, strict=True))))
    own_start, estimated = check_steps(env, table)
    if estimated and start is None:
        notes.append("The environment publishes no start distribution, so it was estimated from resets.")
    starts = start_probabilities(states, own_start if start is None else start)
    return MDP(states, actions, dynamics, gamma, starts, max_episode_steps=own_limit(env), notes=tuple(notes))


def table_or_environment(env: Environment, gamma: float, start: Start = None) -> MDP | Environment:
    """What an id stands for: its model where the table imports, and else the environment, to be stepped."""
    try:
        mdp = from_gymnasium(env, gamma, start)
    except UnusableTableError:
        return env
    env.close()
    return mdp


def _own_model(env: Any) -> MDP:
    """One of our environments gives back the model that it was made from, with its labels."""
    if not is_transparent(env):
        raise unusable(env, "has a wrapper that may change its model's steps")
    if env.unwrapped.observation != "state":
        raise unusable(env, "shows images in place of its model's states")
    problem: MDP | Simulator = env.unwrapped.problem
    try:
        return problem if isinstance(problem, MDP) else problem.to_mdp()
    except BellmarkError as error:
        raise unusable(env, f"has rules that cannot be listed ({str(error).partition('. ')[0]})") from error


def _labels(env: Environment, kind: str, space_name: str) -> Labels:
    space, inner = getattr(env, space_name), getattr(env.unwrapped, space_name)
    if not isinstance(inner, Discrete):
        raise unusable(env, f"has a table, but its {space_name} is {inner!r:.60} and not Discrete")
    if space != inner:
        raise unusable(env, f"has a wrapper that changes its table's {space_name} to {space!r:.60}")
    return Labels(kind, members(inner))


def _merged_table(env: Environment, states: Labels, actions: Labels) -> TransitionTable:
    """The table in plain numbers, with the outcomes that differ in nothing added up."""
    published = env.unwrapped.P  # type: ignore[attr-defined]
    table: TransitionTable = {state: {} for state in states}
    for state in states:
        for action in actions:
            chances: defaultdict[tuple[int, float, bool], float] = defaultdict(float)
            try:
                for probability, reached, reward, terminated in published[state][action]:
                    if not probability >= 0:  # adding it up could hide it
                        raise ValueError(f"the probability is {probability}")
                    chances[states[states.index(reached)], float(reward), bool(terminated)] += float(probability)
            except (LookupError, TypeError, ValueError) as error:
                fault = f"has no list of (probability, next_state, reward, terminated) at P[{state}][{action}]"
                raise unusable(env, f"{fault}: {error!r}") from None
            table[state][action] = [(chance, *outcome) for outcome, chance in chances.items() if chance]
            if not table[state][action]:
                raise unusable(env, f"has no outcomes at P[{state}][{action}]")
    return table
