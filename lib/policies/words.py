"""How a policy reads an instruction and the labels of objects."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np


def terms(text: str) -> list[str]:
    """Return a text's words and pairs of adjacent words. The pairs tell "red on blue" from "blue on red"."""
    words = _words(text)
    return words + [f"{first} {second}" for first, second in pairwise(words)]


def mentions(labels: Sequence[str], text: str) -> np.ndarray:
    """Return a row for each label: the share of its words that `text` has, whether it has all, and where.

    This works for unknown words too.
    """
    words = [word.removesuffix("s") for word in _words(text)]
    rows = np.zeros((len(labels), 3), np.float32)
    for row, label in zip(rows, labels, strict=True):
        own = [word.removesuffix("s") for word in _words(label)]
        if found := [words.index(word) for word in own if word in words]:
            row[:] = len(found) / len(own), len(found) == len(own), max(found) / len(words)
    return rows


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


class Vocabulary:
    """The words and word pairs seen in training. Any other is ignored."""

    def __init__(self, known: Iterable[str]) -> None:
        self.terms = sorted(set(known))
        self._index = {term: index for index, term in enumerate(self.terms)}

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Vocabulary":
        """Return the vocabulary of all the words and word pairs in these texts."""
        return cls(term for text in texts for term in terms(text))

    def encode(self, text: str) -> np.ndarray:
        """A text as a bag of words: a unit vector with one entry per term, or zero if no term is known."""
        bag = np.zeros(len(self.terms), np.float32)
        bag[[self._index[term] for term in terms(text) if term in self._index]] = 1
        return bag / max(1.0, float(bag.sum())) ** 0.5
