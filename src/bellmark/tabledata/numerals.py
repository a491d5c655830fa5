"""Numbers as people write them: 0.25, 0,25, 25%, 1/4, $1,200.50 or (30). All work is on whole columns of Arrow text."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bellmark._util.arrays import Flags, Floats

_SAME_CHARACTER = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "\u2212\u2013\u2012\u2010\u2011\u2044\u00a0\u202f\u2009'\u2019", "-----/     "
)
_CURRENCIES = "$€£¥₹"
_CURRENCY = f"(?: ?[{_CURRENCIES}] ?)?"
_SCIENTIFIC = r"^-?\d+[.,]\d+[eE][-+]?\d{1,4}$"


class Readings(NamedTuple):
    """What each text means if the decimal mark is a point, and if it is a comma. NaN where it is then no number."""

    point: Floats
    comma: Floats
    marks: set[str]  # the decimal marks that some text proves, and `1.000` if one proves that points group digits


def readings(texts: Any) -> Readings:
    texts = pc.utf8_trim_whitespace(texts)
    if (odd := _matching(texts, f"'|[^[:ascii:]{_CURRENCIES}]")).any():
        usual = [text.translate(_SAME_CHARACTER).strip() for text in texts.filter(odd).to_pylist()]
        texts = _replaced(texts, odd, pa.array(usual, texts.type))
    # Accountants write nothing as a dash beside the currency, and a loss as (30) or 30-.
    nothing = _matching(texts, f"^([{_CURRENCIES}] *-|- *[{_CURRENCIES}])$")
    negative = _matching(texts, r"^(\([^-+()]+\)|[^-+()]+-)$")
    texts = _replaced(texts, negative, pc.ascii_trim(texts.filter(negative), "()- "))
    fraction = _matching(texts, "/")
    parts = pc.split_pattern(texts.filter(fraction), "/", max_splits=1)
    above, below = (pc.ascii_trim_whitespace(pc.list_element(parts, part)) for part in (0, 1))
    numbers = _amounts(_replaced(texts, fraction, above))
    with np.errstate(all="ignore"):  # what comes of 1/0 is not finite, which the caller refuses
        numbers[:, fraction] /= _amounts(below)
    numbers[:, negative] *= -1
    numbers[:, nothing] = 0
    point, comma = numbers
    only_point, only_comma = np.isnan(comma) & ~np.isnan(point), np.isnan(point) & ~np.isnan(comma)
    proofs = {".": only_point, ",": only_comma, "1.000": _matching(texts.filter(only_comma), r"\.")}
    return Readings(point, comma, {mark for mark, cells in proofs.items() if cells.any()})


def _amounts(texts: Any) -> Floats:
    """A row for each decimal mark. Nobody groups digits before an exponent, so there either mark will do."""
    amounts = np.full((2, len(texts)), np.nan)
    scientific = _matching(texts, _SCIENTIFIC)
    amounts[:, scientific] = _floats(texts.filter(scientific), "")
    for row, (mark, group) in enumerate([(".", ","), (",", ".")]):
        digits = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{group} ]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+"
        pattern = rf"^{_CURRENCY}[-+]? ?{_CURRENCY}(?:{digits})(?:[eE][-+]?\d{{1,4}}| ?%)?{_CURRENCY}$"
        fits = _matching(texts, pattern) & ~scientific
        amounts[row, fits] = _floats(texts.filter(fits), f"{group} +{_CURRENCIES}")
    return amounts


def _floats(texts: Any, ornaments: str) -> Floats:
    present = bytes(texts.buffers()[2] or b"")
    # An exponent rounds only once, so that 7% is the very float 0.07.
    for old, new in (*((ornament, "") for ornament in ornaments), (",", "."), ("%", "e-2")):
        if old.encode() in present:
            texts = pc.replace_substring(texts, old, new)
    return np.asarray(pc.cast(texts, pa.float64()))


def _matching(texts: Any, pattern: str) -> Flags:
    return np.asarray(pc.match_substring_regex(texts, pattern))


def _replaced(texts: Any, where: Flags, replacements: Any) -> Any:
    return pc.replace_with_mask(texts, pa.array(where), replacements) if where.any() else texts
