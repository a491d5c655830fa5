"""The discounts that stand in for γ = 1.

At γ = 1, a policy that never ends has a singular system I − P and no finite value. A slight discount gives it one, of
the order of its reward over 1 − γ. The nearer γ is to 1, the less the other values are biased and the more rounding is
magnified, so each use has a value of its own. None enters a bound that `solve` or `evaluate` reports.
"""

POLICY_SYSTEM_GAMMA = 1 - 1e-12
"""For the linear solves of policy iteration. The bias can be left, as the next round corrects the true residual."""

LOG_EVALUATION_GAMMA = 1 - 1e-10
"""For evaluating a policy in a model that was counted from a log, where sampling error dwarfs the bias."""

AVERAGE_REWARD_GAMMA = 1 - 1e-9
"""For break-even ranges under the average reward, the limit of discounting. This is as near as rounding allows."""

CERTAINTY_EQUIVALENCE_GAMMA = 1 - 1e-5
"""For a learner's estimated model. Early counts can show a cycle that gains, or a dead end, where there is neither."""

ENDLESS_LOG_GAMMA = 0.999
"""For a log in which no episode ends, so that no total exists. The advice says that it was used."""
