"""Labels that may be typos for others: `RUN` or `run.` for `run`, and `brokn` for `broken`."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bellmark._util.arrays import Flags, Indices, offsets
from bellmark.labels import Labels
from bellmark.tabledata.numbering import new_numbering
from bellmark.tabledata.titles import words

_NO_DIGITS = str.maketrans("", "", "0123456789")
_ORNAMENTS = re.compile(r"[\s_\"]|-(?=[^\W\d])|^[.*]+|[.,;:!?*]+$")
_THOUSANDS = re.compile(r"(?<=\d)[,\s]+(?=\d{3}\b)")
_SAMPLE = 1000
# Ordinary names of endings, which may well be a letter away from another state: won and worn, or sold and old.
_ENDING = re.compile(
    r"goal|end|done|exit|out|over|stop|quit|win|won|los[est]|draw|tie|dead|died|fail(ed)?|sold|paid|cured|fired"
    r"|gone|left|hole|pit|trap|sink|bust|ruin"
)


class Typo(NamedTuple):
    """Two positions among the labels."""

    written: int
    meant: int
    same_letters: bool  # they differ only in case, spacing or punctuation


class Stems:
    """Labels without their digits. Another number is never a typo, and a million labels mostly have a few stems."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts, seen = texts, new_numbering()
        stems = "\0".join(texts).translate(_NO_DIGITS).split("\0")
        if len(stems) != len(texts):
            stems = [text.translate(_NO_DIGITS) for text in texts]
        self.of_label: Indices = np.fromiter(map(seen.__getitem__, stems), np.int32, len(texts))
        self.stems = list(seen)

    def having(self, labels: Flags) -> Flags:
        """Which stems these labels have."""
        return np.bincount(self.of_label[labels], minlength=len(self.stems)) > 0

    def near_duplicates(self) -> Iterator[Typo]:
        """Labels that have the same letters as an earlier one."""
        firsts: dict[str, int] = {}
        for stem, key in self._keys.items():
            if firsts.setdefault(key, stem) != stem:
                yield from self._labelled(stem, firsts[key], same_letters=True)

    def typos(self, doubtful: Flags, sound: Flags, *, misspelt: bool = True) -> Iterator[Typo]:
        """Labels with a `doubtful` stem that are close to a label with a `sound` one: same letters, or `misspelt`."""
        variants = _variants if misspelt else lambda key: {key}
        suspects = [stem for stem in self._keys if doubtful[stem]]
        index = defaultdict(list)
        for stem, key in self._keys.items() if suspects else ():
            for variant in variants(key) if sound[stem] else ():
                index[variant].append(stem)
        for stem in suspects:
            key = self._keys[stem]
            near = sorted({other for variant in variants(key) for other in index.get(variant, ())} - {stem})
            for other in near:
                if self._keys[other] == key:
                    yield from self._labelled(stem, other, same_letters=True)
            near = [other for other in near if _one_edit(key, self._keys[other])]
            # One that is close to several is the next of a series, such as statea, stateb and statec.
            if len({self._keys[other] for other in near}) == 1 and _misspelt(self.stems[stem], self.stems[near[0]]):
                yield from self._labelled(stem, near[0], same_letters=False)

    @cached_property
    def _keys(self) -> dict[int, str]:
        """The letters of each stem that has some and is no code, or else the marks that stand among its numbers."""
        alphabet = _code_alphabet(self.stems[:: len(self.stems) // _SAMPLE + 1])
        keys = {
            stem: _ORNAMENTS.sub("", unicodedata.normalize("NFKC", text).casefold().strip())
            for stem, text in enumerate(self.stems)
            if not alphabet.issuperset(text)
        }
        example = np.empty(len(self.stems), np.int64)
        example[self.of_label] = np.arange(len(self.texts))
        return {stem: key for stem, key in keys.items() if any(map(str.isalpha, key))} | {
            stem: re.sub(r"^[,\s]*$|\s", "", text)
            for stem, (text, at) in enumerate(zip(self.stems, example.tolist(), strict=True))
            if text != self.texts[at] and not any(map(str.isalpha, text))
        }

    @cached_property
    def _grouped(self) -> tuple[Indices, Indices]:
        return np.argsort(self.of_label, kind="stable"), offsets(np.bincount(self.of_label))

    def _labelled(self, written: int, meant: int, *, same_letters: bool) -> Iterator[Typo]:
        """The labels of two stems that have the same numbers in them."""
        order, starts = self._grouped
        groups = (order[starts[stem] : starts[stem + 1]].tolist() for stem in (written, meant))
        ours, theirs = (
            {tuple(re.findall(r"\d+", _THOUSANDS.sub("", self.texts[at]))): at for at in group} for group in groups
        )
        return (Typo(at, theirs[numbers], same_letters) for numbers, at in ours.items() if numbers in theirs)


def near_duplicate_labels(labels: Labels) -> list[str]:
    """A note on the first two labels that are nearly the same, if there are such."""
    if str not in set(map(type, labels)) or not (typo := next(Stems(labels.texts()).near_duplicates(), None)):
        return []
    first, later = labels[typo.meant], labels[typo.written]
    return [f"The {labels.kind}s {first!r} and {later!r} look alike, but count as different ones."]


def _code_alphabet(texts: Sequence[str]) -> set[str]:
    """The few characters in which most labels are spelt, if there are such. On a board, every mark counts."""
    uses = Counter(character for text in texts for character in set(text))
    alphabet = {character for character, used in uses.items() if 2 * used > len(texts)}
    return alphabet if sum(map(alphabet.issuperset, texts)) > max(len(texts) / 2, len(alphabet)) else set()


def _variants(key: str) -> set[str]:
    """Two keys that are one edit apart have one of these in common, as in the symmetric-delete method."""
    return {key, "".join(sorted(key)), *(key[:at] + key[at + 1 :] for at in range(min(len(key), 60)))}


def _one_edit(key: str, other: str) -> bool:
    """Given a variant in common: whether a letter was added, dropped or changed, or two changed places."""
    changed = [pair for pair in zip(key, other, strict=False) if pair[0] != pair[1]]
    return len(key) != len(other) or len(changed) == 1 or (len(changed) == 2 and changed[0] == changed[1][::-1])


def _misspelt(written: str, meant: str) -> bool:
    """Whether the edit is in a word, and not in an initial, a Roman numeral or a code such as LAX."""
    ours, theirs = (set(words(text)) for text in (written, meant))
    word, right = (max(sorted(own), key=len, default="") for own in (ours - theirs, theirs - ours))
    if len(right) < 3 or (len(right) == 3 and right.isupper()) or set(right + word) <= set("IVX"):
        return False
    word, right = word.casefold(), right.casefold()
    # A short word with another first letter is another word. So is any in a script without letters.
    return right.islower() and (len(right) > 4 or word[:1] == right[0]) and not _ENDING.fullmatch(word)
