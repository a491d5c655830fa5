"""Expected SARSA. The update that uses the target is `td_update`, in kernels/td.py."""

from bellmark._jit.intrinsics import no_unroll
from bellmark.agents.sarsa import Sarsa
from bellmark.kernels.step import PROBABILITIES, Step, td_target


@td_target(needs=PROBABILITIES)
def expected_sarsa_target(step: Step) -> float:
    """r + γ Σ π(a′ | s′) Q(s′, a′). Van Seijen and others, 2009; Sutton and Barto, equation 6.9."""
    expected = 0.0
    for action in range(len(step.next_values)):
        no_unroll()
        expected += step.next_chances[action] * step.next_values[action]
    return step.reward + step.discount * expected


class ExpectedSarsa(Sarsa):
    """SARSA with the mean over the next actions in place of the one that is taken.

    References
    ----------
    Van Seijen and others, A Theoretical and Empirical Analysis of Expected Sarsa, 2009. Sutton and Barto,
    Reinforcement Learning, 2018, section 6.6.

    Examples
    --------
    >>> step = bm.Step(0.0, 1.0, 0.5, np.array([2.0, 4.0]), 0, np.array([0.5, 0.5]))
    >>> print(bm.ExpectedSarsa().target(step))
    2.5
    """

    name, builtin_target = "expected-sarsa", expected_sarsa_target
