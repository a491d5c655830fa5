"""Protocols, games and planning problems at γ 1: mostly acyclic or slow to mix, and full of ties and zero rewards."""

from functools import partial
from itertools import product

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

import bellmark as bm

SIGNS = {"greatest chance": 1, "least chance": -1, "most time": 1, "least time": -1}


class Rules:
    """Guarded moves over counters that start at 0. `values` has a row for each counter and a column for each state."""

    def __init__(self, *sizes):
        self.sizes, self.moves = sizes, []
        self.values = np.indices(sizes, np.int32).reshape(len(sizes), -1)

    def allow(self, guard, *outcomes, time=1.0):
        """Add an action where `guard` holds. An outcome is (chance, {counter: new value}), and counters saturate."""
        states = np.flatnonzero(guard)

        def here(value):
            return np.broadcast_to(value, guard.shape)[states]

        values, successors = self.values[:, states], []
        for _, changes in outcomes:
            after = [here(changes[counter]) if counter in changes else old for counter, old in enumerate(values)]
            successors.append(np.ravel_multi_index(after, self.sizes, mode="clip"))
        chances = np.stack([here(chance) for chance, _ in outcomes], axis=1)
        rows = chances.ravel(), np.transpose(successors).ravel(), np.arange(len(states) + 1) * len(outcomes)
        self.moves.append((states, sparse.csr_array(rows, shape=(len(states), len(guard))), here(time)))

    def model(self, objective, goal=None):
        """The chance of reaching `goal`, or the time until no move is left, with states in breadth-first order."""
        states, matrices, times = zip(*self.moves, strict=True)
        state, action = np.concatenate(states), np.repeat(np.arange(len(states)), [len(part) for part in states])
        matrix, rewards = sparse.vstack(matrices, format="csr"), np.concatenate(times)
        matrix.eliminate_zeros()
        size, live = matrix.shape[1], np.ones(len(state), bool)
        if objective.endswith("chance"):
            rewards, live = matrix @ goal.astype(float), ~goal[state]

        owners = sparse.csr_array((np.ones(live.sum()), (state[live], np.flatnonzero(live))), shape=(size, len(state)))
        reached = csgraph.breadth_first_order(owners @ matrix, 0, return_predecessors=False)
        number = np.full(size, -1)
        number[reached] = np.arange(len(reached))
        rows = np.flatnonzero(live & (number[state] >= 0))
        ends = np.flatnonzero(np.bincount(number[state[rows]], minlength=len(reached)) == 0)
        matrix = sparse.vstack([matrix[rows][:, reached], sparse.eye_array(len(reached), format="csr")[ends]])
        pairs = np.append(number[state[rows]], ends), np.append(action[rows], 0 * ends)
        return bm.MDP.from_pairs(*pairs, matrix, np.append(SIGNS[objective] * rewards[rows], 0 * ends), gamma=1.0)


def shared_coin(processes=4, barrier=32, objective="most time"):
    """Processes, in an order that a scheduler picks, add coin flips to a total until they read it at ±`barrier`.
    The goal is that two of them leave on opposite sides."""
    flipping, tails, heads, reading, low, high = range(6)
    # Each process may still hold a flip when the barrier is reached.
    reach = barrier + processes
    rules = Rules(*[6] * processes, 2 * reach + 1)
    phases, stored = rules.values[:-1], rules.values[-1]
    total = (stored + reach) % (2 * reach + 1) - reach
    verdict = np.select([total <= -barrier, total >= barrier], [low, high], flipping)
    for process, phase in enumerate(phases):
        written = (total + np.where(phase == heads, 1, -1)) % (2 * reach + 1)
        rules.allow(phase == flipping, (0.5, {process: tails}), (0.5, {process: heads}))
        rules.allow((phase == tails) | (phase == heads), (1.0, {process: reading, processes: written}))
        rules.allow(phase == reading, (1.0, {process: verdict}))
    return rules.model(objective, goal=(phases == low).any(axis=0) & (phases == high).any(axis=0))


def backoff(packets=6, levels=5, objective="least time"):
    """Two stations share a lossy channel, and double their waits after each failure. A scheduler decides whether
    a station that is one slot late hears the other in time. The goal is that a station reaches the last level."""
    rules = Rules(packets + 1, packets + 1, levels, levels, 2**levels + 1, 2**levels + 1)
    sent, level, timer = rules.values.reshape(3, 2, -1)
    busy = sent < packets
    drawing, ready, counting = busy & (timer == 0), timer == 1, (timer > 1) | ~busy
    for station, other in (0, 1), (1, 0):
        for reached in range(levels):
            window = 2 ** (reached + 1)
            draws = [(1 / window, {4 + station: slot + 1}) for slot in range(window)]
            rules.allow(drawing[station] & (level[station] == reached), *draws, time=0.0)
        delivered = {station: sent[station] + 1, 2 + station: 0, 4 + station: 0}
        lost = {2 + station: level[station] + 1, 4 + station: 0}
        rules.allow(ready[station] & counting[other], (0.9, delivered), (0.1, lost), time=4.0)
    clash = ready.any(axis=0) & ((timer == 1) | (timer == 2)).all(axis=0)
    rules.allow(clash, (1.0, {2: level[0] + 1, 3: level[1] + 1, 4: 0, 5: 0}), time=2.0)
    rules.allow(counting.all(axis=0) & busy.any(axis=0), (1.0, {4: timer[0] - 1, 5: timer[1] - 1}))
    return rules.model(objective, goal=(level == levels - 1).any(axis=0))


def token_ring(nodes=16, objective="most time"):
    """Every node starts with a token. The one that a scheduler picks hops to a random side, and tokens that meet
    merge, until one is left. The goal is that only two are left, on opposite sides of the ring."""
    rules = Rules(*[2] * nodes)
    token = rules.values == 0
    count = token.sum(axis=0)
    for node in range(nodes):
        rules.allow(token[node] & (count > 1), *[(0.5, {node: 1, (node + side) % nodes: 0}) for side in (-1, 1)])
    return rules.model(objective, goal=(count == 2) & (token & np.roll(token, nodes // 2, axis=0)).any(axis=0))


def pig(target=500, turns=None):
    """Roll a die to grow a pot, which a 1 wipes out, or bank it. Reach `target` in the fewest turns or,
    if `turns` is given, with the greatest chance in that many."""
    rules = Rules(target, target + 1, turns + 1 if turns else 1)
    banked, pot, turn = rules.values
    won = banked + pot >= target
    playing = ~won & (turn < (turns or np.inf))
    rolls = [(1 / 6, {1: np.minimum(pot + face, target - banked)}) for face in range(2, 7)]
    # A turn is paid for at its first roll.
    rules.allow(playing, (1 / 6, {1: 0, 2: turn + 1}), *rolls, time=1.0 * (pot == 0))
    rules.allow(playing & (pot > 0), (1.0, {0: banked + pot, 1: 0, 2: turn + 1}), time=0.0)
    return rules.model("greatest chance" if turns else "least time", goal=won)


def election(candidates=8, objective="most time"):
    """In each round every candidate flips a coin, and heads knock out tails, until one is left. A scheduler picks
    who flips next, and with which of two coins. Time counts rounds, and the goal is that the first candidate wins."""
    waiting, tails, heads, out = range(4)
    rules = Rules(*[4] * candidates)
    phases = rules.values
    contested = (phases != out).sum(axis=0) > 1
    for candidate, bias in product(range(candidates), (0.4, 0.5)):
        flips = (bias, {candidate: heads}), (1 - bias, {candidate: tails})
        rules.allow(contested & (phases[candidate] == waiting), *flips, time=0.0)
    beaten = (phases == out) | ((phases == tails) & (phases == heads).any(axis=0))
    rules.allow(contested & (phases != waiting).all(axis=0), (1.0, dict(enumerate(np.where(beaten, out, waiting)))))
    return rules.model(objective, goal=~contested & (phases[0] != out))


def repair(units=6, spares=300, objective="greatest chance"):
    """Three banks of units fail rarely, and one mechanic fits spares. The system stops when a bank has no unit left,
    or, which is the goal, when its mission of random length is over."""
    rules = Rules(*[units + 1] * 3, spares + 1, 2)
    broken, used, over = rules.values[:3], rules.values[3], rules.values[4] == 1
    running = (broken < units).all(axis=0) & ~over
    events = [(rate * (units - broken[bank]), {bank: broken[bank] + 1}) for bank, rate in enumerate((1e-3, 2e-3, 3e-3))]
    events.append((1e-4, {4: 1}))
    quiet = 1 - sum(chance for chance, _ in events)
    rules.allow(running, *events, (quiet, {}))
    for bank in range(3):
        fitted = 0.1, {bank: broken[bank] - 1, 3: used + 1}
        rules.allow(running & (broken[bank] > 0) & (used < spares), *events, fitted, (quiet - 0.1, {}))
    return rules.model(objective, goal=over)


def racetrack(side=64, objective="least time"):
    """Drive round a corner with potholes, on tyres that sometimes ignore the driver. The goal is the finish line.
    A crash is a dead end where the chance counts, and a fresh start where the time does."""
    top, width = 3, side // 2
    rules = Rules(side, side, 2 * top + 1, 2 * top + 1, 2)
    place, velocity = rules.values[:2], (rules.values[2:4] + top) % (2 * top + 1) - top
    wrecked, finished = rules.values[4] == 1, place[1] == side - 1
    road = np.random.default_rng(0).random((side, side)) > 0.15
    road[:-width, width:], road[:2, :2] = False, True
    road = np.pad(road, top)

    def drive(push):
        speed = np.clip(velocity + np.array(push)[:, None], -top, top)
        row, column = place + speed
        safe = road[row + top, np.minimum(column, side - 1) + top]
        after = np.where(safe, [row, column, *speed % (2 * top + 1)], 0)
        return {**dict(enumerate(after)), 4: ~safe & objective.endswith("chance")}

    coast = drive((0, 0))
    for push in product((-1, 0, 1), repeat=2):
        rules.allow(~wrecked & ~finished, (0.8, drive(push)), (0.2, coast))
    return rules.model(objective, goal=finished)


TUNED = {
    "shared coin 4 × 32, most time": shared_coin,
    "shared coin 5 × 10, greatest chance": partial(shared_coin, 5, 10, "greatest chance"),
    "back-off 6 × 5, least time": backoff,
    "back-off 8 × 5, greatest chance": partial(backoff, 8, 5, "greatest chance"),
    "token ring 16, most time": token_ring,
    "token ring 16, least chance": partial(token_ring, objective="least chance"),
}
# These show whether a solver's gains carry over, so no choice in it may rest on their timings.
HELD_OUT = {
    "pig 500, least time": pig,
    "pig 150 in 20 turns, greatest chance": partial(pig, 150, 20),
    "election 8, most time": election,
    "election 8, least chance": partial(election, objective="least chance"),
    "repair 6 × 300, greatest chance": repair,
    "repair 10 × 60, most time": partial(repair, 10, 60, "most time"),
    "racetrack 64, least time": racetrack,
    "racetrack 64, greatest chance": partial(racetrack, objective="greatest chance"),
}
