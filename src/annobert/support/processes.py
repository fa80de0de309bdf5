"""This process's share of the cores, and its place among those that a launcher started."""

import os
from functools import cache


def count() -> int:
    return int(os.environ.get("WORLD_SIZE", "1"))


def rank() -> int:
    return int(os.environ.get("RANK", "0")) if count() > 1 else 0


def local_rank() -> int:
    """This process's place among those on its machine, which is its GPU's number."""
    return int(os.environ.get("LOCAL_RANK", "0")) if count() > 1 else 0


def is_main() -> bool:
    """Only the main process writes files and notes."""
    return rank() == 0


@cache
def threads() -> int:
    """The cores that affinity and any container's quota allow, unless OMP_NUM_THREADS says."""
    if (wanted := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        return max(int(wanted), 1)
    from joblib import cpu_count

    return cpu_count()
