"""Problems and agents that the tests of learning share. Each new rule × source × watched costs seconds to compile."""

import gymnasium
import numpy as np
import pandas as pd
from gymnasium import spaces

import bellmark as bm

STEADY = {"learning_rate": 0.3, "epsilon": 0.3}


def table(rows, gamma, amount="reward", **settings):
    columns = ["state", "action", "next_state", "probability", amount]
    return bm.MDP.from_frame(pd.DataFrame(rows, columns=columns), gamma=gamma, final="all", **settings)


def tangle(seed=0, states=6, gamma=0.9, amount="reward", sign=1):
    """Noisy rewards and successors, missing actions, and a terminal state, which is the last."""
    rng, rows = np.random.default_rng(seed), []
    for state in range(states):
        for action in sorted(rng.choice(3, rng.integers(2, 4), replace=False)):
            for after, chance in zip(rng.integers(states + 1, size=3), rng.dirichlet([2, 2, 2]), strict=True):
                rows.append((state, int(action), int(after), chance, sign * round(rng.normal(), 2)))
    return table(rows, gamma, amount)


def same_memory(run, other):
    """Spare room aside, which depends on how a run was split."""
    assert run.state_dict.keys() == other.state_dict.keys()
    for name, array in run.state_dict.items():
        shared = min(len(array), len(other.state_dict[name]))
        np.testing.assert_array_equal(array[:shared], other.state_dict[name][:shared], name)


class Scripted(gymnasium.Env):
    """Starts in `start`, and answers with `respond(state, action)`: the next state, reward, terminated, truncated."""

    def __init__(self, respond, observations=None, actions=None, start=0, mask=None):
        self.observation_space = spaces.Discrete(3) if observations is None else observations
        self.action_space = spaces.Discrete(2) if actions is None else actions
        self.respond, self.start, self.mask, self.taken = respond, start, mask, []

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = self.start
        return self.state, self._info()

    def step(self, action):
        self.taken.append((self.state, action))
        self.state, *outcome = self.respond(self.state, action)
        return self.state, *outcome, self._info()

    def _info(self):
        return {} if self.mask is None else {"action_mask": np.array(self.mask(self.state), np.int8)}
