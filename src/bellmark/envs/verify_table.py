"""Whether an environment really steps as its table says. All checks run on a copy."""

import random
from collections import ChainMap, Counter
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from gymnasium import wrappers

from bellmark._util.env_copies import copied, uncopyable
from bellmark.envs.wrappers import Environment, layers
from bellmark.errors import BellmarkError

Outcome = tuple[float, int, float, bool]  # probability, next state, reward, terminated
TransitionTable = dict[int, dict[int, list[Outcome]]]

_FORCED_STEPS = 20_000
_FREE_STEPS = 3_000
_RESETS = 300
# These change no transition, but would draw, write files or cut a trial short.
_TRANSPARENT_WRAPPERS = (
    wrappers.Autoreset,
    wrappers.HumanRendering,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    wrappers.RecordVideo,
    wrappers.RenderCollection,
    wrappers.TimeLimit,
)


class UnusableTableError(BellmarkError):
    """An environment has no table that describes its steps. It can still be stepped."""


def unusable(env: Environment, fault: str) -> UnusableTableError:
    name = env.unwrapped.spec.id if env.unwrapped.spec else type(env.unwrapped).__name__
    return UnusableTableError(
        f"{name} {fault}. An exact model needs a table that describes every step: use an environment that has one, "
        "without wrappers or settings that change the steps, or build the model with MDP.from_function. "
        "To learn on it, no model is needed."
    )


def is_transparent(env: Environment) -> bool:
    """Whether its wrappers are all known to leave its steps as they are."""
    return all(type(wrapper) in _TRANSPARENT_WRAPPERS for wrapper in layers(env)[:-1])


def check_steps(env: Environment, table: TransitionTable) -> tuple[dict[int, float], bool]:
    """Check `env` against `table`. Returns the start distribution, and whether it is only an estimate."""
    # This one depends on a hidden coin, which may be too rare for any number of trials.
    if getattr(env.unwrapped, "fickle_passenger", False) and getattr(env.unwrapped, "fickle_probability", 1) > 0:
        raise unusable(env, "has a fickle passenger, whose changes of mind contradict its table")
    try:
        with _private_copy(env) as copy:
            copy.reset(seed=0)
            start, estimated = _start(copy, table)
            _check_random_steps(copy, table)
            _force_outcomes(copy, table, list(start))
    except BellmarkError:
        raise
    except Exception as error:
        raise unusable(env, f"failed while its steps were compared with its table: {error!r}") from error
    return start, estimated


@contextmanager
def _private_copy(env: Environment) -> Iterator[Environment]:
    """The table is too large to copy. What cannot be copied is shared too, which a short trial can afford."""
    table = env.unwrapped.P  # type: ignore[attr-defined]
    fixed = [part for layer in layers(env) for part in uncopyable(layer, table, *layers(env)).values()]
    copy = copied(env, [table, *fixed], _TRANSPARENT_WRAPPERS)
    vars(copy.unwrapped)["render_mode"] = None
    # Hand-written environments often draw from the global generators.
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        yield copy
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


def _start(env: Environment, table: TransitionTable) -> tuple[dict[int, float], bool]:
    published = getattr(env.unwrapped, "initial_state_distrib", getattr(env.unwrapped, "isd", None))
    seen = Counter(env.reset()[0] for _ in range(_RESETS))
    if published is None:
        start = {state: seen[state] / _RESETS for state in table if state in seen}
    else:
        start = {state: float(chance) for state, chance in zip(table, published, strict=True) if chance}
    for state, times in seen.items():
        chance = start.get(state, 0.0)
        if not chance or _far_off(times - _RESETS * chance, _RESETS * chance * (1 - chance)):
            raise unusable(env, f"contradicts its table: {times} of {_RESETS} resets gave state {state}")
    return start, published is None and len(start) > 1


def _check_random_steps(env: Environment, table: TransitionTable) -> None:
    """Play at random, which shows what depends on the past, and outcomes that come more often than stated."""
    rng = random.Random(0)
    state, _ = env.reset()
    # Pooled by an outcome's rank in its list: how much more often it came than expected, and the variance of that.
    excess, variance = np.zeros((2, max(len(outcomes) for choices in table.values() for outcomes in choices.values())))
    for _ in range(_FREE_STEPS):
        action = rng.choice(list(table[state]))
        outcomes = table[state][action]
        rank, truncated = _step(env, table, state, action)
        chances = np.array([outcome[0] for outcome in outcomes])
        variance[: len(outcomes)] += chances * (1 - chances)
        excess[: len(outcomes)] -= chances
        excess[rank] += 1
        state = env.reset()[0] if outcomes[rank][3] or truncated else outcomes[rank][1]
    if any(map(_far_off, excess, variance, strict=True)):
        raise unusable(env, "steps with other probabilities than those in its table")


def _force_outcomes(env: Environment, table: TransitionTable, starts: list[int]) -> None:
    """Make each reachable outcome happen, since random play may never meet the one reward that a wrapper alters.

    This needs the toy-text convention of keeping the state in `s` and drawing the outcome from `P`.
    """
    inner = vars(env.unwrapped)
    if not all(env.reset()[0] == inner.get("s") for _ in range(10)):
        return
    queue, queued, cases = list(starts), set(starts), []
    for state in queue:
        for action, outcomes in table[state].items():
            cases += [(state, action, outcome) for outcome in outcomes]
            reached = {outcome[1] for outcome in outcomes if not outcome[3]} - queued
            queued |= reached
            queue += reached
    if len(cases) > _FORCED_STEPS:
        random.Random(0).shuffle(cases)
        frequency = Counter(outcome[2:] for _, _, outcome in cases)
        cases.sort(key=lambda case: frequency[case[2][2:]])  # rare rewards and endings first
    for state, action, outcome in cases[:_FORCED_STEPS]:
        env.reset()
        inner["s"], inner["P"] = state, ChainMap({state: {**table[state], action: [(1.0, *outcome[1:])]}}, table)
        _step(env, table, state, action)
        inner["P"] = table


def _step(env: Environment, table: TransitionTable, state: int, action: int) -> tuple[int, bool]:
    """Take one step. Returns the rank of its outcome in the table, and whether the episode was cut short."""
    reached, reward, terminated, truncated, _ = env.step(action)
    outcomes = table[state][action]
    for rank, (_, next_state, paid, ends) in enumerate(outcomes):
        # Rewards may pass through single precision.
        if reached == next_state and bool(terminated) == ends and abs(float(reward) - paid) <= 1e-7 * abs(paid):
            return rank, truncated
    raise unusable(
        env,
        f"contradicts its table: in state {state}, action {action} gave (next state, reward, terminated) = "
        f"({reached}, {float(reward):g}, {bool(terminated)}), and the table has {[row[1:] for row in outcomes[:4]]}",
    )


def _far_off(excess: float, variance: float) -> bool:
    """Whether a count is further from its mean than chance explains: by Bernstein's bound, once in 10⁹ or less."""
    return bool(excess**2 > 44 * (variance + abs(excess) / 3))
