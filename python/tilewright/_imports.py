"""Tests whether the program has imported a framework, without importing it."""

import sys
from typing import Any


def is_imported(module: str) -> bool:
    """Whether the module is loaded. torch.compile calls this function without tracing it.

    Tracing would walk all of sys.modules, and fail if another thread imported something meanwhile.
    """
    return sys.modules.get(module) is not None


# This is all that torch.compiler.assume_constant_result does, and PyTorch may not be imported yet.
is_imported._dynamo_marked_constant = True  # type: ignore[attr-defined]


def is_eager_with_torch() -> bool:
    """Whether the native fast path may be called: PyTorch is loaded, and Dynamo is not tracing."""
    if not is_imported("torch"):
        return False
    import torch

    return not torch.compiler.is_dynamo_compiling()


def torch_if_imported() -> Any:
    if not is_imported("torch"):
        return None
    import torch  # torch.compile can trace the statement, but not importlib

    return torch
