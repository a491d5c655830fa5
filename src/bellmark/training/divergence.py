"""Trouble that kernels cannot report themselves, and that is looked for whenever one returns."""

import math

import numpy as np

from bellmark.agents.base import CompiledAgent
from bellmark.errors import BellmarkError, DivergenceError
from bellmark.kernels.state import LearnerState
from bellmark.sources.source import Source

_MARGIN = 100


def check_divergence(learner: LearnerState, agent: CompiledAgent, source: Source, initial_size: float) -> None:
    """`initial_size` is that of the largest value with which the learner began."""
    counters = learner.counters
    if source.mdp is None:
        _check_rewards(learner)
        if agent.is_prediction and source.acts:
            _check_guidance(learner, source)
    # The user's code may add to the rewards: a bonus, by any amount.
    reward = float(counters["largest_reward"])
    if learner.bonus is not None:
        reward += math.inf if agent.own_code else learner.bonus.size
    updates = (int(counters["steps"]) + 1) * agent.updates_per_step
    most = largest_sound_error(max(reward, agent.own_code), learner.params.gamma, updates, initial_size)
    if counters["diverged"] or counters["largest_error"] > most:
        counters["diverged"] = 1
        remedy = "an agent that learns on its own policy, such as SARSA"
        raise divergence(type(agent).__name__, counters["steps"], counters["largest_error"], remedy)


def largest_sound_error(reward: float, gamma: float, updates: int, initial_size: float) -> float:
    """An error beyond this means divergence. `reward` is the size of the largest so far."""
    return _MARGIN * (reward * (updates if gamma == 1 else 1 / (1 - gamma)) + initial_size)


def divergence(agent: str, step: int, error: float, remedy: str) -> DivergenceError:
    return DivergenceError(
        f"{agent} diverged: by step {step:,} an error had grown to {error:.3g}, far beyond what the rewards allow. "
        f"Use a smaller learning_rate, or {remedy}."
    )


def _check_rewards(learner: LearnerState) -> None:
    counters = learner.counters
    if not np.isfinite(counters["episode_return"] + learner.returns[: counters["returns_kept"] + 1, 0].sum()):
        raise BellmarkError(f"By step {counters['steps']:,} the environment gave a reward that is not a finite number.")


def _check_guidance(learner: LearnerState, source: Source) -> None:
    """Which states an environment can reach is not known beforehand, so a given policy may leave some out."""
    given = learner.policy.reshape(len(learner.state_visits), -1).any(axis=1)
    if len(unguided := np.flatnonzero(~given & (learner.state_visits > 0))):
        raise BellmarkError(f"The policy has no action for state {source.space.states[unguided[0]]!r}. Give one.")
