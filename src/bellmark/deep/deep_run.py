"""The run of an agent that learns a network."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bellmark._util.arrays import Floats, Indices
from bellmark.agents.dqn import DQN
from bellmark.deep.dqn_behaviour import greedy
from bellmark.deep.evaluator import RETURN, STEP, best_row, exact_gap
from bellmark.deep.networks import CONVOLUTIONS, CustomNetwork, Network, Weights, in_batches, network_for, unflattened
from bellmark.deep.observations import ObservationSpec
from bellmark.envs.adapters import SimulatorEnv
from bellmark.envs.scenes import Scene, needed_scene, state_images
from bellmark.errors import BellmarkError
from bellmark.model.mdp import MDP
from bellmark.model.policy import Policy
from bellmark.planning.greedy import gap_evaluator
from bellmark.planning.results import action_choices
from bellmark.runs.run import ActionFunction, Run

if TYPE_CHECKING:
    import pandas as pd


class DeepRun(Run):
    """Its values, policy, gap and predictions are those of the best network that an evaluation found."""

    agent: DQN

    @cached_property
    def obs_spec(self) -> ObservationSpec:
        return ObservationSpec.model_validate_json(self.state_dict["observation_spec"].tobytes())

    @property
    def is_enumerated(self) -> bool:
        return len(self.states) > 0

    def problem(self, **changes: Any) -> Any:
        return self.simulator or super().problem(**changes)

    def check(self) -> None:
        super().check()
        table, evaluations, weights = (self.state_dict[name] for name in ("table", "evaluations", "best_weights"))
        if np.dtype(self.obs_spec.dtype).kind not in "biuf" or not self.obs_spec.parts:
            raise ValueError("its observations are not numbers")
        if table.shape != (len(self.states), len(self.actions)) or evaluations.shape[1:] != (4,):
            raise ValueError("its values do not fit its states")
        if self._available.shape != table.shape or not (self.mdp or self._available.any(axis=1).all()):
            raise ValueError("its actions do not fit its states")
        is_finite = np.isfinite(table).all() and np.isfinite(weights).all()
        if not (table.dtype == evaluations.dtype == np.float64 and is_finite):
            raise ValueError("its values are not finite numbers")
        if not np.array_equal(evaluations[:, STEP], evaluations[:, STEP].clip(0, self.steps)):
            raise ValueError("its evaluations do not fit its steps")
        if not 0 <= self.state_dict["counters"]["returns_kept"][0] <= len(self.state_dict["returns"]):
            raise ValueError("its returns are incomplete")
        actions, positions = self.state_dict["episode_actions"], self.state_dict["positions"]
        in_range = np.all((positions > -2) & (positions < 2**62))
        if actions.ndim != 1 or self.state_dict["replay.written"].shape != (1,) or not in_range:
            raise ValueError("its place in its replay is wrong")
        if weights.dtype != np.float32 or not (self.own_code or weights.shape == (self._network.size,)):
            raise ValueError("its weights do not fit its network")

    @cached_property
    def _network(self) -> Network:
        if self.own_code and not self.agent.own_code:
            raise BellmarkError(
                "This run learned with your own network, of which a file holds only the weights. "
                "Pass it again: run = bm.resume(run, agent=agent, steps=0)."
            )
        return network_for(self.agent, self.obs_spec, len(self.actions))

    @cached_property
    def parameters(self) -> Weights:
        return unflattened(self.state_dict["best_weights"], self._network.shapes)

    @property
    def network(self) -> Any:
        if not isinstance(self._network, CustomNetwork):
            raise BellmarkError("This run's network is a built-in one. Use `parameters`, or `action_values`.")
        return self._network.with_weights(self.parameters)

    def action_values(self, observation: Any) -> Floats:
        batched = self.obs_spec.is_batch(observation)
        values = in_batches(self._network, self.parameters, self.obs_spec.read(observation, batched=batched))
        return self.space.to_user_sign(values if batched else values[0])  # type: ignore[no-any-return]

    def preferences(self, observation: Any) -> tuple[Floats, bool]:
        if self.mdp and self.obs_spec.states and isinstance(observation, tuple | str):
            observation = self.states.index(observation)
        batched = self.obs_spec.is_batch(observation)
        obs = self.obs_spec.read(observation, batched=batched)
        if not self.obs_spec.states:
            return in_batches(self._network, self.parameters, obs), batched
        scores = np.where(self._available[obs], self.state_dict["table"][obs], -np.inf)
        scores[np.arange(len(obs)), self.choices[obs]] = np.inf
        return scores, batched

    def actor(self, env: Any) -> ActionFunction | None:
        """On a simulator, whose states it observes as it did while learning."""
        if not isinstance(env, SimulatorEnv):
            return None
        if len(env.problem.actions) != len(self.actions) or self.obs_spec.states:
            raise BellmarkError("This run learned on another problem. Only weights of features (linear-q) carry over.")
        scene = needed_scene(env.problem) if self._takes_images else None

        def act(observation: Any, mask: Any, _: int) -> int:
            obs = scene.image(env.label, self._scale(scene)) if scene else observation
            return greedy(self.preferences(obs)[0], mask)

        return act

    def policy_on(self, problem: Any) -> Policy:
        """A run that learned from a model's images is shown each state's."""
        if problem is self.mdp or not (self._takes_images and isinstance(problem, MDP)):
            return self.policy
        values = self.preferences(state_images(problem, self._scale(needed_scene(problem))))[0]
        if values.shape != problem.available.shape:
            raise BellmarkError(f"This run has {len(self.actions)} actions, and the problem {len(problem.actions)}.")
        return Policy(problem.states, problem.actions, _choices(problem, values))

    @property
    def _takes_images(self) -> bool:
        return self.agent.pixels or self.obs_spec.kind in CONVOLUTIONS

    def _scale(self, scene: Scene) -> int:
        return max(self.obs_spec.shape[0] // len(scene.background), 1)

    @property
    def _available(self) -> Any:
        return self.mdp.available if self.mdp else self.state_dict["action_masks"]

    @cached_property
    def q(self) -> Floats:
        if not self.is_enumerated:
            raise BellmarkError("This run's states cannot be listed. Use predict or action_values on an observation.")
        return np.where(self._available, self.space.to_user_sign(self.state_dict["table"]), np.nan)

    @cached_property
    def choices(self) -> Indices:
        if self.mdp is None:
            return np.asarray(np.nanargmax(self.q, axis=1))
        return _choices(self.mdp, self.state_dict["table"])

    @cached_property
    def _score(self) -> Floats:
        return np.array([np.nan if self.mdp is None else exact_gap(self.mdp, self.state_dict["table"]), np.nan])

    @property
    def networks_evaluated(self) -> int:
        return len(self.state_dict["evaluations"])

    @property
    def best_step(self) -> int:
        evaluations = self.state_dict["evaluations"]
        return int(evaluations[best_row(evaluations), STEP]) if len(evaluations) else self.steps

    @property
    def evaluations(self) -> Floats:
        evaluations = self.state_dict["evaluations"]
        evaluations = evaluations[~np.isnan(evaluations[:, RETURN])]
        return np.column_stack([evaluations[:, STEP], self.space.to_user_sign(evaluations[:, RETURN])])

    def curve(self) -> pd.DataFrame:
        """The gap at each evaluation, and last that of the kept network. Without a model, the `greedy_return`."""
        import pandas as pd

        if not len(self.evaluations):
            return super().curve()
        return pd.DataFrame(self.evaluations, columns=["step", "greedy_return"]).astype({"step": int})

    def to_frame(self) -> pd.DataFrame:
        """One row per state, with the greedy action and the learned value; or, with no states to list, per episode."""
        import pandas as pd

        if self.is_enumerated:
            return super().to_frame()
        return pd.DataFrame({"step": self.return_steps, "return": self.returns})


def _choices(mdp: MDP, table: Floats) -> Indices:
    return action_choices(mdp, gap_evaluator(mdp).choice(np.ascontiguousarray(mdp.by_pair(table)), np.empty(0)))
