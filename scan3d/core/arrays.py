"""The array type, and the decorator for compiled loops."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a hot loop, and keep the machine code on disk. NaN keeps its meaning."""
    import numba

    compiler = numba.njit(
        cache=True, nogil=True, error_model="numpy", fastmath={"contract", "reassoc", "arcp"}
    )
    return cast(Function, compiler(function))
