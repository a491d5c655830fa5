"""Expected SARSA."""

from typing import NamedTuple

from bellmark._jit.intrinsics import no_unroll
from bellmark._jit.tuple_methods import with_methods
from bellmark.agents.sarsa import Sarsa
from bellmark.kernels import targets
from bellmark.kernels.step import PROBABILITIES, Step


@with_methods
class ExpectedSarsaTarget(NamedTuple):
    """Expected SARSA: r + γ Σ π(a′ | s′) Q(s′, a′). Van Seijen and others, 2009."""

    filler: bool = False

    def needs(self) -> int:
        return PROBABILITIES

    def target(self, step: Step) -> float:
        expected = 0.0
        for action in range(len(step.next_values)):
            no_unroll()
            expected += step.next_chances[action] * step.next_values[action]
        return step.reward + step.discount * expected


class ExpectedSarsa(Sarsa):
    """SARSA with the mean over the next actions in place of the one that is taken."""

    name, td_target = "expected-sarsa", targets.ExpectedSarsaTarget()
