"""Names for the kinds of array that pass between layers, and arrays as JSON."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def as_json_values(value: Any) -> Any:
    """NumPy's types as Python's, and an undefined number as None."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(name): as_json_values(one) for name, one in value.items()}
    if isinstance(value, list | tuple):
        return [as_json_values(one) for one in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
