"""Following a policy in an environment, without learning: to watch it, or to estimate what it earns."""

from collections.abc import Callable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Discrete

from bellmark.envs.models import environment
from bellmark.learning.engines.choosing import simulator_of
from bellmark.learning.results.runs import Run
from bellmark.learning.sources.environments import NumberedSource, action_labels, time_limit
from bellmark.learning.sources.spaces import plain_label
from bellmark.model.arrays import Floats
from bellmark.model.display import Displayed
from bellmark.model.errors import BellmarkError, whole_number
from bellmark.model.labels import Labels
from bellmark.model.mdp import MDP, checked_gamma, default_limit
from bellmark.model.policy import Policy, policy_table
from bellmark.model.randomness import Seed, generator
from bellmark.model.simulator import Simulator

Actor = Callable[[Any, Any], Any]
"""From an observation and its action mask, or None, to an action."""


class Steering(NamedTuple):
    """In place of a policy: something that is asked for each action, as a number."""

    act: Actor


class Frame(NamedTuple):
    """One step of a walk. On a model, states and actions are labels, and a cost is a cost."""

    state: Any
    action: Any
    reward: float
    next_state: Any
    terminated: bool
    truncated: bool


@dataclass(frozen=True, eq=False, repr=False)
class SampledEvaluation(Displayed):
    """What `evaluate` finds by sampling: the returns of some episodes, undiscounted unless `gamma` was given."""

    returns: Floats
    truncated: int
    """How many episodes ran out of time."""
    gamma: float
    wins: int | None = None
    """How many were won, in a game such as cat and mouse."""

    @property
    def mean(self) -> float:
        """The mean of `returns`."""
        return float(self.returns.mean())

    @property
    def interval(self) -> tuple[float, float]:
        """Student's 95% interval for the true mean."""
        from scipy.special import stdtrit

        count = len(self.returns)
        half = stdtrit(count - 1, 0.975) * self.returns.std(ddof=1) / count**0.5 if count > 1 else np.inf
        return float(self.mean - half), float(self.mean + half)

    def to_frame(self) -> Any:
        """One row per episode."""
        import pandas as pd

        return pd.DataFrame({"episode": np.arange(len(self.returns)) + 1, "return": self.returns})

    def __repr__(self) -> str:
        low, high = self.interval
        return (
            f"SampledEvaluation(mean={self.mean:.6g}, interval=({low:.6g}, {high:.6g}), episodes={len(self.returns)})"
        )


def _model_behind(env: Any, policy: Any) -> MDP | None:
    """The model of one of our environments, if `policy` speaks in its labels and not in positions."""
    mdp, policy = getattr(env.unwrapped, "mdp", None), getattr(policy, "policy", policy)
    if not (isinstance(mdp, MDP) and isinstance(policy, Mapping)):
        return None
    if isinstance(policy, Policy):
        return mdp if (policy.states, policy.actions) == (mdp.states, mdp.actions) else None
    return None if all(isinstance(label, Integral) for label in policy) else mdp


def _among(actions: Labels, action: Any, observation: Any) -> Any:
    if plain_label(action) not in actions:
        raise BellmarkError(f"In state {observation!r:.60} the policy gives {action!r:.60}. Give one of {actions}.")
    return action


class Walker:
    """Walks episodes of `problem`, a model, simulator or environment, by a run's greedy policy or by any other."""

    def __init__(self, problem: Any, policy: Any, rng: Seed = None, max_episode_steps: int | None = None) -> None:
        self.mdp = problem if isinstance(problem, MDP) else None
        self.ours = problem if isinstance(problem, MDP | Simulator) else None
        self.env: Any = environment(problem) if self.ours else problem
        self.simulator = simulator_of(problem)
        action_labels(self.env)
        own_limit = default_limit(self.ours) if self.ours else time_limit(self.env)
        self.limit = own_limit if max_episode_steps is None else whole_number("max_episode_steps", max_episode_steps, 1)
        self._randomness = generator(rng)
        self._seed: int | None = int(self._randomness.integers(2**31))
        self._act = self._actor(policy)

    def episode(self, on_start: Callable[[], None] = lambda: None) -> Iterator[Frame]:
        (observation, info), self._seed = self.env.reset(seed=self._seed), None
        on_start()
        for step in range(1, self.limit + 1):
            action = self._act(observation, info.get("action_mask"))
            state = self.env.label if self.ours else copy(observation)  # an environment may write over its arrays
            after, reward, terminated, truncated, info = self.env.step(action)
            ending = (bool(terminated), bool(not terminated and (truncated or step == self.limit)))
            if self.ours:
                paid = self.mdp.reported(reward) if self.mdp else reward
                yield Frame(state, self.ours.actions[action], paid, self.env.label, *ending)
            else:
                yield Frame(state, action, float(reward), copy(after), *ending)
            if any(ending):
                return
            observation = after

    def won(self) -> bool | None:
        """Whether the last episode was won; None where there is no such thing."""
        return self.simulator.won(self.env.unwrapped.label) if self.simulator else None

    def _actor(self, policy: Any) -> Actor:
        if isinstance(policy, Steering):
            return policy.act
        if self.mdp is None and hasattr(policy, "actor") and (own := policy.actor(self.env)):
            return own  # type: ignore[no-any-return]
        if isinstance(self.ours, Simulator) and not isinstance(policy, str):
            return self._simulator_actor(self.ours, policy)
        actions = action_labels(self.env)
        if self.mdp is None and isinstance(policy, Run):
            self._check_fit(policy, actions)
            return lambda observation, mask: int(policy.predict(observation, action_masks=mask)[0])
        if self.mdp is None and callable(policy):
            return lambda observation, _: _among(actions, policy(observation), observation)
        if isinstance(policy, str) and policy == "uniform":
            return lambda _, mask: actions[self._draw(np.ones(len(actions)), mask)]
        mdp = self.mdp or _model_behind(self.env, policy)
        space = mdp or NumberedSource(self.env, None, None, self._randomness).listed("The policy")
        table = policy_table(space, policy, partial=mdp is None)

        def act(observation: Any, mask: Any) -> Any:
            chances = table[self.env.unwrapped.state if mdp else space.states.index(plain_label(observation))]
            if not chances.any():
                raise BellmarkError(f"The policy has no action for state {observation!r}. Give one.")
            return actions[self._draw(chances, None)]

        return act

    def _check_fit(self, run: Run, actions: Labels) -> None:
        """A run from another problem could act here unnoticed, by the positions of its states."""
        if run.mdp is None and run.environment is None:  # a log need not have shown every state and action
            return
        seen = self.env.observation_space
        spare = len(run.states) - seen.n if isinstance(seen, Discrete) else 0  # a model may add a terminal state
        if len(run.actions) != len(actions) or spare not in (0, 1):
            raise BellmarkError(
                f"This run learned on another problem, with {len(run.states):,} states and {len(run.actions)} actions. "
                "Give the one that it learned on."
            )

    def _simulator_actor(self, simulator: Simulator, policy: Any) -> Actor:
        if callable(policy):
            return lambda *_: simulator.actions.index(policy(self.env.label))
        if isinstance(policy, Run) and policy.mdp is None:
            if len(policy.actions) != len(simulator.actions) or any(
                len(np.ravel(state)) != len(simulator.sizes) for state in policy.states[:1]
            ):
                raise BellmarkError(
                    "This run learned on another problem. Only weights of features (linear-q) carry over."
                )
            return lambda state, mask: int(
                np.where(mask, policy.preferences(state)[0][0].clip(-1e300), -np.inf).argmax()
            )
        table = getattr(policy, "policy", policy)

        def act(*_: Any) -> int:
            if not isinstance(table, Mapping) or self.env.label not in table:
                raise BellmarkError(
                    f"The policy has no action for state {self.env.label}. A table knows only its own board; "
                    "weights of features (linear-q) carry over to others."
                )
            return simulator.actions.index(table[self.env.label])

        return act

    def _draw(self, chances: Floats, mask: Any) -> int:
        ceilings = (chances if mask is None else chances * mask).cumsum()
        return int(ceilings.searchsorted(self._randomness.random() * ceilings[-1], side="right"))


def sample_returns(
    walker: Walker, episodes: int, gamma: float, progress: Callable[[str, float], None] | None
) -> SampledEvaluation:
    gamma, episodes = checked_gamma(gamma), whole_number("episodes", episodes, least=1)
    returns, outcomes, truncated = [], [], 0
    for episode in range(episodes):
        returns.append(0.0)
        for step, frame in enumerate(walker.episode()):
            returns[episode] += gamma**step * frame.reward
            truncated += frame.truncated
        outcomes.append(walker.won())
        if progress:
            progress(f"episode {episode + 1:,} of {episodes:,}", np.inf)
    return SampledEvaluation(np.array(returns), truncated, gamma, None if None in outcomes else outcomes.count(True))
