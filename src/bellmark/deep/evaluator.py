"""Evaluating the greedy policy now and then, and keeping the best network."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bellmark._util.arrays import Floats
from bellmark.deep.dqn_behaviour import greedy
from bellmark.deep.dqn_source import DQNSource
from bellmark.deep.networks import Network, Weights, flattened, in_batches
from bellmark.deep.observations import ObservationSpec
from bellmark.deep.stepping import ActionSelector
from bellmark.envs.scenes import state_images
from bellmark.errors import BellmarkError
from bellmark.kernels.state import UNLIMITED
from bellmark.model.mdp import MDP
from bellmark.planning.greedy import gap_evaluator

PERIODS = {"vector": 2_500, "state": 1_000, "image": 10_000, "screen": 50_000}
STEP, GAP, RETURN, DISCOUNTED = range(4)
"""The columns of `Evaluator.rows`. An evaluation gives either a gap or mean returns, and NaN for the rest."""


def state_observations(obs_spec: ObservationSpec, mdp: MDP | None) -> NDArray[Any]:
    """That of each state, where states are listed."""
    if mdp is None or obs_spec.states:
        return np.arange(len(obs_spec.states), dtype=obs_spec.dtype).reshape(-1, *obs_spec.shape)
    return state_images(mdp)


def exact_gap(mdp: MDP, table: Floats) -> float:
    """NaN where the model cannot be solved."""
    try:
        return float(gap_evaluator(mdp).gaps(np.ascontiguousarray(mdp.by_pair(table))[None], np.empty(0))[0])
    except BellmarkError:
        return np.nan


def best_row(rows: Floats) -> int:
    """Among equals, the one that earns soonest; and then the latest, as it has learned the most."""
    scores = np.where(np.isnan(rows[:, GAP]), rows[:, RETURN], -rows[:, GAP])
    return int(np.lexsort((np.nan_to_num(rows[:, DISCOUNTED]).round(9), scores.round(9)))[-1])


class Evaluator:
    """Exact on a model, and else by episodes in a copy of the environment, so that training is not disturbed."""

    def __init__(self, network: Network, source: DQNSource, episodes: int, period: int | None) -> None:
        mdp, stepper = source.mdp, source.stepper
        self._network, self._mdp, self._gamma, self._episodes = network, mdp, source.gamma, episodes
        self._period = period or max(PERIODS[network.obs_spec.kind], 2 * len(mdp.states) if mdp else 0)
        self.stepper = stepper.eval_copy() if episodes else stepper
        self.observations = state_observations(network.obs_spec, mdp)
        self.rows: Floats = np.empty((0, 4))
        self.best: NDArray[np.float32] = np.empty(0, np.float32)

    def due(self) -> int:
        """The step of the next one. They thin out in a long run, so that their record stays small."""
        last = int(self.rows[-1, STEP]) if len(self.rows) else 0
        return last + max(self._period, last // 200) if self._episodes else UNLIMITED

    def run(self, weights: Weights, step: int, seed: int) -> None:
        gap, means = np.nan, np.full(2, np.nan)
        if self._mdp is not None:
            gap = exact_gap(self._mdp, in_batches(self._network, weights, self.observations))
        if np.isnan(gap):
            forward = self._network.forward_fn()
            means = self._mean_returns(lambda obs, mask: greedy(forward(weights, obs), mask), seed)
        self.rows = np.vstack([self.rows, [step, gap, *means]])
        if best_row(self.rows) == len(self.rows) - 1:
            self.best = flattened(weights)

    def _mean_returns(self, select_action: ActionSelector, seed: int) -> Floats:
        """Each sub-environment gives as many episodes, or short ones would count more. Long ones are fewer."""
        stepper, steps, discounted = self.stepper, 0, [0.0] * self.stepper.num_envs
        returns: list[list[tuple[float, float]]] = [[] for _ in range(stepper.num_envs)]
        stepper.restart(seed)
        for rounds in range(1, math.ceil(self._episodes / stepper.num_envs) + 1):
            while min(map(len, returns)) < rounds:
                env_index, before, _, reward, after, terminated, truncated = stepper.step(select_action)
                discounted[env_index] += self._gamma**before.elapsed_steps * reward
                steps += 1
                if terminated or truncated:
                    returns[env_index].append((after.episode_return, discounted[env_index]))
                    discounted[env_index] = 0.0
            if steps >= 2 * max(self._period, PERIODS[stepper.obs_spec.kind]):
                break
        return np.asarray(np.mean([episodes[:rounds] for episodes in returns], axis=(0, 1)))
