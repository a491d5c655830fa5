"""Refusals, and the checks of single arguments that every layer shares."""

from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Integral, Real

# What other libraries and the textbooks call things, beside our names for them.
_OUR_NAMES = {
    theirs: ours
    for ours, others in {
        "rng": "seed random_state random_seed",
        "seed": "rng",
        "gamma": "discount discount_factor beta",
        "tol": "epsilon eps theta",
        "steps": "total_timesteps n_steps n_iter episodes",
        "episodes": "n_episodes num_episodes n_eval_episodes",
        "workers": "n_jobs",
        "learning_rate": "alpha lr step_size",
        "trace_decay": "lambda lambda_ lam",
        "epsilon": "exploration_fraction exploration_initial_eps exploration_final_eps",
        "hidden": "policy_kwargs net_arch",
        "value-iteration": "vi",
        "policy-iteration": "pi",
        "modified-policy-iteration": "mpi",
    }.items()
    for theirs in others.split()
}


class BellmarkError(ValueError):
    """Raised for whatever Bellmark refuses. The message names the place, the value and the remedy.

    Examples
    --------
    >>> try:
    ...     bm.world("clif")
    ... except bm.BellmarkError as error:
    ...     print(error)
    There is no world 'clif'. Did you mean 'cliff'?
    """


class UnprovenError(BellmarkError):
    """Raised when the accuracy that was asked for, as `tol`, cannot be proved.

    Attributes
    ----------
    error_bound : float
        The accuracy that could be proved.

    Examples
    --------
    >>> try:
    ...     bm.solve(bm.world("lecture"), tol=1e-30)
    ... except bm.UnprovenError as error:
    ...     print(error.error_bound < 1e-9)
    True
    """

    def __init__(self, message: str, error_bound: float = float("inf")) -> None:
        super().__init__(message)
        self.error_bound = error_bound


class DivergenceError(BellmarkError):
    """Raised when a learner's values grow far beyond anything that its rewards allow.

    Function approximation, bootstrapping and off-policy learning can together diverge, and so can linear features or
    accumulating traces with too large a learning rate.

    References
    ----------
    Sutton and Barto, Reinforcement Learning, 2018, section 11.3.

    Examples
    --------
    >>> agent = bm.TD(learning_rate=1, trace_decay=1, traces="accumulating")
    >>> try:
    ...     run = bm.learn(bm.world("random-walk", size=19), agent, steps=100_000, rng=0)
    ... except bm.DivergenceError:
    ...     print("diverged")
    diverged
    """


class CallError(BellmarkError, TypeError):
    """Arguments that do not fit a function's parameters."""


class AbsentError(BellmarkError, AttributeError):
    """A part that only another kind of run has."""


class NoActionError(BellmarkError, KeyError):
    """A state that a policy does not hold. A mapping has to raise a KeyError for it."""

    __str__ = BellmarkError.__str__  # a KeyError would put the message in quotes


def whole_number(name: str, value: object, least: int = 0) -> int:
    """Return `value` as an int, or refuse it. A float such as 1e6 is welcome."""
    if isinstance(value, Real) and not isinstance(value, Integral) and float(value).is_integer():
        value = int(float(value))
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise BellmarkError(f"{name} is {value!r:.60}. Give a whole number of at least {least}.")
    return int(value)


def nearest(word: object, known: Iterable[str]) -> str | None:
    """The known name that `word` most likely stands for. A number is no slip for another that looks like it."""
    text, names = str(word).casefold(), {str(name).casefold(): name for name in known}
    if text not in names and _OUR_NAMES.get(text) in names:
        return _OUR_NAMES[text]
    close = [] if text.isdigit() else get_close_matches(text, names, n=1, cutoff=0.7)
    return names[close[0]] if close else None


def suggestion(word: object, known: Iterable[str]) -> str:
    """The remedy for an unknown name: the nearest known one, or else a few of them."""
    names = list(known)
    if close := nearest(word, names):
        return f"Did you mean {close!r}?"
    return f"Choose from {', '.join(map(repr, names[:12]))}{', …' if len(names) > 12 else '.'}"
