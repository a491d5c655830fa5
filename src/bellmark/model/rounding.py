"""Which sums of probabilities miss 1 by no more than the rounding of their digits.

The digits are told from the numbers themselves, so that a file, a frame and an array get the same verdict.
"""

import numpy as np

from bellmark._util.arrays import SINGLE_EPS, Flags, Floats, Indices, offsets

_FEWEST_DIGITS = 3  # 0.3 three times is a missing outcome sooner than a third
_MOST_ROUNDING = 0.005  # however many outcomes there are


def beyond_rounding(probability: Floats, counts: Indices, sums: Floats) -> Flags:
    """Which pairs have a sum that is really wrong. Each owns a run of `counts` probabilities."""
    excess = np.abs(sums - 1)
    # Numbers may have been computed in single precision, but a lone one that is short of 1 was not normalised at all.
    wrong: Flags = excess > np.where((counts > 1) | (sums > 1), 4 + np.sqrt(counts), 0.75) * SINGLE_EPS
    if not wrong.any():
        return wrong
    chances, counts, excess = probability[np.repeat(wrong, counts)], counts[wrong], excess[wrong]
    starts = offsets(counts)[:-1]

    # Trailing zeros are lost, so a pair is taken to have as many places, or significant digits, as its longest number.
    zeros = np.floor(-np.log10(np.where(chances > 0, chances, 1.0)) - 1e-6).clip(0).astype(np.int16)
    places = _places(chances)
    most_places = np.repeat(np.maximum.reduceat(places, starts).clip(_FEWEST_DIGITS), counts)
    most_digits = np.repeat(np.maximum.reduceat(places - zeros, starts), counts)
    kept = np.where(most_digits < _FEWEST_DIGITS, most_places, np.minimum(most_places, most_digits + zeros))
    slack = (0.5 * 0.1 ** np.arange(kept.max() + 1))[kept]

    def explained(slack: Floats) -> Flags:
        # Halves are rounded up, so only a sum above 1 can use all of its slack: 0.5 + 0.499 lacks an outcome.
        room = np.add.reduceat(slack, starts) * np.where(sums[wrong] > 1, 1.01, 0.99)
        return np.asarray(excess <= np.minimum(room, _MOST_ROUNDING))

    # The 0.7 beside a 0.099 is exact, unless another pair shows that the table was rounded.
    wrong[wrong] = ~explained(slack) if explained(slack * (places >= kept - 1)).any() else True
    return wrong


def _places(chances: Floats) -> Indices:
    """The fewest decimal places that give each number, to single precision."""
    places = np.zeros(len(chances), np.int16)
    longer = np.ones(len(chances), np.bool_)
    for place in range(16):
        longer &= np.abs(chances.round(place) - chances) > chances * (SINGLE_EPS / 2)
        if not longer.any():
            break
        places += longer
    return places
