"""What learning returns: plain data, from which it can also go on."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from bellmark._util.arrays import Flags, Floats, Indices
from bellmark._util.display import Displayed
from bellmark.agents.base import Agent
from bellmark.data.transitions import log_frame
from bellmark.errors import AbsentError, BellmarkError
from bellmark.kernels.state import COUNTERS
from bellmark.labels import Labels
from bellmark.model.action_sets import ActionSets
from bellmark.model.mdp import MDP
from bellmark.model.policy import Policy, policy_frame
from bellmark.model.spaces import LogSpace, Space
from bellmark.planning.greedy import gap_evaluator
from bellmark.planning.policy_evaluation import evaluate
from bellmark.planning.results import Evaluation, best_sets
from bellmark.runs.predicting import with_exploration, with_masks

if TYPE_CHECKING:
    import pandas as pd

    from bellmark.model.simulator import Simulator

RECENT_EPISODES = 100

ActionFunction = Callable[[Any, Any, int], int]
"""From an observation, its action mask or None, and the step of the episode, to the environment's action."""


def recent_return(returns: Floats, counters: Any, mdp: MDP | None) -> float | None:
    """The mean of the last episodes in a learner's record. None until one has ended."""
    each, kept = int(counters["episodes_per_return"]), int(counters["returns_kept"])
    recent = returns[:kept, 0][-max(RECENT_EPISODES // each, 1) :] / each
    return float((mdp.to_user_sign(recent) if mdp else recent).mean()) if kept else None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Run(Displayed):
    """What `learn` returns: the values, the policy, the record of learning, and all that resuming needs.

    For a model of costs, every value and return is a cost.

    Attributes
    ----------
    policy, values, q
        The greedy policy by label, its learned value for each state, and the action values as states × actions.
    gap
        What the greedy policy loses against the optimum at the start, exactly. It is None without a model.
    steps, episodes, returns
        How long it learned, and what each episode earned.
    agent
        The settings, with every default filled in.

    Examples
    --------
    >>> run = bm.learn(bm.world("cliff"), rng=0)
    >>> run.steps, run.gap, run.best_actions((3, 0))
    (100000, 0.0, ['north'])
    """

    agent: Agent
    space: Space | MDP
    gamma: float
    max_episode_steps: int
    seed: int
    state_dict: dict[str, NDArray[Any]]
    """Internal: all that the learner knew, for `bm.resume` to go on from."""
    checkpoints: Floats
    """One row per checkpoint: the step, the gap and the error."""
    score_every: int | None = None
    environment: dict[str, Any] | None = None
    """The Gymnasium id and settings that it learned on, where those make the environment again."""
    simulator: Simulator | None = None
    """The one that it learned on. A file holds only how to build one of ours."""
    own_code: bool = False
    """Whether it learned by the user's code, which a file cannot hold."""
    interrupted: bool = False
    recorded: tuple[NDArray[np.void], ...] | None = None
    """The numbers behind `log`. They are not saved with the run."""

    @property
    def mdp(self) -> MDP | None:
        return self.space if isinstance(self.space, MDP) else None

    @property
    def states(self) -> Labels:
        return self.space.states

    @property
    def actions(self) -> Labels:
        return self.space.actions

    @property
    def steps(self) -> int:
        return int(self.state_dict["counters"]["steps"][0])

    @property
    def episodes(self) -> int:
        """Those that were finished."""
        return int(self.state_dict["counters"]["episodes"][0])

    @property
    def saw_reward(self) -> bool:
        return bool(self.state_dict["counters"]["largest_reward"][0])

    @property
    def episodes_per_return(self) -> int:
        """1, until there are too many episodes to keep. Then it doubles as needed."""
        return int(self.state_dict["counters"]["episodes_per_return"][0])

    @property
    def returns(self) -> Floats:
        """Each episode's undiscounted return, exploration included; or the mean of each `episodes_per_return`."""
        totals = self.state_dict["returns"][: self.episodes // self.episodes_per_return, 0]
        return self.space.to_user_sign(totals / self.episodes_per_return)  # type: ignore[no-any-return]

    @property
    def return_steps(self) -> Indices:
        """The step on which each of `returns` was complete."""
        return self.state_dict["returns"][: self.episodes // self.episodes_per_return, 1].astype(np.int64)

    @cached_property
    def log(self) -> pd.DataFrame:
        """With `record=True`: episode, state, action, reward or cost, next_state, terminated and truncated."""
        if self.recorded is None:
            raise BellmarkError("This run kept no transitions. Learn with record=True.")
        return log_frame(self.recorded, self.space)

    def problem(self, **changes: Any) -> Any:
        """The model that it learned on, or a new environment like the one that it did but for `changes`."""
        if self.mdp is not None:
            return self.mdp
        if self.simulator is not None and "world.state" in self.state_dict:
            return self.simulator
        if self.environment is None:
            raise BellmarkError("This run does not say what it learned on. Give the environment or simulator.")
        from bellmark.envs.import_table import make_environment

        # Gymnasium imports whatever stands before a colon, and a file must not be able to ask for that.
        name = str(self.environment["id"]).rpartition(":")[2]
        env: Any = make_environment(name, **self.environment["settings"] | changes)
        return env.unwrapped.problem if self.environment.get("simulated") else env

    def check(self) -> None:
        """Raise a ValueError unless the arrays, which may come from a file, are safe to read."""
        if self.state_dict["counters"].dtype != COUNTERS or self.episodes_per_return < 1 or not 0 <= self.gamma <= 1:
            raise ValueError("its counters are wrong")
        if len(self.returns) != self.episodes // self.episodes_per_return:
            raise ValueError("its returns are incomplete")
        counts = (self.seed, self.max_episode_steps - 1, 0 if self.score_every is None else self.score_every - 1)
        if not all(isinstance(count, int) and 0 <= count < 2**63 for count in counts):
            raise ValueError("its seed, episode limit or checkpoints are wrong")
        if self.environment is not None and not isinstance(self.environment["settings"], dict):
            raise ValueError("its environment is wrong")

    @cached_property
    def _score(self) -> Floats:
        """The gap and the error as they stand, or NaN."""
        raise NotImplementedError

    @property
    def gap(self) -> float | None:
        """What the greedy policy loses against the optimum at the start, exactly. None without a model."""
        return None if np.isnan(self._score[0]) else float(self._score[0])

    @property
    def error(self) -> float | None:
        """For a prediction on a model: the root mean square error of the values that the agent can reach."""
        return None if np.isnan(self._score[1]) else float(self._score[1])

    @property
    def optimal_start_value(self) -> float | None:
        """What `gap` is measured from."""
        if self.mdp is None or self.gap is None:
            return None
        starts, optimum = np.flatnonzero(self.mdp.start_probabilities), gap_evaluator(self.mdp).optimum
        return float(self.mdp.to_user_sign(optimum.values[starts] @ self.mdp.start_probabilities[starts]))

    @cached_property
    def _evaluation(self) -> Evaluation | None:
        """Of the policy, on a model whose time limit could matter to it."""
        if self.mdp is not None and self.mdp.max_episode_steps is not None:
            with suppress(BellmarkError):
                return evaluate(self.mdp, self.policy)
        return None

    @property
    def limited_start_value(self) -> float | None:
        """What the policy earns from the start within the model's time limit, where that limit changes it."""
        return self._evaluation.limited_start_value if self._evaluation else None

    @property
    def notes(self) -> tuple[str, ...]:
        """What was changed in the model or the log as it was read, and what a time limit does to the policy."""
        return (self._evaluation or self.space).notes

    @property
    def scores(self) -> Floats:
        """`checkpoints`, and a last row for the end."""
        return np.vstack([self.checkpoints[self.checkpoints[:, 0] < self.steps], [self.steps, *self._score]])

    def curve(self) -> pd.DataFrame:
        """The gap, and any error, at each checkpoint and at the end."""
        import pandas as pd

        frame = pd.DataFrame(self.scores, columns=["step", "gap", "error"])
        return frame.astype({"step": int}).dropna(axis=1, how="all")

    @property
    def q(self) -> Floats:
        """States × actions; NaN where an action is unavailable."""
        raise NotImplementedError

    @property
    def visits(self) -> Indices:
        """For an agent with a table: how often each action was taken in each state."""
        raise self._absent("visits", "an agent with a table")

    @property
    def weights(self) -> dict[str, float]:
        """For a linear agent: the weight of each feature, by name. Of tiles, only those whose weight is not 0."""
        raise self._absent("weights", "linear-q or linear-sarsa")

    @property
    def best_step(self) -> int:
        """For DQN: when the network that is kept was learned."""
        raise self._absent("best_step", "dqn")

    @property
    def parameters(self) -> Sequence[Any]:
        """For DQN: each layer's matrix and bias; or the arrays of your own network."""
        raise self._absent("parameters", "dqn")

    @property
    def network(self) -> Any:
        """For DQN: your own Equinox module, with the weights that it learned."""
        raise self._absent("network", "dqn")

    def action_values(self, observation: Any) -> Floats:
        """For DQN: the network's Q-values of one observation, or a row for each of a batch."""
        raise self._absent("action_values", "dqn")

    def _absent(self, name: str, owner: str) -> AbsentError:
        return AbsentError(f"A run of {self.agent.name} has no {name}. That is for {owner}.")

    # What views ask of any run.
    @property
    def features(self) -> Any:
        """The setting of a linear agent, and None for any other."""
        return None

    @property
    def is_enumerated(self) -> bool:
        """Whether its states are listed, so that it has `q` and `policy`."""
        return True

    @property
    def visited_states(self) -> Indices | None:
        """Those in which an agent with a table has acted."""
        return None

    @property
    def networks_evaluated(self) -> int | None:
        """None for an agent that has no network."""
        return None

    @property
    def evaluations(self) -> Floats:
        """A row for each evaluation by episodes: the step, and the greedy policy's mean undiscounted return."""
        return np.empty((0, 2))

    @property
    def unscored(self) -> str | None:
        """Why a run on a model has no gap."""
        return None

    @property
    def ran_compiled(self) -> bool:
        return self.agent.is_compiled and (self.mdp is not None or "world.state" in self.state_dict)

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.state_dict.values())

    @cached_property
    def pair_values(self) -> Floats:
        """Q for each available pair, in rewards."""
        q, sets = self.q, self.space.action_sets
        return self.space.to_user_sign(q[sets.state, sets.action])  # type: ignore[no-any-return]

    @cached_property
    def values(self) -> Floats:
        """The best of each state's `q`, and 0 for a terminal state."""
        q = self.pair_values
        return self.space.to_user_sign(self.space.action_sets.greatest(q))  # type: ignore[no-any-return]

    def value(self, state: Any) -> float:
        """The learned value of one state, by its label."""
        return float(self.values[self.states.index(state)])

    @property
    def choices(self) -> Indices:
        """The greedy policy as one position in `actions` per state; −1 for a terminal state."""
        raise NotImplementedError

    @property
    def policy(self) -> Policy:
        """The greedy one; or, for an agent that learns only V, the one that it followed."""
        policy = self._policy()
        policy.of_environment = self.mdp is None and not self.is_of_log
        policy.has_all_states = not self.is_of_log
        return policy

    def _policy(self) -> Policy:
        return Policy(self.states, self.actions, self.choices)

    @property
    def is_stochastic(self) -> bool:
        return False

    @property
    def is_of_log(self) -> bool:
        return isinstance(self.space, LogSpace)

    @cached_property
    def best_sets(self) -> ActionSets:
        """The actions that share the highest value."""
        q = self.pair_values
        return best_sets(self.space.action_sets, q, self.choices)

    @cached_property
    def best(self) -> Flags:
        """Which actions share the highest value, as states × actions."""
        return self.best_sets.mask()

    def best_actions(self, state: Any) -> list[Any]:
        """The actions that share the highest value in a state, by their labels."""
        return [self.actions[action] for action in self.best_sets[self.states.index(state)]]

    def to_frame(self) -> pd.DataFrame:
        """The rows of the policy, with each state's learned value."""
        return policy_frame(self.policy, self.values)

    def policy_on(self, problem: Any) -> Policy:
        """The policy on a model. Where values generalise, it need not be the one that the run learned on."""
        return self.policy

    def actor(self, env: Any) -> ActionFunction | None:
        """How its features or its network act in `env`. None where it acts by `policy` or `predict`."""
        return None

    def compiled_actor(self, env: Any) -> Any:
        """As `actor`, for the compiled loop over a simulator's environment. None where it cannot be compiled."""
        return None

    def preferences(self, observation: Any) -> tuple[Floats, bool]:
        """A row per observation in which the action to take is highest, and whether several were given."""
        raise NotImplementedError

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        """(action, state) as in Stable-Baselines3, for one observation or a batch.

        On a model, both observation and action are positions, as in `bm.to_gymnasium`. Without one, they are the
        numbers that the environment or the log used. Without `deterministic`, one action in twenty is random, or a
        stochastic policy draws its action.
        """
        (scores, batched), numbers = self.preferences(observation), self._action_numbers
        if not deterministic:
            scores = with_exploration(scores, are_log_probabilities=self.is_stochastic)
        if action_masks is not None:
            scores, numbers = with_masks(scores, numbers, action_masks, of_log=self.is_of_log)
        actions = numbers[scores.argmax(axis=1)]
        return (actions if batched else actions[0]), state

    @cached_property
    def _action_numbers(self) -> Indices:
        """Positions, but for the actions of an environment or a log that are whole numbers already."""
        is_ours = self.mdp is not None or self.simulator is not None or (self.environment or {}).get("simulated")
        numbered = not is_ours and all(isinstance(action, int) for action in self.actions)
        return np.array(list(self.actions)) if numbered else np.arange(len(self.actions))

    def __repr__(self) -> str:
        scores = "".join(
            f", {name}={score:.4g}" for name in ("gap", "error") if (score := getattr(self, name)) is not None
        )
        return f"Run({type(self.agent).__name__}, {self.steps:,} steps, {self.episodes:,} episodes{scores})"
