"""Where experience comes from: a model, stepped in compiled code, or transitions that are given."""

from typing import TYPE_CHECKING, Any

import numpy as np

from bellmark._jit.rng import new_splitmix64
from bellmark._jit.tuple_methods import call_bound
from bellmark._util.arrays import Floats, Indices
from bellmark.agents.maximisation_bias import MANY_ACTIONS, bias_persists_in_model
from bellmark.errors import BellmarkError
from bellmark.kernels import loop
from bellmark.kernels.indexing import MaskedActions, RaggedActions
from bellmark.kernels.state import UNLIMITED, LearnerState
from bellmark.kernels.update_record import UpdateRecord
from bellmark.model.alias_sampler import alias_sampler
from bellmark.model.mdp import MDP, default_limit
from bellmark.model.policy import Policy
from bellmark.model.policy_forms import as_policy
from bellmark.model.simulator import Simulator
from bellmark.model.spaces import Space

if TYPE_CHECKING:
    from bellmark.runs.run import Run

MAX_KEYS = 200_000_000
_CANNOT_ACT = "This learner has only transitions, and cannot act. Give it a model or an environment."


class Source:
    """This base has states and actions but cannot be stepped: it learns from a replay alone."""

    mdp: MDP | None = None
    stepper: Any = None
    """The compiled part, whose memory is saved with the learner's."""
    description: dict[str, Any] | None = None
    """How to make an environment again."""
    simulator: Simulator | None = None
    """The rules that it runs by, where there is no model to carry them."""
    value_function: Any = None
    """With features: the weights, and the rows that they are read through."""
    acts = False
    longest_chunk = UNLIMITED
    chunk = 16
    """Steps to take before looking up, at first."""

    def __init__(self, space: Space | MDP, gamma: float, episode_limit: int = UNLIMITED) -> None:
        self._space, self.gamma, self.episode_limit = space, gamma, episode_limit

    @property
    def space(self) -> Space | MDP:
        return self._space

    def enumerated(self, setting: str) -> Space | MDP:
        """The space, for a setting that needs all its states to be known in advance."""
        return self.space

    def labelled(self, setting: str, given: Any) -> Space | MDP:
        """The space in whose labels the values that are `given` for a setting are to be read."""
        return self.enumerated(setting)

    def policy(self, setting: str, given: Any, partial: bool) -> Policy:
        """What is `given` for a setting, over the positions of this space."""
        return as_policy(self.enumerated(setting), given, partial=partial)

    def indexing(self, states: int) -> tuple[Any, int]:
        """An indexing with room for that many states, and its number of pairs."""
        count = len(self.space.actions)
        available = np.tile(np.append(count, np.arange(count)).astype(np.int32), (states, 1))
        return MaskedActions(available, count), states * count

    def states_after(self, steps: int) -> int:
        """The most states that can be known after that many more steps."""
        return len(self.space.states)

    def new_outcomes(self, steps: int) -> int:
        return steps

    def bias_persists(self) -> bool:
        """Whether maximisation bias would last here, so that a learning rate has to be cautious."""
        if self.mdp is not None:
            return bias_persists_in_model(self.mdp)
        return self.gamma == 1 and len(self.space.actions) > MANY_ACTIONS

    def prepare(self, learner: LearnerState) -> None:
        """See to it that an episode is under way."""
        raise BellmarkError(_CANNOT_ACT)

    def advance(
        self, learner: LearnerState, record: UpdateRecord | None, stops: Indices, episodes: int, copies: Floats
    ) -> int:
        """As `loop.advance`."""
        raise BellmarkError(_CANNOT_ACT)

    def restore(self, run: Run) -> None:
        """Get ready to go on from an earlier run."""


class CompiledSource(Source):
    """Its `stepper` is stepped by the compiled loop."""

    acts, chunk = True, 100_000

    def prepare(self, learner: LearnerState) -> None:
        if learner.counters["state"] < 0:
            self.advance(learner, None, np.zeros(1, np.int64), 0, np.empty((0, 0)))

    def advance(
        self, learner: LearnerState, record: UpdateRecord | None, stops: Indices, episodes: int, copies: Floats
    ) -> int:
        return call_bound(loop.advance, learner, self.stepper, record, stops, episodes, copies)


class ModelSource(CompiledSource):
    mdp: MDP

    def __init__(self, mdp: MDP, episode_limit: int | None, randomness: np.random.Generator) -> None:
        super().__init__(mdp, mdp.discount, episode_limit or default_limit(mdp))
        self.mdp, self.stepper = mdp, loop.ModelStepper(alias_sampler(mdp), new_splitmix64(randomness))

    def indexing(self, states: int) -> tuple[Any, int]:
        return RaggedActions(self.mdp.dynamics.first_pair, self.mdp.dynamics.action), len(self.mdp.dynamics.action)

    def new_outcomes(self, steps: int) -> int:
        return min(steps, len(self.mdp.dynamics.successor))
