"""Random numbers that depend only on a node's seed, and so not on which thread splits it, or when."""

from typing import Any

import numpy as np

from treewright.runtime import kernel


@kernel
def scrambled(seed: Any, salt: int) -> Any:
    """Draw number ``salt`` of SplitMix64 (Steele, Lea and Flood 2014)."""
    bits = seed + np.uint64(salt + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def uniform(seed: Any, salt: int) -> float:
    """From 0 up to 1."""
    return float(scrambled(seed, salt) >> np.uint64(11)) / 2**53
