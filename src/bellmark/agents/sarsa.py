"""SARSA and SARSA(λ). The update that uses the target is `td_update`, in kernels/td.py."""

from bellmark.agents.base import TraceDecay, by_visits
from bellmark.agents.control import ON_POLICY, TDControlAgent
from bellmark.agents.exploration import ExplorationSetting
from bellmark.kernels.step import NEXT_ACTION, Step, td_target


@td_target(needs=NEXT_ACTION)
def sarsa_target(step: Step) -> float:
    """r + γ Q(s′, a′). Rummery and Niranjan, 1994; Sutton and Barto, equation 6.7."""
    return step.reward + step.discount * step.next_values[step.next_action]  # type: ignore[no-any-return]


class Sarsa(TDControlAgent):
    """Learns the values of its own, exploring, policy. With `trace_decay` it is `SarsaLambda`.

    This is on-policy TD control: Q(s, a) += alpha (r + gamma Q(s', a') - Q(s, a)), where a' is taken next.

    References
    ----------
    Rummery and Niranjan, On-Line Q-Learning Using Connectionist Systems, 1994. Sutton and Barto, Reinforcement
    Learning, 2018, section 6.4.

    Examples
    --------
    It keeps away from the edge of the cliff, and so takes a longer way than the best one.

    >>> bm.learn(bm.world("cliff"), bm.Sarsa(epsilon=0.1), rng=0).gap > 0
    True
    """

    name, builtin_target = "sarsa", sarsa_target
    usual_rate, cautious_rate = by_visits(1, 0, 30), by_visits(1, 0, 3)  # with no maximum, averaging will do
    exploration: ExplorationSetting = ON_POLICY


class SarsaLambda(Sarsa):
    """SARSA(lambda): SARSA with eligibility traces, so that an error also reaches the steps before.

    References
    ----------
    Sutton and Barto, Reinforcement Learning, 2018, section 12.7.

    Examples
    --------
    >>> learner = bm.Learner(bm.world("cliff"), bm.SarsaLambda(trace_decay=0.9), rng=0)
    >>> [learner.step("north").traced for _ in range(3)]
    [1, 2, 3]
    """

    name = "sarsa-lambda"
    usual_rate = by_visits(1, 0, 10)
    trace_decay: TraceDecay = 0.8
