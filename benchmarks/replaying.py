"""Learning from a log and sampling a policy, which both run compiled."""

from functools import partial

import numpy as np

import bellmark as bm
from benchmarks import logs, workloads
from benchmarks.timing import best_time, header, row, target

ROWS = 5_000_000


def from_a_log():
    header(
        f"Millions of rows a second, from a frame of {ROWS:,} to the run", "Log", *(agents := ("q-learning", "sarsa"))
    )
    rates = []
    models = {"FrozenLake": logs.frozen_lake().mdp, "10,000 random states": workloads.random_model(10_000, 5, 3, 0.95)}
    for name, mdp in models.items():
        log = bm.learn(mdp, bm.QLearning(epsilon=1), steps=ROWS, rng=0, record=True).log
        for kind, frame in (("", log), (", without next_state", log.drop(columns="next_state"))):
            learn = partial(bm.learn, frame, gamma=mdp.gamma)
            rates.append([ROWS / best_time(partial(learn, agent), 20, 3)[0] / 1e6 for agent in agents])
            row(name + kind, *(f"{rate:.1f}" for rate in rates[-1]))
    return target(f"at least {np.min(rates):.1f} million rows a second (target 5)", np.min(rates) >= 5)


def sampling():
    header(
        "Sampled evaluation, in thousands of episodes of up to 20 steps a second",
        "Problem and policy",
        "Compiled",
        "As an environment",
    )
    model, game = workloads.random_model(10_000, 5, 3, 0.95), bm.world("cat-and-mouse-large")
    cases = {
        "10,000 random states, the optimum": (model, bm.solve(model)),
        "The same, uniform": (model, "uniform"),
        "Large cat and mouse, weights of features": (game, bm.learn(game, bm.LinearQ(), steps=20_000, rng=0)),
    }
    ratios = []
    for name, (problem, policy) in cases.items():
        rates = []
        for route, episodes in ((problem, 100_000), (bm.to_gymnasium(problem), 300)):
            seconds, _ = best_time(partial(bm.evaluate, route, policy, episodes=episodes, horizon=20, rng=0), 20, 3)
            rates.append(episodes / seconds / 1e3)
        row(name, *(f"{rate:,.1f}" for rate in rates))
        ratios.append(rates[0] / rates[1])
    return target(f"compiled is at least {min(ratios):.0f} times as fast (target 2)", min(ratios) >= 2)
