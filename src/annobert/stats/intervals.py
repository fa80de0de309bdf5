"""95% intervals that stay wide when there are few observations, even if those all agree."""

import numpy as np

from annobert.stats.metrics import ratio
from annobert.support.arrays import Floats, Ints

Z = 1.96


def wilson(share: Floats, size: Ints) -> tuple[Floats, Floats]:
    """Wilson's interval for a share. With no observations it is 0 to 1."""
    hits = np.nan_to_num(share) * size
    centre = (hits + Z**2 / 2) / (size + Z**2)
    half = Z * np.sqrt(hits * (1 - np.nan_to_num(share)) + Z**2 / 4) / (size + Z**2)
    return np.clip(centre - half, 0, 1), np.clip(centre + half, 0, 1)


def mean_differences(owner: Ints, differences: Floats, owners: int) -> tuple[Floats, Floats]:
    """Each owner's mean of differences that lie from -1 to 1, and its standard error.

    The error is reckoned with one more difference at each extreme, as Agresti and Min's is.
    """
    size = np.bincount(owner, minlength=owners)
    total = np.bincount(owner, differences, owners)
    squares = np.bincount(owner, differences**2, owners)
    variance = (squares + 2) / (size + 2) - (total / (size + 2)) ** 2
    return ratio(total, size), np.sqrt(variance / (size + 1))
