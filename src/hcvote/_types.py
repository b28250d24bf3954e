"""Type names shared by all layers."""

from collections.abc import Callable
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]
NanPolicy: TypeAlias = Literal["raise", "omit"]
Progress: TypeAlias = Callable[[float], object]
