"""Derive seeds from names, so that adding one piece of work changes no other."""

import hashlib
import json
from typing import Any

import numpy as np

from ensel.core.types import RandomState


def derive(seed: int, *names: object) -> int:
    """Return a 48-bit seed for the piece of work called ``names``."""
    digest = hashlib.sha256(json.dumps([seed, *names]).encode()).digest()
    return int.from_bytes(digest[:6], "big")


def generator(seed: int, *names: object) -> np.random.Generator:
    """Return a random generator for the piece of work called ``names``."""
    return np.random.default_rng(derive(seed, *names))


def from_random_state(random_state: RandomState) -> np.random.Generator:
    """Return a generator from any ``random_state`` that NumPy or scikit-learn takes."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    return np.random.default_rng(random_state)


def branch(rng: np.random.Generator, *names: object) -> np.random.Generator:
    """Return a generator for one piece of ``rng``'s work.

    It depends on ``rng``'s seed alone, and not on what has been drawn from it so far.
    """
    sequence: Any = rng.bit_generator.seed_seq
    return generator(sequence.entropy, *names)
