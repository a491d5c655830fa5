"""Trouble that kernels cannot report themselves, and that is looked for whenever one returns."""

import math

import numpy as np

from bellmark.learning.agents.tabular import TableAgent
from bellmark.learning.kernels.acting import Follower
from bellmark.learning.kernels.mind import Mind
from bellmark.learning.sources.base import Source
from bellmark.model.errors import BellmarkError, DivergenceError

_MARGIN = 100


def check_health(mind: Mind, agent: TableAgent, source: Source, initial_size: float) -> None:
    """`initial_size` is that of the largest value with which the learner began."""
    clock = mind.clock
    if source.mdp is None:
        _check_rewards(mind)
        _check_guidance(mind, source)
    # The user's code may add to the rewards: a bonus, by any amount.
    reward = float(clock["largest_reward"])
    if mind.bonus is not None:
        reward += math.inf if agent.own_code else mind.bonus.size
    updates = (int(clock["steps"]) + 1) * (1 + getattr(agent, "planning_steps", 0))
    most = largest_sound_error(max(reward, agent.own_code), mind.habits.gamma, updates, initial_size)
    if clock["diverged"] or clock["largest_error"] > most:
        clock["diverged"] = 1
        remedy = "an agent that learns on its own policy, such as SARSA"
        raise divergence(type(agent).__name__, clock["steps"], clock["largest_error"], remedy)


def largest_sound_error(reward: float, gamma: float, updates: int, initial_size: float) -> float:
    """An error beyond this means divergence. `reward` is the size of the largest so far."""
    return _MARGIN * (reward * (updates if gamma == 1 else 1 / (1 - gamma)) + initial_size)


def divergence(agent: str, step: int, error: float, remedy: str) -> DivergenceError:
    return DivergenceError(
        f"{agent} diverged: by step {step:,} an error had grown to {error:.3g}, far beyond what the rewards allow. "
        f"Use a smaller learning_rate, or {remedy}."
    )


def _check_rewards(mind: Mind) -> None:
    clock = mind.clock
    if not np.isfinite(clock["episode_return"] + mind.returns[: clock["returns_kept"] + 1, 0].sum()):
        raise BellmarkError(f"By step {clock['steps']:,} the environment gave a reward that is not a finite number.")


def _check_guidance(mind: Mind, source: Source) -> None:
    """Which states an environment can reach is not known beforehand, so a given policy may leave some out."""
    if isinstance(mind.explorer, Follower) and source.acts:
        given = mind.policy.reshape(len(mind.state_visits), -1).any(axis=1)
        if len(unguided := np.flatnonzero(~given & (mind.state_visits > 0))):
            raise BellmarkError(f"The policy has no action for state {source.space.states[unguided[0]]!r}. Give one.")
