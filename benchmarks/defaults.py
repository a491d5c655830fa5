"""How near the optimum each tabular control agent gets with its defaults."""

from functools import partial

import gymnasium
import numpy as np
from gymnasium.envs.toy_text.frozen_lake import generate_random_map

import bellmark as bm
from bellmark.worlds.registry import WORLDS
from benchmarks import workloads
from benchmarks.timing import header, row, target

STEPS, SEEDS, ALLOWED = 1_000_000, 5, 0.1
OFF_POLICY = ("q-learning", "q-lambda", "dyna-q", "model-based")
"""The target is for these. The others learn what an exploring policy is worth or, with two tables, need more steps."""
AGENTS = (*OFF_POLICY, "double-q-learning", "sarsa", "expected-sarsa", "sarsa-lambda", "monte-carlo")


def table(task, gamma=0.99, **settings):
    return bm.MDP.from_gymnasium(gymnasium.make(task, **settings), gamma=gamma)


def idle_gambler(goal=100):
    """With Sutton and Barto's stake of 0, which the built-in world leaves out."""

    def stakes(capital):
        return range(min(capital, goal - capital) + 1) if 0 < capital < goal else ()

    def outcomes(capital, stake):
        return [(0.4, capital + stake, float(capital + stake == goal)), (0.6, capital - stake, 0)]

    return bm.MDP.from_function(goal // 2, stakes, outcomes, gamma=1)


def river_swim(length=6):
    """After Strehl and Littman: a trifle downstream hides a prize upstream."""

    def outcomes(place, action):
        if action == "down":
            return [(1, max(place - 1, 0), 5 * (place == 0))]
        prize = 10_000 * (place == length - 1)
        return [(0.3, min(place + 1, length - 1), prize), (0.6, place, 0), (0.1, max(place - 1, 0), 0)]

    return bm.MDP.from_function(0, ["down", "up"], outcomes, gamma=0.95)


def admission(room=20):
    """A customer pays 12 on being let in, and costs 1 for each step in the queue."""

    def outcomes(length, action):
        enters = action == "admit" and length < room
        return [(0.55, length + enters, 12 * enters - length), (0.45, max(length - 1, 0), -length)]

    return bm.MDP.from_function(0, ["admit", "refuse"], outcomes, gamma=0.99)


def replacement(ages=30):
    def outcomes(wear, action):
        if action == "replace":
            return [(1, 0, -40)]
        return [(chance, min(wear + more, ages), -wear) for more, chance in enumerate((0.4, 0.5, 0.1))]

    return bm.MDP.from_function(0, ["keep", "replace"], outcomes, gamma=0.95)


def selling(offers=20):
    """Optimal stopping: take the offer, pay for another, or idle for nothing."""

    def outcomes(offer, action):
        if action == "wait":
            return [(1 / offers, other, -0.5) for other in range(offers)]
        return [(1, offer, offer, True)] if action == "sell" else [(1, offer, 0)]

    return bm.MDP.from_function(0, ["idle", "wait", "sell"], outcomes, gamma=1)


def reachability(states=100, actions=10, seed=0):
    """Random moves, each with its own small chances to win and to lose."""
    rng = np.random.default_rng(seed)
    successors, ends = rng.integers(states, size=(states, actions, 2)), 0.1 * rng.random((states, actions, 2))

    def outcomes(state, action):
        win, lose = ends[state, action]
        moves = [((1 - win - lose) / 2, int(other), 0) for other in successors[state, action]]
        return [(win, state, 1, True), (lose, state, 0, True), *moves]

    return bm.MDP.from_function(0, range(actions), outcomes, gamma=1)


TUNED = {
    **{name: partial(bm.world, name) for name in WORLDS if name != "cat-and-mouse-large"},  # which has no optimum
    "gambler, heads 0.25": partial(bm.world, "gambler", heads=0.25),
    "gambler, γ .99": partial(bm.world, "gambler", gamma=0.99),
    "gambler, from 37": partial(bm.world, "gambler", start=37),
    "gambler, heads 0.55": partial(bm.world, "gambler", heads=0.55),
    "gambler, with a stake of 0": idle_gambler,
    "gambler to 20, with a stake of 0": partial(idle_gambler, 20),
    "four-by-three, free steps": partial(bm.world, "four-by-three", step_reward=0),
    **{task: partial(table, task) for task in ("FrozenLake-v1", "FrozenLake8x8-v1", "Taxi-v4", "CliffWalking-v1")},
    "FrozenLake-v1, γ 1": partial(table, "FrozenLake-v1", 1),
    "CliffWalking-v1, slippery": partial(table, "CliffWalking-v1", is_slippery=True),
}
# Listed before the defaults were chosen. Whoever tunes on one of these moves it above.
HELD_OUT = {
    "Garnet 200 × 5 × 3": partial(workloads.random_model, 200, 5, 3, 0.95),
    "RiverSwim": river_swim,
    "inventory 30 × 10": partial(workloads.inventory, 30, 10, 0.95),
    "queue admission": admission,
    "machine replacement": replacement,
    "forest 20": partial(workloads.forest, 20),
    "selling, with an idle action": selling,
    "random reachability": reachability,
    "slippery maze with pits": partial(bm.world, "maze", size=21, seed=7, loops=0.2, pits=0.03, slip=0.2),
    "random lake 6×6": partial(table, "FrozenLake-v1", desc=generate_random_map(6, 0.85, seed=1)),
    "random lake 6×6, γ 1": partial(table, "FrozenLake-v1", 1, desc=generate_random_map(6, 0.85, seed=2)),
    "gambler, heads 0.45 to 64": partial(bm.world, "gambler", heads=0.45, target=64),
}


def shares(mdp):
    """Per agent, the median gap over the optimum's size or, if that is 0, over the uniform policy's gap."""
    size = abs(bm.solve(mdp).start_value)
    size = size if size > 1e-9 else abs(bm.evaluate(mdp, "uniform").start_value)
    learn = partial(bm.learn, mdp, steps=STEPS, score_every=STEPS)
    return {agent: np.median([learn(agent, rng=seed).gap for seed in range(SEEDS)]) / size for agent in AGENTS}


def within_a_tenth(title, worlds):
    header(f"{title}: median gap after {STEPS:,} steps, in % of the optimum", "World", *AGENTS)
    missed = []
    for name, build in worlds.items():
        found = shares(build())
        row(name, *(f"{100 * share:.0f}" for share in found.values()))
        missed += [f"{agent} on {name}" for agent in OFF_POLICY if found[agent] > ALLOWED]
    return target(f"over {ALLOWED:.0%}: {'; '.join(missed) or 'none'} (target none)", not missed)


def tuned():
    return within_a_tenth("Worlds tuned on", TUNED)


def held_out():
    return within_a_tenth("Held-out families", HELD_OUT)
