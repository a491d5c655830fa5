"""What a TD target is computed from."""

from typing import NamedTuple

from bellmark._util.arrays import Floats

VALUES, NEXT_ACTION, PROBABILITIES = range(3)
"""What a target `needs` to know of the next state."""


class Step(NamedTuple):
    """What a rule may look at. Rewards are always to be maximised: a model's costs arrive negated."""

    value: float
    """The present estimate for the state and action."""
    reward: float
    discount: float
    next_values: Floats
    """One per action available in the next state, or a single 0 if the episode has ended."""
    next_action: int
    """For SARSA and its subclasses: the position in `next_values` of the action that will be taken."""
    next_chances: Floats
    """For Expected SARSA and its subclasses: the chance of each next action."""
