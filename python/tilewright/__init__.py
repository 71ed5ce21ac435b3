"""GEMMs on NVIDIA tensor cores, or on a simulator of them, for PyTorch, NumPy, CuPy and JAX.

Importing the package needs no framework and no GPU. `tilewright.nn` needs PyTorch, and loads on first use.
"""

import importlib
import sys
from typing import TYPE_CHECKING, Any

from ._call import Packed
from ._experts import experts
from ._layout import Layout, Picture, calculate, draw
from ._linear import linear, mlp
from ._matmul import Plan, matmul, plan
from ._native import LayoutError, kernel_names
from ._native import version as __version__
from ._paths import cmake_dir, include_dir
from ._quantize import dequantize, quantize
from ._tune import tune
from ._weight import Weight

if TYPE_CHECKING:
    from . import nn as nn
    from ._ptx import Finding, launch_ptx

__all__ = [
    "Finding",
    "Layout",
    "LayoutError",
    "Packed",
    "Picture",
    "Plan",
    "Weight",
    "__version__",
    "calculate",
    "cmake_dir",
    "dequantize",
    "draw",
    "experts",
    "include_dir",
    "kernel_names",
    "launch_ptx",
    "linear",
    "matmul",
    "mlp",
    "plan",
    "quantize",
    "tune",
]

# If PyTorch is imported later, the first call with a tensor registers torch.ops.tilewright.
if sys.modules.get("torch"):
    importlib.import_module("._torch", __name__)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "nn":
            return importlib.import_module(".nn", __name__)
        if name in ("Finding", "launch_ptx"):  # they need NumPy
            return getattr(importlib.import_module("._ptx", __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
