"""Compiles the loops that run per person or per pair."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Numba's cache notices changes to a kernel's own file only, so a kernel calls no kernel of another file."""
    return cast(Function, numba.njit(cache=True, error_model="numpy")(function))
