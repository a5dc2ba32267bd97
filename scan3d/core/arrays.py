"""The array type, and how numeric code is run."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar, cast

from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])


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
