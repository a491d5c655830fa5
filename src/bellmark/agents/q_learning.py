"""Q-learning and Watkins's Q(λ). The update that uses the target is `td_update`, in kernels/td.py."""

from bellmark.agents.base import TraceDecay, by_visits
from bellmark.agents.control import TDControlAgent
from bellmark.kernels.action_selection import max_value
from bellmark.kernels.step import VALUES, Step, td_target


@td_target(needs=VALUES)
def q_learning_target(step: Step) -> float:
    """r + γ max_a′ Q(s′, a′). Watkins, 1989; Sutton and Barto, equation 6.8."""
    return step.reward + step.discount * max_value(step.next_values)


class QLearning(TDControlAgent):
    """Learns the values of the best policy, whatever it does itself. With `trace_decay` it is `QLambda`.

    This is off-policy TD control: Q(s, a) += alpha (r + gamma max Q(s', a') - Q(s, a)).

    References
    ----------
    Watkins, Learning from Delayed Rewards, 1989. Sutton and Barto, Reinforcement Learning, 2018, section 6.5.

    Examples
    --------
    >>> bm.learn(bm.world("cliff"), bm.QLearning(learning_rate=0.5, epsilon=0.1), steps=50_000, rng=0).gap
    0.0
    """

    name, builtin_target, off_policy = "q-learning", q_learning_target, True


class QLambda(QLearning):
    """Watkins's Q(lambda): Q-learning with eligibility traces, which an exploratory action cuts.

    References
    ----------
    Watkins, Learning from Delayed Rewards, 1989. Sutton and Barto, Reinforcement Learning, 2018, section 12.10.

    Examples
    --------
    >>> bm.learn(bm.world("cliff"), bm.QLambda(trace_decay=0.5), rng=0).gap
    0.0
    """

    name = "q-lambda"
    usual_rate = by_visits(1, 0, 10)
    trace_decay: TraceDecay = 0.8
