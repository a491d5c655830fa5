"""How sure a mean over seeds is. Every array here has the seeds along its last axis."""

import math
from itertools import count

import numpy as np

from bellmark._util.arrays import Flags, Floats

CONFIDENCE = 0.95
_FEWEST_SEEDS = 6  # with fewer, even winning on every seed is not rare: 2 / 2^5 is over 5%
_UPPER = (1 + CONFIDENCE) / 2
_MOST_FLIPS, _MOST_FLIPPED = 2**14, 2**24


def mean(values: Floats) -> Floats:
    """Exactly the common value where all seeds agree, which a sum's rounding would blur."""
    return np.asarray(np.clip(values.mean(axis=-1), values.min(axis=-1), values.max(axis=-1)))


def interval(values: Floats, least: Floats | float = np.inf, most: Floats | float = -np.inf) -> tuple[Floats, Floats]:
    """For the mean. `least` and `most` are scores that a further seed is known to be capable of.

    Student's interval alone is too short on the side of a long tail, and has no width where a few seeds happen to
    agree. So each end is the furthest of Student's, its correction for skew, and Gaffke's bound.
    """
    from scipy.special import stdtrit

    seeds, middle = values.shape[-1], mean(values)
    if seeds < 2:
        return middle + np.nan, middle + np.nan
    deviations = values - middle[..., None]
    spread = np.sqrt((deviations**2).mean(axis=-1))
    unit = np.where(spread > 0, spread, 1.0)
    deviations /= unit[..., None]
    skew = (deviations**2 * deviations).mean(axis=-1) * math.sqrt(seeds * (seeds - 1)) / max(seeds - 2, 1)
    student = float(stdtrit(seeds - 1, _UPPER))

    def reach(skew: Floats, near: Floats, far: Floats) -> Floats:
        errors = np.maximum(student, _for_skew(student, skew / (6 * math.sqrt(seeds))))
        bounded = _gaffke(seeds, near / unit, far / unit, spread / unit) * unit
        return np.asarray(np.maximum(errors * spread / math.sqrt(seeds - 1), bounded))

    below, above = middle - np.minimum(values.min(axis=-1), least), np.maximum(values.max(axis=-1), most) - middle
    return middle - reach(-skew, above, below), middle + reach(skew, below, above)


def _for_skew(quantile: float, bend: Floats) -> Floats:
    """How many standard errors the mean may lie above the sample's, by Hall's (1992) cubic transformation."""
    root = np.cbrt(1 - 6 * bend * (quantile + bend))
    return np.asarray(3 * (quantile + bend) / (root**2 + root + 1))  # (1 − root) / (2 × bend), also at a bend of 0


def _gaffke(seeds: int, below: Floats, above: Floats, spread: Floats) -> Floats:
    """How far the mean may lie above the sample's, if scores reach at most that far `below` and `above` it.

    Gaffke's (2005) bound is a quantile of the Bayesian bootstrap with one more seed at the top. A beta distribution
    with the same two moments stands in for resampling, which for two-valued scores is exactly Clopper and Pearson's.
    """
    from scipy.special import betaincinv

    with np.errstate(all="ignore"):  # NaN where there is no room above
        width, lift = below + above, above / (seeds + 1)
        centre = (below + lift) / width
        variance = seeds * (spread**2 / (seeds + 1) + lift**2) / (seeds + 2) / width**2
        size = centre * (1 - centre) / variance - 1
        return np.nan_to_num(betaincinv(centre * size, (1 - centre) * size, _UPPER) * width - below)


def told_apart(values: Floats) -> Flags:
    """For each two rows, whether one is ahead of the other by more than luck explains.

    Holm's method shares the level among all pairs, or a large grid would always show a winner by luck.
    """
    rows, seeds = values.shape
    apart = np.zeros((rows, rows), np.bool_)
    if seeds >= _FEWEST_SEEDS and rows > 1:
        flips = _flips(seeds, min(_MOST_FLIPS, _MOST_FLIPPED // max(seeds, rows**2 // 2)))
        flipped = (values - values[0]) @ flips.T
        chances = np.concatenate(
            [_chances(values[row], values[row + 1 :], flipped[row + 1 :] - flipped[row]) for row in range(rows - 1)]
        )
        ordered = np.append(np.sort(chances), np.inf)
        too_likely = ordered * np.maximum(np.arange(len(chances), -1, -1), 1) > 1 - CONFIDENCE
        apart[np.triu_indices(rows, 1)] = chances < ordered[too_likely.argmax()]
    return apart | apart.T


def fewest_seeds(rows: int) -> int:
    """With fewer, no two of that many rows can be told apart, however large their difference."""
    return next(n for n in count(_FEWEST_SEEDS) if rows * (rows - 1) / math.comb(2 * n, n) <= 1 - CONFIDENCE)


def _flips(seeds: int, most: int) -> Floats:
    """Rows of signs, the first all 1: every pattern up to its negative if there are few enough, and else a sample."""
    if seeds <= most.bit_length():
        return np.asarray(1.0 - 2 * (np.arange(2 ** (seeds - 1))[:, None] >> np.arange(seeds) & 1))
    return np.vstack([np.ones(seeds), np.random.default_rng(0).choice([-1.0, 1.0], (most, seeds))])


def _chances(own: Floats, others: Floats, sums: Floats) -> Floats:
    """The p-values of Fisher's test, which swaps two agents' scores seed by seed. `sums` are the swapped differences.

    It is exact for scores of any shape, but its least p-value can be too large for a level that many pairs share.
    There Student's test takes over, down to the chance that all of one agent's scores beat all of the other's.
    """
    from scipy.special import comb, stdtr

    seeds, differences = len(own), others - own
    rounding = 1e-12 * np.abs(own).max()
    wins, losses = (np.count_nonzero(sign * differences > rounding, axis=1) for sign in (1, -1))
    sums = np.abs(sums)
    as_far = np.count_nonzero(sums >= sums[:, :1] * (1 - 1e-9) - seeds * rounding, axis=1)
    one_sided = wins * losses == 0
    chances = np.where(one_sided, np.minimum(2.0 ** (1 - wins - losses), 1), as_far / sums.shape[1])
    least = np.where(one_sided, chances <= 1 - CONFIDENCE, as_far == 1)
    with np.errstate(divide="ignore"):
        statistic = sums[least, 0] / differences[least].std(axis=1, ddof=1) / math.sqrt(seeds)
    student = np.maximum(2 * stdtr(seeds - 1, -statistic), 2 / comb(2 * seeds, seeds))
    chances[least] = np.minimum(chances[least], student)
    return np.asarray(chances)
