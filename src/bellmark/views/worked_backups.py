"""One state's Bellman backup, outcome by outcome, with its numbers."""

from typing import NamedTuple

from bellmark._util.arrays import Floats
from bellmark.model.mdp import MDP
from bellmark.views.formats import label
from bellmark.views.traced_float import TracedFloat


class Branch(NamedTuple):
    next_state: str | None  # None where the episode ends
    share: TracedFloat  # probability × (reward + γ × value)


def look_ahead(mdp: MDP, state: int, values: Floats) -> dict[int, list[Branch]]:
    """The outcomes of each of the state's actions, likeliest first, by position. Their shares add up to its Q."""
    dynamics, size = mdp.dynamics, len(mdp.states)

    def branch(pair: int, outcome: int) -> Branch:
        reward = dynamics.outcome_reward[outcome] if len(dynamics.outcome_reward) else dynamics.reward[pair]
        successor, gain = int(dynamics.successor[outcome]), TracedFloat(mdp.to_user_sign(reward))
        if successor < size and mdp.discount:
            gain = gain + TracedFloat(mdp.discount) * TracedFloat(values[successor])
        share: TracedFloat = TracedFloat(dynamics.probability[outcome]) * gain
        return Branch(label(mdp.states[successor]) if successor < size else None, share)

    def likeliest_first(pair: int) -> list[int]:
        return sorted(range(*dynamics.first_outcome[pair : pair + 2]), key=lambda each: -dynamics.probability[each])

    return {
        int(dynamics.action[pair]): [branch(pair, outcome) for outcome in likeliest_first(pair)]
        for pair in range(*dynamics.first_pair[state : state + 2])
    }
