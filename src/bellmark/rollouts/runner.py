"""Following a policy in an environment, without learning: to watch it, or to estimate what it earns."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bellmark._jit.rng import Seed, draw_index, generator
from bellmark._util.arrays import Floats
from bellmark._util.display import Displayed
from bellmark.data.transitions import Transition
from bellmark.envs.adapters import environment
from bellmark.envs.inspection import action_labels, episode_limit
from bellmark.features.basis_factory import simulator_of
from bellmark.model.mdp import MDP
from bellmark.model.simulator import Simulator
from bellmark.rollouts.actors import Decision, actor_for

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class SampledEvaluation(Displayed):
    """What `evaluate` finds by sampling episodes: a Monte Carlo estimate of a policy's return.

    Attributes
    ----------
    returns
        The return of each episode. For a model of costs, it is the cost.
    mean, interval
        The mean of the returns, and Student's 95% interval for the true mean.
    truncated
        How many episodes ran out of time.
    gamma
        The discount of the returns. It is 1 unless `evaluate` was given another.
    wins
        How many episodes were won, in a game such as cat and mouse. Elsewhere it is None.

    Examples
    --------
    >>> cliff = bm.world("cliff")
    >>> sampled = bm.evaluate(cliff, bm.solve(cliff), episodes=10, rng=0)
    >>> sampled.mean, sampled.interval, sampled.truncated
    (-13.0, (-13.0, -13.0), 0)
    """

    returns: Floats
    truncated: int
    gamma: float
    wins: int | None = None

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

    def to_frame(self) -> pd.DataFrame:
        """One row per episode."""
        import pandas as pd

        return pd.DataFrame({"episode": np.arange(len(self.returns)) + 1, "return": self.returns})

    def __repr__(self) -> str:
        low, high = self.interval
        counts = f"episodes={len(self.returns)}" + f", truncated={self.truncated}" * bool(self.truncated)
        return f"SampledEvaluation(mean={self.mean:.6g}, interval=({low:.6g}, {high:.6g}), {counts})"


class RolloutRunner:
    """Runs episodes of a model, a simulator or an environment, by a run's greedy policy or by any other."""

    def __init__(self, problem: Any, policy: Any, rng: Seed = None, max_episode_steps: int | None = None) -> None:
        self.problem, self.is_builtin = problem, isinstance(problem, MDP | Simulator)
        self.mdp, self.simulator = problem if isinstance(problem, MDP) else None, simulator_of(problem)
        self.env: Any = environment(problem) if self.is_builtin else problem
        action_labels(self.env)  # refuses what is no environment
        limit, self._rng = episode_limit(problem, max_episode_steps), generator(rng)
        self._seed: int | None = int(self._rng.integers(2**31))
        self._decide, horizon = actor_for(problem, self.env, policy)
        self.limit = min(limit, horizon or limit)

    def episode(self, on_start: Callable[[], None] = lambda: None) -> Iterator[Transition]:
        """On a model or a simulator, states and actions are labels, and a cost is a cost."""
        (observation, info), self._seed = self.env.reset(seed=self._seed), None
        on_start()
        for step in range(self.limit):
            action = self._sample(self._decide(observation, info.get("action_mask"), step))
            state = self._state(observation)
            observation, reward, terminated, truncated, info = self.env.step(action)
            reward = self.mdp.to_user_sign(reward) if self.mdp else float(reward)
            label = self.problem.actions[action] if self.is_builtin else action
            truncated = not terminated and (truncated or step + 1 == self.limit)
            yield Transition(state, label, reward, self._state(observation), bool(terminated), bool(truncated))
            if terminated or truncated:
                return

    def won(self) -> bool | None:
        """Whether the last episode was won; None where there is no such thing."""
        return self.simulator.won(self.env.unwrapped.label) if self.simulator else None

    def _state(self, observation: Any) -> Any:
        return self.env.label if self.is_builtin else copy(observation)  # an environment may write over its arrays

    def _sample(self, decision: Decision) -> int:
        if not isinstance(decision, dict):
            return decision
        return list(decision)[draw_index(self._rng, np.cumsum(list(decision.values())))]
