"""`bm.solve` with its defaults, proof included, beside the fastest setting of QuantEcon and Storm."""

import signal
from contextlib import suppress
from functools import partial
from itertools import product
from statistics import geometric_mean
from time import perf_counter

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

import bellmark as bm
from benchmarks import protocols, workloads
from benchmarks.solver_peers import quantecon_settings, storm_settings, storm_sound
from benchmarks.timing import best_time, duration, header, row, target, within

# A peer that stops early still counts, unless it is a thousand times further off than was asked.
FORGIVEN_ERROR = 1e-3
PEER_LIMIT = 40  # seconds
NAMED = ("value-iteration", "policy-iteration", "modified-policy-iteration")


def true_values(pairs, gamma, guess):
    """The optimum by SciPy alone: policy iteration from `guess`, with residuals in long doubles."""
    states, _, matrix, rewards = pairs
    size = matrix.shape[1]
    values = np.append(guess, np.zeros(size - len(guess))).astype(np.longdouble)
    live = np.flatnonzero(np.isfinite(guess))
    starts, precise = np.searchsorted(states, np.arange(size)), matrix.astype(np.longdouble)
    precise.data /= np.repeat(precise.sum(axis=1), np.diff(precise.indptr))
    for _ in range(2):
        q = rewards + gamma * (precise @ values)
        best = np.maximum.reduceat(q, starts)
        residual = (best[live] - values[live]).astype(float)
        attaining = np.flatnonzero(q == best[states])
        moves = gamma * matrix[attaining[np.unique(states[attaining], return_index=True)[1]][live]][:, live]
        if moves.nnz <= 4 * size:
            values[live] += splu((sparse.eye_array(len(live)) - moves).tocsc()).solve(residual)
        else:
            correction = residual
            for _ in range(int(4 / (1 - gamma))):
                correction = residual + moves @ correction
            values[live] += correction
    return values[: len(guess)].astype(float)


def error(values, truth):
    values = (values() if callable(values) else values)[: len(truth)]
    finite = np.isfinite(truth)
    return float(np.abs(values[finite] - truth[finite]).max())


def fastest_peer(pairs, gamma, truth, patience):
    """A setting is cut off once it is slower than the best so far. If all are, they get longer."""

    def attempt(solve, limit):
        # The default action of the alarm ends the process, even inside a peer's C++.
        signal.setitimer(signal.ITIMER_REAL, limit)
        first, values = best_time(solve, most=1)
        signal.setitimer(signal.ITIMER_REAL, 0)
        return min(first, best_time(solve, budget=0.7)[0]) if first < 2 else first, error(values, truth)

    settings, best = storm_settings(pairs, gamma) | quantecon_settings(pairs, gamma), (np.inf, np.nan, "none")
    for limit in (patience, 4 * patience, 16 * patience):
        for name, solve in settings.items():
            result = within(600, partial(attempt, solve, min(limit, 0.05 + 1.1 * best[0])))
            if result and result[1] <= FORGIVEN_ERROR:
                best = min(best, (*result, name))
        if best[0] < np.inf:
            return best
    return limit, np.nan, "none right within"


def compare(title, models):
    header(title, "Model", "Bellmark", "Bound", "True error", "Fastest peer", "Its time", "Its error", "Ratio")
    ratios = []
    for name, build in models.items():
        mdp = build()
        bm.solve(mdp)
        seconds, solution = best_time(partial(bm.solve, mdp), budget=1.5)
        pairs = workloads.as_pairs(mdp)
        truth = true_values(pairs, mdp.gamma, solution.values)
        ours = error(solution.values, truth)
        assert ours <= solution.error_bound, f"{name}: the error {ours} is outside the bound {solution.error_bound}"
        peer_seconds, peer_error, peer = fastest_peer(pairs, mdp.gamma, truth, 0.1 + 32 * seconds)
        ratios.append(peer_seconds / seconds)
        errors = (f"{value:.0e}" for value in (solution.error_bound, ours))
        row(name, duration(seconds), *errors, peer, duration(peer_seconds), f"{peer_error:.0e}", f"{ratios[-1]:.1f}×")
    return ratios


def lead(title, models):
    ratios = compare(title, models)
    least, mean = min(ratios), geometric_mean(ratios)
    return target(f"least {least:.1f}× (target 2×), geometric mean {mean:.1f}× (target 5×)", least >= 2 and mean >= 5)


def standard():
    return lead("Solving", workloads.STANDARD)


def shuffled():
    return lead("Solving with the states shuffled", workloads.SHUFFLED)


def others():
    least = min(compare("Solving other families", workloads.OTHERS))
    return target(f"least {least:.1f}× (target 1×)", least >= 1)


def race(title, models):
    """Beside Storm's sound mode, whose answer has to agree to the relative error of 1e-6 that it proves."""
    header(title, "Model", "States", "Bellmark", "Bound", "Storm sound", "Ratio")
    ratios = []
    for name, build in models.items():
        mdp = build()
        bm.solve(mdp)
        seconds, solution = best_time(partial(bm.solve, mdp))
        solve, begun = storm_sound(workloads.as_pairs(mdp), name.rpartition(", ")[2]), perf_counter()
        result = within(PEER_LIMIT, partial(time_and_value, solve))
        assert result or perf_counter() - begun >= PEER_LIMIT, f"{name}: Storm failed"
        peer_seconds, value = result or (PEER_LIMIT, solution.start_value)
        assert abs(value - solution.start_value) <= solution.error_bound + 2e-6 * abs(value), (
            f"{name}: Storm has {value}"
        )
        ratios.append(peer_seconds / seconds)
        over = "" if result else "over "
        cells = duration(seconds), f"{solution.error_bound:.0e}", over + duration(peer_seconds)
        row(name, f"{len(mdp.states):,}", *cells, f"{over}{ratios[-1]:.1f}×")
    least, mean = min(ratios), geometric_mean(ratios)
    return target(f"least {least:.1f}× (target 1×), geometric mean {mean:.1f}× (target 2×)", least >= 1 and mean >= 2)


def time_and_value(solve):
    seconds, value = best_time(solve)
    return seconds, value()


def tuned_protocols():
    return race("Solving protocols", protocols.TUNED)


def held_out_protocols():
    return race("Solving held-out protocols", protocols.HELD_OUT)


def methods():
    """A method by name is cut off once it has taken as long as the automatic one."""
    header("Solving by the automatic choice and by name", "Model", "Route", "Its time", "Best by name", "Ratio")
    small = {name: partial(bm.world, name) for name in ("lecture", "gambler", "car-rental", "cat-and-mouse")}
    families = small | workloads.STANDARD | workloads.OTHERS | workloads.FURTHER | protocols.TUNED | protocols.HELD_OUT
    worst = 0.0
    for name, build in families.items():
        mdp = build()
        bm.solve(mdp)
        seconds, solution = best_time(partial(bm.solve, mdp), budget=0.5)
        named, method = min((time_by_name(mdp, method, seconds), method) for method in NAMED)
        worst = max(worst, seconds / named)
        cells = (f"{method}, {duration(named)}", f"{seconds / named:.1f}×") if named < seconds else ("none faster", "")
        row(name, solution.method, duration(seconds), *cells)
    return target(f"at most {worst:.1f}× as long as the best method by name (target 2×)", worst <= 2)


def time_by_name(mdp, method, limit):
    def stop_if_late(*_):
        if perf_counter() > begun + limit:
            raise TimeoutError

    times = []
    for _ in range(3):  # the first may have to compile
        begun = perf_counter()
        with suppress(TimeoutError, bm.UnprovenError):
            bm.solve(mdp, method=method, progress=stop_if_late)
            times.append(perf_counter() - begun)
    return min(times, default=np.inf)


def lakes():
    header("Solving frozen lakes of 316×316 at γ 1", "Holes", "Slip", "Time", "Bound")
    bm.solve(workloads.lake(50, 0.1, 0.2))
    slowest = 0.0
    for holes, slip in product((0.02, 0.05, 0.1, 0.2), (0.2, 2 / 3)):
        seconds, solution = best_time(partial(bm.solve, workloads.lake(316, holes, slip)))
        slowest = max(slowest, seconds)
        row(f"{holes:.0%}", f"{slip:.2g}", duration(seconds), f"{solution.error_bound:.0e}")
    return target(f"all are proved, in at most {duration(slowest)} (target 10 s)", slowest <= 10)
