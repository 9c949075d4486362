"""Text as a bag of words and of pairs of words."""

import re
from collections.abc import Iterable
from itertools import pairwise

import numpy as np


def terms(text: str) -> list[str]:
    """Pairs keep enough of the order to tell "red on blue" from "blue on red"."""
    words = re.findall(r"\w+", text.casefold())
    return words + [f"{first} {second}" for first, second in pairwise(words)]


class Vocabulary:
    """The terms seen in training. Any other term is ignored."""

    def __init__(self, known: Iterable[str]) -> None:
        self.terms = sorted(set(known))
        self._index = {term: index for index, term in enumerate(self.terms)}

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Vocabulary":
        return cls(term for text in texts for term in terms(text))

    def encode(self, text: str) -> np.ndarray:
        """A vector of length 1 with an entry a term, or zero if no term is known."""
        bag = np.zeros(len(self.terms), np.float32)
        bag[[self._index[term] for term in terms(text) if term in self._index]] = 1
        return bag / max(1.0, float(bag.sum())) ** 0.5
