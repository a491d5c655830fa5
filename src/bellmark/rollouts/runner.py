"""Following a policy in an environment, without learning: to watch it, or to estimate what it earns."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bellmark._jit.rng import Seed, generator
from bellmark._util.arrays import Floats
from bellmark._util.display import Displayed
from bellmark.envs.adapters import environment
from bellmark.envs.inspection import action_labels, time_limit
from bellmark.errors import whole_number
from bellmark.features.basis_factory import simulator_of
from bellmark.model.mdp import MDP, default_limit
from bellmark.model.simulator import Simulator
from bellmark.rollouts.actors import Decision, actor_for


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
        counts = f"episodes={len(self.returns)}" + f", truncated={self.truncated}" * bool(self.truncated)
        return f"SampledEvaluation(mean={self.mean:.6g}, interval=({low:.6g}, {high:.6g}), {counts})"


class RolloutRunner:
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
        self._decide, horizon = actor_for(problem, self.env, policy)
        self.limit = min(self.limit, horizon or self.limit)

    def episode(self, on_start: Callable[[], None] = lambda: None) -> Iterator[Frame]:
        (observation, info), self._seed = self.env.reset(seed=self._seed), None
        on_start()
        for step in range(1, self.limit + 1):
            action = self._drawn(self._decide(observation, info.get("action_mask"), step - 1))
            state = self.env.label if self.ours else copy(observation)  # an environment may write over its arrays
            after, reward, terminated, truncated, info = self.env.step(action)
            ending = (bool(terminated), bool(not terminated and (truncated or step == self.limit)))
            if self.ours:
                paid = self.mdp.to_user_sign(reward) if self.mdp else reward
                yield Frame(state, self.ours.actions[action], paid, self.env.label, *ending)
            else:
                yield Frame(state, action, float(reward), copy(after), *ending)
            if any(ending):
                return
            observation = after

    def won(self) -> bool | None:
        """Whether the last episode was won; None where there is no such thing."""
        return self.simulator.won(self.env.unwrapped.label) if self.simulator else None

    def _drawn(self, decision: Decision) -> int:
        if not isinstance(decision, dict):
            return decision
        ceilings = np.cumsum(list(decision.values()))
        return list(decision)[int(ceilings[:-1].searchsorted(self._randomness.random() * ceilings[-1], side="right"))]
