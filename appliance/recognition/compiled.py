"""The one way that a hot loop is compiled, and the array types that the geometry passes around."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Array = TypeVar("_Array", bound=np.ndarray)
# Not "nnan" or "ninf": NaN marks missing depth, and must stay visible to comparisons.
_SAFE_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


def read_only(array: _Array) -> _Array:
    """Arrays from a socket are read-only and those from a file are not. This lets one kernel serve both."""
    view = array.view()
    view.flags.writeable = False
    return view


def kernel(function: _Function) -> _Function:
    """Compile `function` on first use, and keep the machine code beside it, or else in `$XDG_CACHE_HOME`."""
    compiled = cast(Any, numba).njit(function, error_model="numpy", fastmath=_SAFE_FAST_MATH)
    with suppress(RuntimeError):  # neither can be written, so each run compiles
        compiled.enable_caching()
    return cast(_Function, compiled)
