"""Fusing elementwise arithmetic, which on a GPU is limited by memory traffic."""

from collections.abc import Callable
from functools import cache, partial, wraps
from typing import Any, TypeVar, cast

import torch

Function = TypeVar("Function", bound=Callable[..., Any])


def fused(function: Function) -> Function:
    """Compile a function when its first argument is a tensor on a GPU. `TORCHDYNAMO_DISABLE=1` forbids it."""
    compiled = cache(partial(torch.compile, function, dynamic=False))

    @wraps(function)
    def call(first: torch.Tensor, *others: Any) -> Any:
        return (compiled() if first.is_cuda else function)(first, *others)

    return cast(Function, call)
