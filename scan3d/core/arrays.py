"""The array type, and how numeric code is run."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from scan3d.core.errors import Scan3dError

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])


def as_numbers(thing: Any, wanted: str) -> Array:
    """A user's array as floats, or an error that says what is `wanted`."""
    try:
        return np.asarray(thing, dtype=float)
    except (TypeError, ValueError):
        raise Scan3dError(f"a {type(thing).__name__} is not {wanted}") from None


def read_only(array: Array) -> Array:
    """A view that cannot be written to, for an array that is cached and shared."""
    view = array.view()
    view.flags.writeable = False
    return view


def gaussian_kernel(a: Array, b: Array, width: float) -> Array:
    """exp(-|a - b|² / 2 width²), for each row of `a` (n, d) and of `b` (m, d): (n, m)."""
    from scipy.spatial.distance import cdist

    return np.exp(-cdist(a, b, "sqeuclidean") / (2 * width**2))


def one_thread() -> AbstractContextManager[object]:
    """Keep linear algebra on one thread: faster at these sizes, and the same on any machine."""
    return _controller().limit(limits=1)


@cache
def _controller() -> Any:
    import scipy.linalg  # noqa: F401 (its own BLAS must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def kernel(function: Function) -> Function:
    """Compile a hot loop, and keep the machine code on disk. NaN keeps its meaning."""
    import numba

    options = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "arcp"}}
    try:
        return cast(Function, numba.njit(function, cache=True, **options))
    except RuntimeError:  # neither the install nor the user's home can be written
        return cast(Function, numba.njit(function, **options))
