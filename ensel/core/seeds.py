"""Seeds derive from names, so adding one piece of work changes no other."""

import hashlib
import json
from typing import Any

import numpy as np

from ensel.core.types import RandomState


def derive(seed: int, *names: object) -> int:
    """A 48-bit seed for the piece of work called ``names``."""
    digest = hashlib.sha256(json.dumps([seed, *names]).encode()).digest()
    return int.from_bytes(digest[:6], "big")


def generator(seed: int, *names: object) -> np.random.Generator:
    """A random generator for the piece of work called ``names``."""
    return np.random.default_rng(derive(seed, *names))


def from_random_state(random_state: RandomState) -> np.random.Generator:
    """A generator from any of the forms that NumPy and scikit-learn take."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    return np.random.default_rng(random_state)


def branch(rng: np.random.Generator, *names: object) -> np.random.Generator:
    """A generator for one piece of ``rng``'s work, whatever has been drawn from that so far."""
    sequence: Any = rng.bit_generator.seed_seq
    return generator(sequence.entropy, *names)
